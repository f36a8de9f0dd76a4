package parse

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Purpose says why a command prints, and so which part of a long output is wanted.
type Purpose uint8

// The purposes. Of several commands, the one that comes last here decides.
const (
	silent Purpose = iota // it prints a line at most
	// Ending is the end of some content, as tail prints it.
	Ending
	// Content is what was asked for: a file, a diff, a listing, a reply.
	Content
	// Records are another program's log, of which the exit code says nothing.
	Records
	// Work is what a program says as it goes, and whatever is not known.
	Work
)

// maxScript bounds the nesting that the shell parser has to follow.
const maxScript = 16 << 10

// PurposeOf tells the purpose of a command's output from its shell text.
func PurposeOf(command string) Purpose {
	if len(command) > maxScript {
		return Work
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return Work
	}
	if p := purposeWithin(file); p != silent && !passesOnOutcome(file) {
		return p
	}
	return Work
}

// passesOnOutcome reports whether a script ends by giving an exit code of its own, as in
// "cat build.log; exit $code". What it has printed is then the log of whatever had that outcome.
func passesOnOutcome(file *syntax.File) bool {
	call, ok := file.Stmts[len(file.Stmts)-1].Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	argv := words(call)
	if len(argv) != 2 || argv[0] != "exit" {
		return slices.Equal(argv, []string{"false"})
	}
	// $? is the outcome of the printing itself.
	code, ok := call.Args[1].Parts[0].(*syntax.ParamExp)
	return argv[1] != "0" && (!ok || code.Param == nil || code.Param.Value != "?")
}

func purposeWithin(root syntax.Node) (p Purpose) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Word, *syntax.Assign: // what a substitution prints is not output
			return false
		case *syntax.CallExpr:
			p = max(p, purposeOfCall(words(n)))
			return false
		case *syntax.BinaryCmd:
			if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
				p = max(p, purposeOfPipe(n))
				return false
			}
		}
		return true
	})
	return p
}

func purposeOfPipe(pipe *syntax.BinaryCmd) Purpose {
	source, last := purposeWithin(pipe.X), purposeWithin(pipe.Y)
	call, ok := pipe.Y.Cmd.(*syntax.CallExpr)
	// A build's log stays one after tee or tail.
	if last == silent || ok && passesOn(unwrapped(words(call))) && (source > Content || source == Ending) {
		return source
	}
	return last
}

// passesOn reports whether a filter leaves its input the kind of text that it was.
func passesOn(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	name := path.Base(argv[0])
	inverts := func(arg string) bool { return arg == "--invert-match" || hasFlag("v")(arg) }
	return among(name, "cat tee head tail less more sed awk cut tr nl fold uniq") ||
		among(name, "grep egrep fgrep rg") && slices.ContainsFunc(argv[1:], inverts)
}

// hasFlag returns a test for a word of short options with the given one among them.
func hasFlag(letter string) func(string) bool {
	return func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, letter)
	}
}

const (
	// silentGit are the subcommands of git that say little, and often come before a diff.
	silentGit      = "add mv rm restore reset checkout switch fetch stash rev-parse"
	silentPrograms = "cd pushd popd echo printf pwd export set unset source . true false : test [ read sleep mkdir " +
		"which type date basename dirname exit continue break cp mv rm rmdir ln touch chmod wait"
	contentPrograms = "cat bat zcat bzcat xzcat tac nl head less more tee sed awk gawk cut tr sort uniq column paste join comm fold " +
		"grep egrep fgrep zgrep rg ag ack ls eza tree find fd fdfind locate du df stat file wc jq yq xmllint curl wget http xh " +
		"diff colordiff xxd od hexdump strings nm objdump readelf base64 ps lsof ss netstat env printenv man sqlite3 psql pdftotext " +
		"gunzip delta gofmt"
)

// contentCommands are the subcommands that only print, by program.
var contentCommands = map[string]string{
	"git": "diff show log blame grep status branch tag reflog shortlog ls-files ls-tree ls-remote cat-file rev-list " +
		"for-each-ref range-diff diff-tree config remote",
	"hg":        "diff log cat status",
	"svn":       "diff log cat status",
	"jj":        "diff log show status",
	"gh":        "api diff view list search",
	"go":        "doc list env",
	"cargo":     "tree metadata",
	"npm":       "ls list view",
	"pip":       "list freeze show",
	"pip3":      "list freeze show",
	"docker":    "ps images inspect config",
	"podman":    "ps images inspect config",
	"kubectl":   "get describe explain",
	"helm":      "template get show list",
	"systemctl": "cat show list-units list-unit-files",
	"apt":       "list search show",
	"dpkg":      "-l -L",
}

