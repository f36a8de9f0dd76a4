//go:build linux

package soak

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"runnel/internal/jobdir"
	"runnel/internal/proc"
	shellsession "runnel/internal/session"
	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
	"runnel/internal/wire"
)

// An idle process may hold this many descriptors or goroutines of one kind, and
// besides them the connections that a server keeps to its keepers.
const (
	few        = 4
	pooled     = 8
	watched    = 8 // that a keeper goes on watching for undo
	connection = "runnel/internal/keeper.(*keeper).serve"
)

type process struct {
	pid, parent int
	command     string // empty for a zombie
}

// inspect describes a process. Of one that is gone, the pid is 0.
func inspect(pid int) (p process) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
		p.pid, p.command = pid, strings.ReplaceAll(string(command), "\x00", " ")
		p.parent, _ = strconv.Atoi(fields[1])
	}
	return p
}

// processes lists those in the namespace, but for its first and the test itself.
func processes() (list []process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if p := inspect(pid); p.pid > 1 && p.pid != os.Getpid() {
			list = append(list, p)
		}
	}
	return list
}

// settles fails the test if complaints keeps returning some.
func (s *soak) settles(what string, complaints func() []string) {
	s.t.Helper()
	tick := time.Tick(20 * time.Millisecond)
	for deadline := time.Now().Add(testkit.Patience); ; <-tick {
		last := time.Now().After(deadline) // complaints may mend what it finds, and take long over that
		if left := complaints(); len(left) == 0 {
			return
		} else if last {
			s.t.Errorf("%s:\n%s", what, strings.Join(left, "\n"))
			return
		}
	}
}

// stopEverything ends, with the tools alone, what the visits have left. Only the
// veteran stays.
func (s *soak) stopEverything() {
	for i := 1; i < len(s.servers); i++ {
		s.servers[i].Load().Close()
	}
	c := s.veteran()
	s.settles("watches stay", func() (left []string) {
		for _, m := range regexp.MustCompile(`watch=(\S+)`).FindAllStringSubmatch(c.Call("list_file_watches", nil).OK().Text, -1) {
			left = append(left, c.Call("remove_file_watch", rig.Args{"watcher_id": m[1]}).Text)
		}
		return left
	})
	// Only a process's own environment tells whether a lost job has left it behind.
	tag := regexp.MustCompile(`(?:^|\x00)` + proc.TagVar + `=(\w+)`)
	own := s.veteransKeeper()
	s.settles("jobs stay", func() (left []string) {
		ids := s.liveJobs()
		for _, p := range processes() {
			// It may have a job without a process, whose deleted record it has yet to write anew.
			if strings.Contains(p.command, wire.KeeperArg) && p.pid != own {
				left = append(left, fmt.Sprintf("the keeper %+v", p))
			}
			environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid)) // it may just have ended
			m := tag.FindSubmatch(environ)
			if m == nil || !jobdir.ValidID(string(m[1])) {
				continue
			}
			id := string(m[1])
			if _, err := s.home.Read(id); err != nil && s.ledger.erased[id] && p.parent == 1 {
				_ = syscall.Kill(p.pid, syscall.SIGKILL) // with its record and its keeper gone, no tool can name it
			}
			ids = append(ids, id)
		}
		for _, id := range ids {
			left = append(left, id+": "+c.Call("stop_job", rig.Args{"job": id}).Text)
		}
		return left
	})
}

// liveJobs returns those that are on an open list, or that a fault has taken from there.
func (s *soak) liveJobs() (live []string) {
	for _, home := range []jobdir.Home{s.home, s.home.Spare()} {
		ids, _ := home.OpenIDs() // a keeper that stays for one of them shows
		for _, id := range slices.AppendSeq(ids, maps.Keys(s.ledger.erased)) {
			if r, err := home.Read(id); err == nil && r.Live() {
				live = append(live, id)
			}
		}
	}
	return live
}

func (s *soak) veteransKeeper() int {
	pid, err := strconv.Atoi(s.veteran().Run("echo $PPID").OK().Body())
	if err != nil {
		s.t.Fatal(err)
	}
	return pid
}

