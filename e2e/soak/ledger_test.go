//go:build linux

package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"runnel/internal/jobdir"
	"runnel/internal/store"
	"runnel/internal/testkit/rig"
)

// An outcome is how a job ended, in the words of a status line.
type outcome string

const (
	stopped     outcome = "status=stopped"
	denied      outcome = "status=denied"
	lost        outcome = "status=lost"
	unreachable outcome = "status=unreachable"
)

func exit(code int) outcome { return outcome(fmt.Sprint("status=exited exit=", code)) }

func outcomeOf(status string, code *int, signal string) outcome {
	switch {
	case code != nil:
		return outcome(fmt.Sprintf("status=%s exit=%d", status, *code))
	case signal != "":
		return outcome(fmt.Sprintf("status=%s signal=%s", status, signal))
	}
	return outcome("status=" + status)
}

// An item is a saved thing, or a file.
type item struct{ kind, name string }

const file = "file"

// ledger holds what the servers have acknowledged, and what the faults excuse.
type ledger struct {
	t  *testing.T
	mu sync.Mutex

	possible map[string][]outcome // by job, as its command has it
	told     map[string]outcome   // by job; "" while no reply has told of its end
	items    map[item][]string    // the texts of which it must hold one; "" for being absent

	killed    map[string]bool // keepers
	erased    map[string]bool // jobs whose directory or entry on the open list was deleted
	blackouts [][2]time.Time  // while the keepers had no locks

	calls, refusals map[string]int
	calm, disturbed int // visits
	// checks counts how the undos and durable jobs that were judged came out.
	checks map[string]int
	// unsettled are the projects in which something may have gone on after its call.
	unsettled []*project
}

func newLedger(t *testing.T) *ledger {
	l := &ledger{t: t, killed: map[string]bool{}, erased: map[string]bool{}}
	l.forget()
	return l
}

func (l *ledger) forget() {
	l.possible, l.told, l.items = map[string][]outcome{}, map[string]outcome{}, map[item][]string{}
	l.calls, l.refusals, l.calm, l.disturbed = map[string]int{}, map[string]int{}, 0, 0
	l.checks = map[string]int{}
}

var (
	jobLine     = regexp.MustCompile(`(?m)^(?:\d+\. Step \d+: )?(status=(\w+)(?: exit=\d+| signal=\w+)?)(?: \w+=\S+)*? job=(\w+)`)
	particulars = regexp.MustCompile(`(?s)(?:\n|; open are).*|~?/[^\s:;]+|"[^"]*"|\b(?:v\d+x|w-\w+)\b|(job|id)[ =]\w{8}\b|\d+`)
)

// noteReply takes in every job that a reply speaks of.
func (l *ledger) noteReply(tool string, r rig.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls[tool]++; r.IsError {
		l.refusals[particulars.ReplaceAllString(r.Text, "…")]++
	}
	if strings.Contains(r.Text, "internal error") {
		l.t.Errorf("%s: %s", tool, r.Text)
	}
	for _, m := range jobLine.FindAllStringSubmatch(r.Text, -1) {
		now, id := outcome(m[1]), m[3]
		if !jobdir.Status(m[2]).Ended() || now == lost {
			now = l.told[id]
		}
		if before := l.told[id]; before != "" && before != now {
			l.t.Errorf("job %s had %s, and %s now says %s", id, before, tool, now)
		}
		l.told[id] = now
	}
}

func (l *ledger) noteJob(id string, outcomes ...outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.possible[id] = outcomes
}

// noteSave notes an attempt to save. One that was not acknowledged may have had
// its effect or not.
func (l *ledger) noteSave(it item, text string, acknowledged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch before := l.items[it]; {
	case acknowledged:
		l.items[it] = []string{text}
	case before == nil:
		l.items[it] = []string{"", text}
	default:
		l.items[it] = append(before, text)
	}
}

func (l *ledger) noteVisit(disturbed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if disturbed {
		l.disturbed++
	} else {
		l.calm++
	}
}

func (l *ledger) noteCheck(result string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checks[result]++
}

func (l *ledger) noteUnsettled(p *project) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsettled = append(l.unsettled, p)
}

// The faults are noted by the goroutine that later checks, and so need no lock.

func (l *ledger) noteKilledKeeper(id string) { l.killed[id] = true }
func (l *ledger) noteBlackout(from, to time.Time) {
	l.blackouts = append(l.blackouts, [2]time.Time{from, to})
}

func (l *ledger) noteErased(ids ...string) {
	for _, id := range ids {
		l.erased[id] = true
	}
}

