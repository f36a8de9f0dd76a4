package job

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"runnel/internal/advice"
	"runnel/internal/jobdir"
	"runnel/internal/wire"
)

func TestCommandForASessionWhoseKeeperHasJustDied(t *testing.T) {
	r := NewRegistry(jobdir.Home(t.TempDir()), slog.New(slog.DiscardHandler))
	defer r.Close()
	id, err := r.Home.Reserve()
	if err == nil {
		header := jobdir.Header{Identity: jobdir.Identity{ID: id, Socket: "gone.sock"}, Kind: jobdir.Session}
		err = r.Home.Create(jobdir.Record{Header: header, State: jobdir.State{Status: jobdir.Waiting}})
	}
	if err != nil {
		t.Fatal(err)
	}
	_, err = r.Start(time.Now().Add(time.Minute), &wire.Spec{Header: jobdir.Header{Parent: id}, Line: &wire.Line{Text: "true"}}, true)
	if err == nil || !strings.Contains(err.Error(), "nothing was run") || !slices.Contains(advice.Next(err), advice.ListSessions) {
		t.Errorf("the error names no next step: %v", err)
	}
}

func TestTheSpareDirectoryIsSweptNowAndThen(t *testing.T) {
	r := NewRegistry(jobdir.Home(t.TempDir()), slog.New(slog.DiscardHandler))
	defer r.Close()
	r.TrustSpare = func() bool { return true }
	spare := jobdir.Home(filepath.Join(t.TempDir(), "spare"))
	r.spare.Home = spare
	ended := func(ago time.Duration) string {
		id, err := spare.Reserve()
		if err == nil {
			state := jobdir.State{Status: jobdir.Stopped, Ended: time.Now().Add(-ago)}
			err = errors.Join(spare.Create(jobdir.Record{Header: jobdir.Header{Identity: jobdir.Identity{ID: id}}, State: state}), spare.Retire(id))
		}
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	sweepLeaves := func(keep time.Duration, want ...string) {
		t.Helper()
		r.SweepSpare(keep)
		if ids, err := spare.IDs(); err != nil || !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the sweep leaves %v (%v), want %v", ids, err, want)
		}
	}
	const day = 24 * time.Hour
	ended(2 * day)
	recent := ended(time.Hour)
	sweepLeaves(day, recent)
	sweepLeaves(day, recent, ended(2*day))
	sweepLeaves(0)
}