// checkVeteran looks into the server and the keeper that have been through it
// all, and ends them.
func (s *soak) checkVeteran() {
	c := s.veteran()
	c.Call("list_recent_commands", nil).OK()
	server, keeper := c.Server.Process.Pid, s.veteransKeeper()
	s.settles("processes have leaked", func() (left []string) {
		for _, p := range processes() {
			if p.pid != server && p.pid != keeper && (s.tmux == nil || !strings.Contains(p.command, s.tmux.Socket)) {
				left = append(left, fmt.Sprintf("%+v", p))
			}
		}
		return left
	})
	s.settles("descriptors have leaked", func() []string { return append(surplusFiles(server), surplusFiles(keeper)...) })
	c.Call("list_recent_commands", nil).OK()

	// SIGQUIT makes a Go program print its goroutines. The keeper's go to the server's log.
	logged := len(c.Log())
	for _, pid := range []int{keeper, server} {
		if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil {
			s.t.Fatal(err)
		}
		testkit.Eventually(s.t, "it has printed its goroutines", func() bool {
			return pid == server && inspect(pid).command == "" || pid == keeper && strings.Contains(c.Log()[logged:], "the keeper died")
		})
		log := c.Log()
		s.checkGoroutines(log[logged:])
		logged = len(log)
	}
	c.Close()
}

// surplusFiles lists the descriptors of which an idle process has too many.
func surplusFiles(pid int) (surplus []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	kinds := map[string][]string{}
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			kind, _, _ := strings.Cut(target, ":[")
			kinds[kind] = append(kinds[kind], target)
		}
	}
	for kind, targets := range kinds {
		limit := few
		switch {
		case kind == "socket":
			limit += pooled
		case kind == "pipe":
			limit += few // the standard streams, to the client and between the two
		case strings.Contains(kind, "inotify"):
			limit = 0
			if strings.Contains(inspect(pid).command, wire.KeeperArg) {
				limit = watched
			}
		case strings.Contains(kind, "/jobs/"), strings.Contains(kind, "/pt"), strings.HasSuffix(kind, "(deleted)"):
			limit = 0
		}
		if len(targets) > limit {
			surplus = append(surplus, fmt.Sprintf("%s has %v", inspect(pid).command, targets))
		}
	}
	return surplus
}

var frame = regexp.MustCompile(`(?m)^(?:.*"keeper: )?(goroutine \d+ |[\w./-]+\.[\w.()*\[\]]+\()`)

// checkGoroutines counts the goroutines in a dump by their stacks.
func (s *soak) checkGoroutines(dump string) {
	var stacks []string
	for _, m := range frame.FindAllStringSubmatch(dump, -1) {
		if strings.HasPrefix(m[1], "goroutine ") {
			stacks = append(stacks, "")
		} else if len(stacks) > 0 && !strings.HasPrefix(m[1], "runtime.") {
			stacks[len(stacks)-1] += m[1] + ")\n"
		}
	}
	counts := map[string]int{}
	for _, stack := range slices.DeleteFunc(stacks, func(stack string) bool { return stack == "" }) {
		counts[stack]++
	}
	if !strings.Contains(strings.Join(stacks, ""), "runnel/internal/") {
		s.t.Fatalf("no goroutine was found in:\n%s", dump)
	}
	for stack, n := range counts {
		if n > few && (n > pooled || !strings.Contains(stack, connection)) {
			s.t.Errorf("%d goroutines have leaked in:\n%s", n, stack)
		}
	}
}

// checkNothingIsLeft looks for processes and sockets, once a last server has swept up.
func (s *soak) checkNothingIsLeft() {
	s.startServer(0)
	s.veteran().Call("list_recent_commands", nil).OK()
	s.veteran().Close()
	s.settles("processes stay after the last server", func() (left []string) {
		for _, p := range processes() {
			if !strings.Contains(p.command, "start-server") { // which is tmux's
				left = append(left, fmt.Sprintf("%+v", p))
			}
		}
		return left
	})
	err := filepath.WalkDir(s.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 && !s.ofLostSession(path) {
			s.t.Errorf("%s has leaked", path)
		}
		return err
	})
	if err != nil {
		s.t.Error(err)
	}
	if open, err := s.home.OpenIDs(); err != nil || len(open) > 0 {
		s.t.Errorf("still on the open list: %v (%v)", open, err)
	}
}

// checkLogs looks for a crash of a server, or of a keeper whose server lived.
func (s *soak) checkLogs() {
	crash := regexp.MustCompile(`(?s)(panic[: ]|fatal error:).{0,1000}`)
	logs, _ := filepath.Glob(s.Path("~/server-*.log"))
	for _, log := range logs {
		if found := crash.FindString(s.Read(log)); found != "" {
			s.t.Errorf("%s has %s", filepath.Base(log), found)
		}
	}
}

// ofLostSession reports whether path is the latch of a session whose keeper was killed.
// It is pruned with the rest of that job's directory.
func (s *soak) ofLostSession(path string) bool {
	r, err := s.home.Read(filepath.Base(filepath.Dir(filepath.Dir(path))))
	return filepath.Base(path) == shellsession.LatchName && (err != nil || r.Status == jobdir.Lost)
}
