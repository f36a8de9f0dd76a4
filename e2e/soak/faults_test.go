//go:build linux

package soak

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"runnel/internal/jobdir"
	"runnel/internal/testkit"
	"runnel/internal/wire"
)

func repeat(n int, fault func()) []func() { return slices.Repeat([]func(){fault}, n) }

// schedule returns the faults of the main round, in order.
func (s *soak) schedule() []func() {
	few := max(*kills/20, 1)
	faults := slices.Concat(
		repeat(*kills/2, s.killServer), repeat(*kills-*kills/2, s.killKeeper),
		repeat(2*few, s.fillDisk), repeat(2*few, s.deleteJobs),
		repeat(few, s.deleteWork), repeat(few, s.deleteOpenList), repeat(max(few/4, 1), s.purgeCopies),
	)
	s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	// A server that cannot dial its keeper starts another. These come early, so that
	// the veteran's last keeper has had time to leak. They are rare, since each lasts until
	// the idlest keeper has noticed, which takes up to half a minute.
	for range max(few/12, 1) {
		faults = slices.Insert(faults, s.random.IntN(len(faults)/4), s.deleteKeepers)
	}
	return faults
}

// disturb marks a fault as under way until the function that it returns is called.
func (s *soak) disturb() (end func()) {
	s.faults.Add(1)
	s.weather.Add(1)
	return func() {
		s.weather.Add(1)
		s.faults.Add(-1)
	}
}

// destroy is disturb for a fault after which something that was stored may be missing.
func (s *soak) destroy() (end func()) {
	calm := s.disturb()
	s.harm.Add(1)
	return func() {
		s.harm.Add(1)
		calm()
	}
}

// harmedSince reports whether such a fault has been under way since harm had that value.
func (s *soak) harmedSince(harm int64) bool { return harm%2 == 1 || s.harm.Load() != harm }

func (s *soak) killServer() {
	defer s.disturb()()
	i := 1 + s.random.IntN(len(s.servers)-1)
	s.servers[i].Load().Kill()
	s.startServer(i)
}

// killKeeper kills any keeper but the veteran's, also one whose server is gone.
func (s *soak) killKeeper() {
	var id string
	var pid int
	testkit.Eventually(s.t, "there is a keeper to kill", func() bool {
		alive := s.Keepers()
		if len(alive) == 0 {
			return false
		}
		id = alive[s.random.IntN(len(alive))]
		pid = s.keeperPID(id)
		return pid > 0 && inspect(pid).parent != s.veteran().Server.Process.Pid
	})
	defer s.disturb()()
	s.ledger.noteKilledKeeper(id)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		s.t.Fatal(err)
	}
	testkit.Eventually(s.t, "the keeper is gone", func() bool { return inspect(pid).pid == 0 })
}

// keeperPID returns who listens at a keeper's socket, or 0.
func (s *soak) keeperPID(id string) int {
	dir, err := s.home.SocketDir()
	if err != nil {
		s.t.Fatal(err)
	}
	conn, err := wire.Dial(s.t.Context(), jobdir.SocketPath(dir, id))
	if err != nil {
		return 0
	}
	defer conn.Close()
	return conn.Peer
}

// fillDisk keeps the disk full for some dozen calls, and has a server start on it.
func (s *soak) fillDisk() {
	defer s.destroy()()
	s.disk.fill(s.random.Int64N(64 << 10))
	defer s.disk.free()
	s.awaitCalls(30)
	s.Serve("--config", s.config).Close()
	s.awaitCalls(30)
}

// remove deletes a directory in one step, and returns the names that were in it, or in a directory below.
// Entry by entry, the deletion could fail on what the servers add meanwhile.
func (s *soak) remove(dir string, below ...string) (names []string) {
	trash := filepath.Join(s.disk.dir, fmt.Sprint("trash", s.serial.Add(1)))
	if err := os.Rename(dir, trash); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		s.t.Fatal(err)
	}
	entries, err := os.ReadDir(filepath.Join(trash, filepath.Join(below...)))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	testkit.Eventually(s.t, "the directory is deleted", func() bool { return os.RemoveAll(trash) == nil })
	return names
}

// deleteJobs deletes the directories of some jobs that are live or have just ended.
func (s *soak) deleteJobs() {
	defer s.destroy()()
	ids, err := s.home.OpenIDs()
	if err != nil {
		s.t.Fatal(err)
	}
	for _, id := range ids {
		if s.random.IntN(3) == 0 {
			s.ledger.noteErased(id)
			s.remove(s.home.Dir(id))
		}
	}
}

// deleteWork deletes the directories that commands, sessions and watches are in.
func (s *soak) deleteWork() {
	defer s.disturb()()
	s.remove(s.scratch())
}

func (s *soak) scratch() string { return filepath.Join(s.disk.dir, "scratch") }

func (s *soak) deleteOpenList() {
	defer s.destroy()()
	s.ledger.noteErased(s.remove(s.home.OpenDir())...)
}

// deleteKeepers deletes the keepers' locks and sockets. Until they have made new
// ones, their jobs look lost.
func (s *soak) deleteKeepers() {
	defer s.destroy()()
	from := time.Now()
	s.remove(filepath.Join(s.State, "keepers"))
	s.awaitKeepers()
	s.ledger.noteBlackout(from, time.Now())
}

// purgeCopies empties undo's store, as the person may at any time.
func (s *soak) purgeCopies() {
	defer s.destroy()()
	s.OK("changes", "--purge", "--config", s.config)
}

func (s *soak) deleteState() {
	defer s.destroy()()
	// A server that has just seen one of these jobs run may still put it into the new history.
	s.ledger.noteErased(s.remove(s.State, "jobs")...)
	s.awaitKeepers()
}

// awaitKeepers returns once every keeper of the state directory can be found and dialled.
// One that started on a full disk has its lock in the spare directory.
func (s *soak) awaitKeepers() {
	s.settles("keepers stay without their lock or socket", func() (left []string) {
		var reachable []int
		for _, id := range s.Keepers() {
			reachable = append(reachable, s.keeperPID(id))
		}
		for _, p := range processes() {
			if strings.Contains(p.command, wire.KeeperArg+" "+s.State) && !slices.Contains(reachable, p.pid) {
				left = append(left, fmt.Sprintf("%+v", p))
			}
		}
		return left
	})
}
