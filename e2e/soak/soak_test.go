//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"runnel/internal/jobdir"
	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

// soak is one run. Its faults come from the test's goroutine, one at a time, and
// its calls from two more goroutines for each server.
type soak struct {
	*rig.World
	outside
	t      *testing.T
	home   jobdir.Home
	disk   *disk
	tmux   *testkit.Tmux
	atTmux sync.Mutex
	config string
	random *rand.Rand // for the faults

	// The far hosts are nil where they cannot be had.
	overLink, inContainer *farHost
	// scenarios are those that can be played here.
	scenarios []scenario

	// The first server is the veteran: neither it nor its keeper is ever killed, so
	// whatever they leak adds up.
	servers []atomic.Pointer[rig.Client]

	ledger *ledger
	// weather rises when a fault begins and when it ends, and faults counts those
	// that are under way.
	weather, faults atomic.Int64
	// harm rises when a fault that destroys stored things begins, and when it ends.
	harm          atomic.Int64
	calls, serial atomic.Int64
	called        chan struct{} // holds a token once a call has been made
	// leftRunning has jobs that one visit has left for another to find.
	leftRunning chan string
	// projects are those on this machine that wait for their next visit.
	projects chan *project
}

func run(t *testing.T, o outside) {
	s := newSoak(t, o)
	for _, sc := range s.scenarios {
		s.visit(0, s.random, sc)
	}
	if len(s.scenarios) == len(scenarios) {
		s.checkEveryToolIsUsed()
	}

	// Nothing that is recorded or saved can outlast the state directory, so that
	// fault has a round of its own, after which the ledger starts afresh.
	s.round(1, min(*calls/10, 1000), repeat(1, s.deleteState))
	s.ledger.forget()
	before, began := s.calls.Load(), time.Now()
	s.round(2, *calls, s.schedule())
	made := s.calls.Load() - before
	t.Logf("%d calls, %.0f a second, and %d kills", made, float64(made)/time.Since(began).Seconds(), *kills)

	s.stopEverything()
	s.unwindProjects()
	t.Log(s.ledger.summary())
	s.checkVeteran()
	s.checkNothingIsLeft()
	s.checkLogs()
	s.ledger.checkStore(s.home)
}

func newSoak(t *testing.T, o outside) *soak {
	t.Setenv("SHELL", testkit.Need(t, "bash"))
	s := &soak{
		World: rig.New(t), outside: o, t: t, ledger: newLedger(t),
		random: rand.New(rand.NewPCG(*seed, 0)), servers: make([]atomic.Pointer[rig.Client], *servers),
		called: make(chan struct{}, 1), leftRunning: make(chan string, 16), projects: make(chan *project, 8),
	}
	s.scenarios = slices.DeleteFunc(slices.Clone(scenarios), func(sc scenario) bool { return slices.Contains(o.Missing, sc.needs) })
	tmuxSocket := s.Path("~/no.sock")
	if !slices.Contains(o.Missing, needsTmux) {
		s.tmux = testkit.StartTmux(t)
		tmuxSocket = s.tmux.Socket
	}
	s.reachContainer()
	s.disk = mountDisk(t, s.Path("~/disk"))
	s.State = filepath.Join(s.disk.dir, "state")
	s.home = jobdir.Home(s.State)
	s.Setenv("RUNNEL_HOME", s.State)
	s.Setenv("TMPDIR", filepath.Dir(s.Write("~/tmp/.keep", "")))
	s.config = s.Write("~/config.json", fmt.Sprintf(`{
		"security": {"blockedCommands": ["echo blocked"], "requireConfirmation": ["echo risky"]},
		"history": {"maxEntries": 0, "maxBytes": 0},
		"jobs": {"maxRunning": 4096, "maxTranscriptBytes": 65536},
		"fileWatching": {"maxWatchers": 100},
		"ssh": {"configFile": %q},
		"terminal": {"tmuxSocket": %q},
	}`, s.reachSSH(), tmuxSocket))
	for i := range s.servers {
		s.startServer(i)
	}
	return s
}

func (s *soak) startServer(i int) { s.servers[i].Store(s.Serve("--config", s.config)) }

func (s *soak) veteran() *rig.Client { return s.servers[0].Load() }

// round brings about the faults, and makes so many calls between them.
func (s *soak) round(number uint64, calls int, faults []func()) {
	var over atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer over.Store(true)
	for i := range 2 * len(s.servers) {
		random := rand.New(rand.NewPCG(*seed, number<<32|uint64(i)))
		callers.Go(func() {
			for !over.Load() {
				s.visit(i%len(s.servers), random, s.pick(random))
			}
		})
	}
	goal := int(s.calls.Load()) + calls
	for i, fault := range append(faults, func() {}) {
		if i > 0 && i%100 == 0 {
			s.t.Logf("%d of %d faults, %d calls", i, len(faults), s.calls.Load())
		}
		// Calls go on during a fault, and count.
		share := (goal - int(s.calls.Load())) / (len(faults) + 1 - i)
		s.awaitCalls(max(share, calls/(len(faults)+1)/2) + 1)
		fault()
	}
}

// awaitCalls returns once so many more calls have been made. It ends a test that
// has failed, so that one fault is not reported a thousand times.
func (s *soak) awaitCalls(more int) {
	for goal := s.calls.Load() + int64(more); s.calls.Load() < goal; <-s.called {
		if s.t.Failed() {
			s.t.FailNow()
		}
	}
}

func (s *soak) checkEveryToolIsUsed() {
	for tool, err := range s.veteran().Tools(s.t.Context(), nil) {
		if err != nil {
			s.t.Fatal(err)
		}
		if s.ledger.calls[tool.Name] == 0 {
			s.t.Errorf("no scenario calls %s", tool.Name)
		}
	}
}
