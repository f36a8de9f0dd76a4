//go:build unix

package jobs

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

func TestNobodyCanTellThatBashWasPassedBy(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	bash := w.Write("~/own/bash", w.Read(testkit.Need(t, "bash")))
	setMode := func(path string, mode os.FileMode) {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
	}
	setMode(bash, 0o700)
	w.Config(fmt.Sprintf(`{"shell": %q}`, bash))
	w.Write("~/.bash_profile", `PATH=~/first:~/second/:/usr/bin:/bin`)
	const tell = "#!/bin/sh\necho \"$0\" \"$@\"\n"
	for _, name := range []string{"~/second/found", "~/second/shadowed", "~/second/behind-a-directory", "~/second/time", "~/second/pwd", "here"} {
		w.Write(name, tell)
	}
	setMode(w.Write("~/first/shadowed", tell), 0o600)
	w.Write("~/first/behind-a-directory/x", "")
	setMode(w.Write("bare", "echo ${BASH_VERSION:+bash} $0\n"), 0o700)
	w.Write("orphan", "#!/no/such/interpreter\n")
	w.Write("crlf", "#!/bin/sh\r\necho x\r\n")
	setMode(w.Write("unrunnable", tell), 0o600)
	c := w.Serve()

	testkit.Eventually(t, "a command runs without bash", func() bool {
		c.Run("found").Is("exit=0")
		return !runsWithout(t, c, bash).IsError
	})
	varying := regexp.MustCompile(`(job|time|RUNNEL_JOB)=\S+`)
	seen := func(r rig.Reply) []string {
		return slices.Sorted(strings.Lines(varying.ReplaceAllString(r.Text, "") + "\n"))
	}
	for _, line := range []string{
		"env", "printenv _ PWD SHLVL", "/usr/bin/../bin/printenv _", `found 'a b' "" c"d"'e'`, "./here x", "shadowed", "behind-a-directory", "pwd",
		"./bare", "./orphan", "./crlf", "./unrunnable", "/usr", "missing", "./missing", "ls --no-such-option",
		`sh -c 'kill -TERM $$'`, `sh -c 'kill -PIPE $$'`, `sh -c 'umask; ulimit -n; trap; ls /dev/fd'`, `grep -E '^Sig(Blk|Ign)' /proc/self/status`,
	} {
		// A call's own variable always brings bash in, and this one has that value anyway.
		if got, want := seen(c.Run(line)), seen(c.Run(line, rig.Args{"env": rig.Args{"HOME": w.Home}})); !slices.Equal(got, want) {
			t.Errorf("%s gives\n%q, and through bash\n%q", line, got, want)
		}
	}
}

// runsWithout runs a plain command while bash cannot be started.
func runsWithout(t *testing.T, c *rig.Client, bash string) rig.Reply {
	if err := os.Chmod(bash, 0o600); err != nil {
		t.Fatal(err)
	}
	r := c.Run("found")
	if err := os.Chmod(bash, 0o700); err != nil {
		t.Fatal(err)
	}
	return r
}