func purposeOfCall(argv []string) Purpose {
	if argv = unwrapped(argv); len(argv) == 0 {
		return silent
	}
	name, args := strings.TrimPrefix(path.Base(argv[0]), `\`), argv[1:]
	has := func(list string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return among(arg, list) })
	}
	switch {
	case among(name, silentPrograms):
		return silent
	case has("--help"):
		return Content
	case among(name, "sh bash zsh dash") && len(operands(argv)) > 0 && slices.ContainsFunc(args[:len(args)-len(operands(argv))], hasFlag("c")):
		return PurposeOf(operands(argv)[0])
	case name == "tar" && len(args) > 0 && among(strings.TrimPrefix(args[0], "-"), "tf tvf tzf tzvf tvzf tJf -list"),
		name == "unzip" && has("-l -p"), strings.HasPrefix(name, "python") && has("json.tool"):
		return Content
	case name == "ssh" && len(operands(argv)) > 1:
		return PurposeOf(strings.Join(operands(argv)[1:], " "))
	case among(name, "journalctl dmesg"), name == "gh" && has("--log --log-failed"),
		among(name, "docker podman kubectl docker-compose") && has("logs"), name == "tail" && has("-f -F --follow"):
		return Records
	case name == "tail" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(strings.TrimPrefix(arg, "-n"), "+") }):
		return Content
	case name == "tail":
		return Ending
	case name == "find" && has("-exec -execdir"):
		return max(Content, purposeOfCall(args[slices.IndexFunc(args, func(arg string) bool { return among(arg, "-exec -execdir") })+1:]))
	case among(name, contentPrograms):
		return Content
	}
	sub := operands(argv)
	if len(sub) > 0 && among(name, "docker podman") && sub[0] == "compose" {
		sub = operands(sub)
	}
	switch {
	case name == "dpkg":
		sub = args
	case len(sub) > 0 && among(name, "docker podman") && sub[0] == "exec" && len(operands(sub)) > 1:
		return purposeOfCall(operands(sub)[1:])
	case name == "kubectl" && has("exec") && has("--"):
		return purposeOfCall(args[slices.Index(args, "--")+1:])
	case len(sub) > 1 && name == "git" && among(sub[0], "stash worktree") && among(sub[1], "show list"):
		return Content
	case len(sub) > 0 && name == "git" && among(sub[0], silentGit):
		return silent
	case len(sub) > 1 && name == "gh" && sub[0] != "api":
		sub = sub[1:]
	}
	if len(sub) > 0 && among(sub[0], contentCommands[name]) {
		return Content
	}
	return Work
}

// unwrapped returns the command that programs such as sudo run.
func unwrapped(argv []string) []string {
	for len(argv) > 1 && among(path.Base(argv[0]), "sudo doas env time timeout nice command exec stdbuf xargs nohup busybox") {
		if argv[0] == "command" && argv[1] == "-v" {
			return nil
		}
		argv = operands(argv)
		for len(argv) > 0 && (strings.Contains(argv[0], "=") || strings.IndexAny(argv[0], "0123456789") == 0) {
			argv = argv[1:] // a variable, or a time limit
		}
	}
	return argv
}

// valuedOptions are the usual options that take the next word, before a subcommand or another command.
var valuedOptions = map[string]string{
	"git":     "-C -c --git-dir --work-tree",
	"gh":      "-R --repo",
	"kubectl": "-n --namespace --context",
	"exec":    "-u -w -e", // of docker and podman
	"compose": "-f -p --file --project-name --profile",
	"bash":    "-o -euo -eo",
	"ssh":     "-i -p -o -l -F -J",
	"sudo":    "-u -g",
	"env":     "-u -C",
	"timeout": "-s -k",
	"nice":    "-n",
	"xargs":   "-n -I -P -d -L",
}

// operands returns a command's words from the first that is neither an option nor its value.
func operands(argv []string) []string {
	valued, args := valuedOptions[path.Base(argv[0])], argv[1:]
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if among(args[0], valued) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
