//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

// visit is one scenario as it is played at one server.
//
// If no fault falls into a visit, all must go as the scenario says. Otherwise the
// visit ends at the first surprise: its further calls and checks do nothing. What
// it was told until then must be true all the same, which the ledger checks.
type visit struct {
	*soak
	name   string
	server int
	random *rand.Rand
	// token is unique, and names what the visit makes.
	token string

	began     int64 // the weather then
	stormy    bool  // a fault was under way then, or the visit has cancelled a call
	impatient bool  // it cancels a call now and then
	over      bool
	// excused, if set, reports whether something outside Runnel has broken.
	excused func() bool
}

func (s *soak) visit(server int, random *rand.Rand, sc scenario) {
	v := &visit{soak: s, name: sc.name, server: server, random: random, token: fmt.Sprintf("v%dx", s.serial.Add(1))}
	v.began, v.stormy = s.weather.Load(), s.faults.Load() > 0
	v.impatient = v.began > 0 && random.IntN(10) == 0
	sc.play(v)
	s.ledger.noteVisit(v.disturbed())
}

func (v *visit) disturbed() bool { return v.stormy || v.weather.Load() != v.began }

// expect ends the visit unless ok holds, and reports whether it goes on.
func (v *visit) expect(ok bool, format string, args ...any) bool {
	if !ok && !v.over {
		if v.over = true; !v.disturbed() && (v.excused == nil || !v.excused()) {
			v.t.Errorf("%s (%s), with no fault under way: %s", v.name, v.token, fmt.Sprintf(format, args...))
		}
	}
	return !v.over
}

// send makes a call, whatever has gone before. An error means that no reply came.
func (v *visit) send(ctx context.Context, tool string, args rig.Args) (rig.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	r, err := v.servers[v.server].Load().Try(ctx, tool, args)
	if errors.Is(err, context.DeadlineExceeded) {
		v.t.Errorf("%s (%s): %s %v did not return", v.name, v.token, tool, args)
	}
	if err == nil || errors.Is(err, context.Canceled) { // and not one that met a dead server
		v.ledger.noteReply(tool, r)
		v.calls.Add(1)
	}
	select {
	case v.called <- struct{}{}:
	default:
	}
	return r, err
}

// try makes a call whose reply may be an error.
func (v *visit) try(tool string, args rig.Args) rig.Reply {
	if v.over {
		return rig.Reply{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if v.impatient && v.random.IntN(3) == 0 {
		v.stormy = true
		defer time.AfterFunc(time.Duration(v.random.Int64N(int64(20*time.Millisecond))), cancel).Stop()
	}
	r, err := v.send(ctx, tool, args)
	v.expect(err == nil, "%s: %v", tool, err)
	return r
}

// call makes a call whose reply is to hold each of the texts, and be no error.
func (v *visit) call(tool string, args rig.Args, texts ...string) rig.Reply {
	r := v.try(tool, args)
	v.expect(!r.IsError, "%s %v failed: %s", tool, args, r.Text)
	v.has(r, texts...)
	return r
}

func (v *visit) has(r rig.Reply, texts ...string) {
	for _, text := range texts {
		v.expect(strings.Contains(r.Text, text), "the reply lacks %q:\n%s", text, r.Text)
	}
}

// start is call for a tool that starts a job, whose outcome is to be one of those
// given. It returns the job's id.
func (v *visit) start(tool string, args rig.Args, outcomes []outcome, texts ...string) string {
	r := v.call(tool, args, texts...)
	v.ledger.noteJob(r.Key("job"), outcomes...)
	return r.Key("job")
}

// finish starts a job that is to end within the call, in this way and with these texts.
func (v *visit) finish(tool string, args rig.Args, end outcome, texts ...string) string {
	return v.start(tool, args, []outcome{end, stopped}, append(texts, string(end))...)
}

// tidy undoes what a visit that has ended early may have left.
func (v *visit) tidy(tool string, args rig.Args) {
	if v.over && args["job"] != "" {
		// The visit's own server may be dead, and what stays until the end slows every listing.
		v.server = 0
		_, _ = v.send(context.Background(), tool, args) // the end of the soak sees to what stays
	}
}

// elsewhere moves the visit to any of the servers.
func (v *visit) elsewhere() { v.server = v.random.IntN(len(v.servers)) }

// dir makes a directory that a fault may delete.
func (v *visit) dir() string {
	dir := filepath.Join(v.scratch(), v.token)
	err := os.MkdirAll(dir, 0o700)
	v.expect(err == nil, "%v", err)
	return dir
}

// person runs a command of the command line.
func (v *visit) person(args ...string) {
	if !v.over {
		out, err := v.Command(append(args, "--config", v.config)...).CombinedOutput()
		v.expect(err == nil, "runnel %q: %v\n%s", args, err, out)
	}
}

// save makes a call after which an item is to hold a text, or be gone if that is "".
func (v *visit) save(it item, text, tool string, args rig.Args) {
	if !v.over {
		r := v.call(tool, args)
		v.expect(r.Key("status") == "", "%s is not done: %s", tool, r.Text) // on a full disk, a write asks first
		v.ledger.noteSave(it, text, !v.over)
	}
}

// await reads until a reply holds a text. It waits a moment at a time, because
// after a fault the text may never come.
func (v *visit) await(args rig.Args, text string) {
	args["wait"] = 0.05
	for deadline := time.Now().Add(testkit.Patience); !v.over; {
		r := v.call("read_output", args)
		if strings.Contains(r.Text, text) {
			return
		}
		if v.disturbed() || time.Now().After(deadline) {
			v.has(r, text)
		}
	}
}

// keeps decides whether a saved thing stays. Before the first fault none does, so
// that every tool is called.
func (v *visit) keeps() bool { return v.began > 0 && v.random.IntN(3) > 0 }
