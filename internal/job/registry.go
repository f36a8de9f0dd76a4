// Package job reaches jobs from any Runnel process in the same way: it reads a
// job's directory, and dials the keeper that the record names.
package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"runnel/internal/advice"
	"runnel/internal/jobdir"
	"runnel/internal/wire"
)

const (
	// maxIdle is how many connections to keepers are kept for reuse.
	maxIdle = 8
	// patience bounds a request that does not wait for the job, so that a wedged
	// keeper cannot hang a call. Stopping a stubborn job takes a good part of it.
	patience = 20 * time.Second
)

// errUnreached means that a request did not get to its keeper.
var errUnreached = errors.New("cannot reach the keeper")

// ErrUnanswered means that a keeper was silent for as long as the caller could wait.
var ErrUnanswered = errors.New("the keeper has not answered")

// Registry finds and starts the jobs of one state directory.
type Registry struct {
	Home jobdir.Home
	// TrustSpare, if set, reports whether the spare state directory may be used.
	TrustSpare func() bool
	// Access, if set, returns what a keeper needs to reach the host of a job that it did not start.
	Access func(context.Context) (*wire.Spec, error)
	// spare has the jobs that were started while Home's disk was full. It is nil in that registry itself.
	spare    *Registry
	own      ownKeeper
	sessions sync.Map // a session's name to the id that it last had

	mu   sync.Mutex
	idle []idleConn
	// features are those of the keepers that have been asked, by socket.
	features map[string][]wire.Feature
	// told counts the secrets that each keeper has been sent, by socket.
	told map[string]int
}

type idleConn struct {
	socket string
	conn   *wire.Conn
}

// NewRegistry returns a registry. It starts a keeper when it first needs one.
func NewRegistry(home jobdir.Home, log *slog.Logger) *Registry {
	in := func(dir jobdir.Home) *Registry {
		return &Registry{
			Home:     dir,
			own:      ownKeeper{home: dir, primary: home, log: log, turn: make(chan struct{}, 1)},
			features: make(map[string][]wire.Feature),
			told:     make(map[string]int),
		}
	}
	r := in(home)
	r.spare = in(home.Spare())
	return r
}

func (r *Registry) hasSpare() bool {
	return r.TrustSpare != nil && r.spare.Home.Exists() && r.TrustSpare()
}

// SweepSpare removes the jobs of the spare directory that are in the history, and
// that ended longer ago than keep. It may be late by a sixtieth of that.
func (r *Registry) SweepSpare(keep time.Duration) {
	if !r.hasSpare() || !r.spare.Home.ClaimSweep(keep/60) {
		return
	}
	home := r.spare.Home
	ids, _ := home.IDs() // what cannot be listed or removed waits for the next sweep
	for _, id := range ids {
		if record, err := home.Read(id); err == nil && !home.IsOpen(id) && time.Since(record.Ended) > keep {
			_ = home.Remove(id)
		}
	}
}

// Close lets the registry's keeper go once its jobs have ended.
func (r *Registry) Close() {
	if r.spare != nil {
		r.spare.Close()
	}
	r.own.dismiss("")
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.idle {
		c.conn.Close()
	}
	r.idle = nil
}

// Open returns a job as its directory has it. A durable job whose keeper has died gets a new one first.
func (r *Registry) Open(id string) (*Job, error) {
	record, err := r.Home.Read(id)
	if err == nil && record.Resumable() && r.resume(id) {
		record, err = r.Home.Read(id)
	}
	switch {
	case errors.Is(err, jobdir.ErrUnknown) && jobdir.ValidID(id) && r.hasSpare():
		return r.spare.Open(id)
	case errors.Is(err, jobdir.ErrUnknown):
		return nil, advice.With(fmt.Errorf("%w %.40q: it never existed or has been pruned", err, id), advice.ListJobs)
	case err != nil:
		return nil, err
	}
	return &Job{Record: record, registry: r}, nil
}

// Unretired returns the jobs that are live or not yet in the history, oldest
// first. It dials no keeper.
func (r *Registry) Unretired() ([]*Job, error) {
	ids, err := r.Home.OpenIDs()
	var jobs []*Job
	for _, id := range ids {
		if j, err := r.Open(id); err == nil {
			jobs = append(jobs, j)
		} else if errors.Is(err, jobdir.ErrUnknown) {
			_ = r.Home.Retire(id) // its directory was deleted; the next listing tries again
		}
	}
	if r.hasSpare() {
		more, spareErr := r.spare.Unretired()
		jobs, err = append(jobs, more...), errors.Join(err, spareErr)
	}
	return jobs, err
}

// exchange sends one request and waits for its response.
func (r *Registry) exchange(ctx context.Context, socket string, req wire.Request) (wire.Response, error) {
	for {
		conn := r.takeIdle(socket)
		reused := conn != nil
		if !reused {
			var err error
			if conn, err = wire.Dial(ctx, socket); err != nil {
				return wire.Response{}, fmt.Errorf("%w: %w", errUnreached, err)
			}
		}
		disarm := context.AfterFunc(ctx, func() { conn.Close() })
		var res wire.Response
		err := conn.SendRequest(req)
		sent := err == nil
		if sent {
			res, err = conn.ReceiveResponse()
		}
		if disarm() && err == nil {
			r.putIdle(socket, conn)
		} else {
			conn.Close()
		}
		switch {
		case err == nil:
			return res, nil
		case ctx.Err() != nil:
			return res, fmt.Errorf("%w: %w", ErrUnanswered, ctx.Err())
		case sent:
			return res, fmt.Errorf("the keeper died before it answered (%w)", err)
		case !reused:
			return res, fmt.Errorf("%w: %w", errUnreached, err)
		}
	}
}

func (r *Registry) takeIdle(socket string) *wire.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, c := range slices.Backward(r.idle) {
		if c.socket == socket {
			r.idle = slices.Delete(r.idle, i, i+1)
			return c.conn
		}
	}
	return nil
}

func (r *Registry) putIdle(socket string, conn *wire.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle = append(r.idle, idleConn{socket, conn}); len(r.idle) > maxIdle {
		r.idle[0].conn.Close()
		r.idle = slices.Delete(r.idle, 0, 1)
	}
}
