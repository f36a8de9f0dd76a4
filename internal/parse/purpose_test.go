package parse

import (
	"slices"
	"strings"
	"testing"
)

func TestPurposeOf(t *testing.T) {
	for want, commands := range map[Purpose][]string{
		Content: {
			"cat a.go", "/bin/cat 'a b'", "git diff", "git -C api --no-pager log -p", "git stash show -p", "ls -R", "grep -rn TODO .",
			"cd src || exit 1; cat a.go", "cat a.go || exit 1", "git diff; exit 0", "cat a.go; exit $?",
			"cd src && echo --- && sed -n 1,900p a.go", "LC_ALL=C sudo -u www timeout 5 find / -name x 2>/dev/null",
			"curl -s localhost/items | jq .", "go list -json ./... | jq .", "make 2>&1 | grep -n warning", "git log | head -900",
			"for f in *.go; do echo $f; cat $f; done", "git ls-files | xargs -n 9 grep x", `find . -exec cat {} \;`,
			"cat $(make print-name)", "bash -c 'git show HEAD'", "ssh -p 22 web cat /etc/services", "tail -n +40 a.log",
			"docker exec -u app web ls -lR", "kubectl -n shop get pods -o yaml", "gh pr diff 7", "ffmpeg --help",
			"git add -A && git diff --cached", "git fetch -q; git log -p", "git stash list", "cp a b; cat b", `\cat a`, "command -v go; cat a",
			"bash -euc 'cat a'", "bash -o pipefail -c 'git diff | cat'", "docker compose -f a.yml exec web cat a", "docker compose config",
			"tar -tf a.tar", "unzip -l a.zip", "curl -s localhost | python3 -m json.tool", "gofmt -d .",
		},
		Ending:  {"tail -n 900 a.log", "cat a.log | tail -900", "tail -900 a.log | cut -c1-80"},
		Records: {"docker logs web", "journalctl -u web | tail -900", "gh run view 1 --log-failed", "tail -f a.log"},
		Work: {
			"cat log; exit 1", "cat build.log\nexit $(cat code)", "tail -900 log; exit $rc", "sh -c 'cat log; false'",
			"make", "sh build.sh", "make test | tee log", "go test ./... 2>&1 | tail -900", "npm test | grep -v PASS",
			"make && cat out", "cat in | python3 run.py", "curl -s localhost/install | sh", "git push", "git stash pop",
			"git commit -m diff", `find . -exec make -C {} \;`, "ls | xargs go vet", "echo hello", "", "cat 'open", "$CAT a",
			"docker exec web make", "ssh web", "sudo", "docker exec", "bash test.sh -c 'cat a'", "tar -xvf a.tar", "docker compose up", "cp -rv a b",
			strings.Repeat("(", maxScript) + "cat a" + strings.Repeat(")", maxScript),
		},
	} {
		for _, command := range commands {
			if got := PurposeOf(command); got != want {
				t.Errorf("PurposeOf(%.60q) = %d, want %d", command, got, want)
			}
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		command, output string
		want            int
	}{
		{"go test", "--- FAIL: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tshop\t0.01s", 2},
		{"make", "a.c:1:2: error: one\na.c:2:2: warning: two\na.c:3:2: error: three", 2},
		{"make | head", "a.c:1:2: error: one", 0},
		{"make", "it broke", 0},
	} {
		in := Input{Command: c.command, ExitCode: 1, Lines: slices.Values(strings.Split(c.output, "\n"))}
		if got := Faults(in); got != c.want {
			t.Errorf("%s: %d faults, want %d", c.command, got, c.want)
		}
	}
}