// summary shows how much was tried, and the errors that the faults brought about.
func (l *ledger) summary() string {
	var b strings.Builder
	list := func(title string, counts map[string]int) {
		fmt.Fprintln(&b, title)
		for _, text := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&b, "%6d %.200s\n", counts[text], text)
		}
	}
	fmt.Fprintf(&b, "%d visits met a fault and %d did not\n", l.disturbed, l.calm)
	list("judged:", l.checks)
	list("errors:", l.refusals)
	return b.String()
}

// checkStore compares the database with the ledger, once no Runnel process is left.
func (l *ledger) checkStore(home jobdir.Home) {
	db := store.New(filepath.Join(string(home), "runnel.db"))
	defer db.Close()
	if err := db.Check(l.t.Context()); err != nil {
		l.t.Fatal(err)
	}
	if aside, _ := filepath.Glob(filepath.Join(string(home), "*.damaged-*")); aside != nil {
		l.t.Fatalf("the database was damaged on the way: %v", aside)
	}
	l.checkHistory(home, db)
	l.checkItems(db)
}

func (l *ledger) checkHistory(home jobdir.Home, db *store.Store) {
	rows, err := db.Jobs(l.t.Context(), store.Filter{})
	if err != nil {
		l.t.Fatal(err)
	}
	counts, recorded := map[string]int{}, map[string]bool{}
	var size int64
	for _, row := range rows {
		counts[row.Status]++
		recorded[row.ID], size = true, size+row.Bytes
		if complaint := l.judge(home, row); complaint != "" {
			l.t.Errorf("job %s (%s) is recorded with %s, but %s", row.ID, row.Command, outcomeOf(row.Status, row.Exit, row.Signal), complaint)
		}
	}
	for id := range l.told {
		if !recorded[id] && !l.erased[id] {
			l.t.Errorf("job %s was acknowledged, and is not in the history", id)
		}
	}
	if usage, err := db.Usage(l.t.Context()); err != nil || usage != (store.Usage{Jobs: len(rows), Bytes: size}) {
		l.t.Errorf("the history's totals are %+v (%v), but it has %d jobs with %d bytes", usage, err, len(rows), size)
	}
	l.t.Logf("%d jobs were acknowledged, and the history has %v", len(l.told), counts)
}

// judge returns what is wrong with a row of the history, or "".
func (l *ledger) judge(home jobdir.Home, row store.Job) string {
	got, told, possible := outcomeOf(row.Status, row.Exit, row.Signal), l.told[row.ID], l.possible[row.ID]
	switch {
	case !jobdir.Status(row.Status).Ended():
		return "nothing runs any more"
	case got == lost:
		if r, err := home.Read(row.ID); !l.erased[row.ID] && !l.killed[r.Keeper] && !l.lookedLost(r) && row.Kind != string(jobdir.Action) { // which ends with its server
			return fmt.Sprintf("no fault explains that: %+v (%v)", r, err)
		}
	case told != "" && got != told:
		return "a reply said " + string(told)
	case possible != nil && !slices.Contains(possible, got):
		// To stop a job that looks lost is to signal it behind its keeper's back.
		r, _ := home.Read(row.ID) // without a record, nothing is excused
		// A fault may leave a pending job without its answer, and a long soak outlasts its patience.
		expired := got == denied && r.Ended.Sub(r.Created) >= jobdir.PendingLifetime
		if !l.lookedLost(r) && !expired {
			return fmt.Sprintf("its command ends with one of %q: %+v", possible, r)
		}
	}
	return ""
}

// lookedLost reports whether a job ran while its keeper had no lock.
func (l *ledger) lookedLost(r jobdir.Record) bool {
	return slices.ContainsFunc(l.blackouts, func(b [2]time.Time) bool { return r.Created.Before(b[1]) && r.Ended.After(b[0]) })
}

func (l *ledger) checkItems(db *store.Store) {
	for it, texts := range l.items {
		var value []byte
		var err error
		if it.kind == file {
			value, err = os.ReadFile(it.name)
		} else {
			value, err = store.NewShelf[json.RawMessage](db, it.kind).Get(l.t.Context(), it.name)
		}
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNotFound)
		if !slices.ContainsFunc(texts, func(text string) bool { return absent == (text == "") && strings.Contains(string(value), text) }) {
			l.t.Errorf("the %s %s is %.80q (%v), and should hold one of %.80q", it.kind, it.name, value, err, texts)
		}
	}
	l.t.Logf("%d saved things and files were checked", len(l.items))
}
