//go:build unix

package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"runnel/internal/testkit"
)

func TestWordsAreThoseThatBashPasses(t *testing.T) {
	pieces := strings.Split(`a|b1| | | |'|'|"|"|-x|=|%|,|:|@|+|./|~|*|?|$|\|{|}|[|]|#|!|^|;|(|é|	`, "|")
	random := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for found := 0; found < 2000; {
		line := "prog "
		for range 1 + random.IntN(8) {
			line += pieces[random.IntN(len(pieces))]
		}
		if words := programWords(line); words != nil {
			found++
			script.WriteString(`printf '<%s>' ` + line + "\necho\n")
			want.WriteString("<" + strings.Join(words, "><") + ">\n")
		}
	}
	cmd := exec.Command(testkit.Need(t, "bash"), "--norc")
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(script.String())
	got, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range slices.Collect(strings.Lines(string(got))) {
		if wanted := strings.SplitAfter(want.String(), "\n")[i]; line != wanted {
			t.Fatalf("bash passes %q, not %q", line, wanted)
		}
	}
}

func TestBashKeepsWhatIsItsOwn(t *testing.T) {
	own, err := exec.Command(testkit.Need(t, "bash"), "--norc", "-c", "compgen -b -k").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range append(strings.Fields(string(own)), "", "'' x", "A=1 env", "%1", `'echo' x`, `ec"ho"`, "ls\n", "ls # x") {
		if words := programWords(line); words != nil {
			t.Errorf("%q would be run as %q", line, words)
		}
	}
}

func TestBashIsPassedByOnlyWhereItChangesNothing(t *testing.T) {
	bash, plain := testkit.Need(t, "bash"), Env{"PATH=/usr/bin:/bin", "not-a-name=1", "TWO=a\nb"}
	if tryBash(bash, plain) == "" {
		t.Error("a plain environment fails its trial")
	}
	for _, entry := range []string{
		"BASH_ENV=/dev/null", "BASH_FUNC_ls%%=() { :; }", "SHELLOPTS=noglob", "POSIXLY_CORRECT=1", "EXECIGNORE=*/ls",
		"PS1=x", "OPTIND=7", "IFS=x", "LC_ALL=no_SUCH", "OLDPWD=/no/such", "SHLVL=5000",
	} {
		if tryBash(bash, append(plain, entry)) != "" {
			t.Errorf("%s passes its trial", entry)
		}
	}
	wrapper := filepath.Join(t.TempDir(), "bash")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\nexec "+bash+` "$@"`), 0o700); err != nil {
		t.Fatal(err)
	}
	if tryBash(wrapper, plain) != "" {
		t.Error("a wrapper passes its trial")
	}
}

func TestAProgramOnAnotherFileSystemIsLeftToBash(t *testing.T) {
	bash := filepath.Join(t.TempDir(), "bash")
	if err := os.WriteFile(bash, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Dir(bash)
	if err := os.Symlink(os.DevNull, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	env := Env{"PWD=" + dir, "PATH=" + dir + ":/dev"}
	for program, want := range map[string]bool{bash: true, "bash": true, "./bash": true, os.DevNull: false, "null": false, "./link": false} {
		s := Shortcut{Words: []string{program}}
		if _, _, ok := s.Resolve(bash, dir, env); ok != want {
			t.Errorf("%s is started directly: %v", program, ok)
		}
	}
}
