package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"runnel/internal/account"
	"runnel/internal/files"
	"runnel/internal/job"
	"runnel/internal/jobdir"
	"runnel/internal/policy"
	"runnel/internal/wire"
)

// FileChange is what came of a write or an edit.
type FileChange struct {
	// Change and Notes are set if Done. Others are the changes to further files.
	files.Change
	Others []files.Change
	Notes  []string
	Done   bool
	// Job is set unless there was nothing to change. Unless Done, its status tells
	// why: it is under way, or has ended without the change.
	Job *job.Job
}

func (c FileChange) changesNothing() bool {
	return c.Unchanged && !slices.ContainsFunc(c.Others, func(other files.Change) bool { return !other.Unchanged })
}

// String describes a change that is done.
func (c FileChange) String() string {
	text := c.Summary()
	if c.Others != nil {
		text = fmt.Sprintf("edited %d files\n%s", len(c.Others)+1, text)
	}
	for _, other := range c.Others {
		text += "\n" + other.Summary()
	}
	if j := c.Job; j != nil && j.Changes != nil {
		first, rest, _ := strings.Cut(text, "\n")
		text = strings.TrimSuffix(fmt.Sprintf("%s job=%s changed=%d\n%s", first, j.ID, j.Changes.Count, rest), "\n")
		if j.Changes.Gap != "" {
			text += "\n[runnel: " + j.Changes.Gap + "]"
		}
	}
	for _, note := range c.Notes {
		text += "\n[runnel: " + note + "]"
	}
	return text
}

// WriteFile puts content in a file, if the gate lets it.
func (c *Call) WriteFile(ctx context.Context, path Path, content string, mode files.Mode) (FileChange, error) {
	verb := "write"
	if mode == files.Append {
		verb = "append to"
	}
	do := func(ctx context.Context, w files.Writer) ([]files.Change, error) {
		made, err := w.Write(ctx, path.Abs, content, mode)
		return []files.Change{made}, err
	}
	return c.changeFiles(ctx, fileOp{verb: verb, detail: content, paths: []Path{path}, whole: mode == files.Overwrite, do: do})
}

// EditFiles makes all the edits or none, if the gate lets it. paths has the file of each.
func (c *Call) EditFiles(ctx context.Context, paths []Path, edits []files.Edit) (FileChange, error) {
	op := fileOp{verb: "edit", do: func(ctx context.Context, w files.Writer) ([]files.Change, error) { return w.EditAll(ctx, edits) }}
	marked := func(mark, text string) string { return mark + strings.ReplaceAll(text, "\n", "\n"+mark) + "\n" }
	var detail strings.Builder
	for i, e := range edits {
		if !op.names(paths[i].Real) {
			op.paths = append(op.paths, paths[i])
		}
		verb := "edit"
		if e.All {
			verb = "edit every match in"
		}
		if len(edits) == 1 {
			op.verb = verb
		} else {
			detail.WriteString(verb + " " + policy.Visible(paths[i].Real) + "\n")
		}
		detail.WriteString(marked("-", e.From) + marked("+", e.To))
	}
	op.detail = detail.String()
	return c.changeFiles(ctx, op)
}

// fileOp is a write, or edits.
type fileOp struct {
	verb, detail string // for the history, and for the person who is asked
	paths        []Path
	// whole means that it replaces all that the file holds.
	whole bool
	do    func(context.Context, files.Writer) ([]files.Change, error)
}

// on returns the files of the one host that an operation is about.
func (op fileOp) on() Files { return op.paths[0].on }

func (op fileOp) names(resolved string) bool {
	return slices.ContainsFunc(op.paths, func(p Path) bool { return p.Real == resolved })
}

func (op fileOp) summary() string {
	first := files.Label(op.on().fsys(), op.paths[0].Real)
	if more := len(op.paths) - 1; more > 0 {
		return fmt.Sprintf("%s %s and %d more", op.verb, first, more)
	}
	return op.verb + " " + first
}

// changeFiles makes a change as an action, which may be approved after the call has returned.
func (c *Call) changeFiles(ctx context.Context, op fileOp) (FileChange, error) {
	inTime, cancel := context.WithDeadline(ctx, c.Deadline())
	defer cancel()
	s, err := c.e.Account.Settings()
	if err != nil {
		return FileChange{}, err
	}
	verdict, err := c.judge(inTime, s, op)
	if err != nil {
		return FileChange{}, err
	}
	// What would fail, or change nothing, makes no job and does not trouble the person. The change
	// itself reads the files again, since no writer may hold the lock while its job starts or awaits approval.
	if verdict.Decision != policy.Deny {
		rehearsal := c.fileWriter(op)
		rehearsal.Rehearse = true
		if made, err := c.applyOp(inTime, op, rehearsal); err != nil || made.changesNothing() {
			return made, err
		}
	}
	made, err := c.performOp(ctx, s, op, verdict)
	if unsaved, ok := errors.AsType[unsavedError](err); ok {
		return c.performOp(ctx, s, op, s.Policy.AskUnsaved(verdict, string(unsaved)))
	}
	return made, err
}

func (c *Call) fileWriter(op fileOp) files.Writer {
	w := files.Writer{FS: op.on().fsys(), Lock: c.e.Account.StatePath("files.lock"), Mask: c.Masker().Mask, Seen: &c.Conn.seen}
	if host := w.FS.Host(); host != "" { // a slow one must not hold up the others
		w.Lock = c.e.Account.StatePath(fmt.Sprintf("files-%02x.lock", sha256.Sum256([]byte(host))[0]))
	}
	w.Announce = op.on().announce
	w.Allow = func(resolved string) error {
		if !op.names(resolved) {
			return fmt.Errorf("%s was not changed: the path now leads elsewhere than when it was judged; try again", resolved)
		}
		return nil
	}
	return w
}

func (c *Call) applyOp(ctx context.Context, op fileOp, w files.Writer) (FileChange, error) {
	made, err := op.do(ctx, w)
	if err != nil {
		return FileChange{}, err
	}
	result := FileChange{Change: made[0], Done: true}
	for _, path := range op.paths {
		result.Notes = append(result.Notes, path.Notes()...)
	}
	for i, change := range made {
		if i > 0 {
			result.Others = append(result.Others, change)
		}
		for _, note := range change.Notes(c.Output.Wording) {
			if len(made) > 1 {
				note = change.Path + ": " + note
			}
			result.Notes = append(result.Notes, note)
		}
	}
	return result, nil
}

// performOp takes a change through the gate. Stock is taken here and not by the keeper, within the
// writer's turn, so that of two changes at once each knows what the other has left.
func (c *Call) performOp(ctx context.Context, s *account.Settings, op fileOp, verdict policy.Verdict) (FileChange, error) {
	var made FileChange // this and failure may be read once over is closed
	var failure error
	var changed atomic.Pointer[jobdir.Changes]
	over, w, allowed := make(chan struct{}), c.fileWriter(op), verdict.Decision == policy.Allow
	w.Umask = c.e.Account.Login.Current(ctx).Limits.Umask
	a := Action{Summary: op.summary(), Subject: policy.Command{Dir: filepath.Dir(op.paths[0].Real), Stdin: op.detail}, On: op.on(), Verdict: verdict}
	a.Otherwise = func(context.Context) { close(over) }
	a.Do = func(life context.Context, j *job.Job) (p wire.Progress, err error) {
		defer close(over)
		on := op.on()
		if allowed { // it happens within the call, or not at all
			var cancel context.CancelFunc
			life, cancel = context.WithDeadline(ctx, c.Deadline())
			defer cancel()
		} else if on, err = on.reconnect(life); err != nil {
			return p, err
		}
		w.FS = on.fsys()
		if scope := s.Policy.ScopeOf(verdict); scope != nil {
			scope.Disk = on.disk()
			w.Keep = func() (func(), error) { return c.e.keep(j.ID, *scope, &changed) }
		}
		if made, failure = c.applyOp(life, op, w); failure == nil {
			p = Done(made.String() + "\n")
		}
		p.Changes = changed.Load()
		return p, failure
	}
	j, err := c.Perform(ctx, a)
	if err != nil || !j.Live() {
		return FileChange{Job: j}, err
	}
	// A call has to say whether the file was changed even if it is cancelled, or the job's keeper dies.
	ending, cancel := context.WithDeadline(context.WithoutCancel(ctx), c.Deadline().Add(time.Second))
	defer cancel()
	if allowed {
		err = j.Await(ending, job.HasEnded)
	} else if _, err = c.Wait(ctx, j, Wait{For: c.Config().Jobs.MaxWait.Duration(), Started: true}); j.Live() {
		return FileChange{Job: j}, err
	}
	select {
	case <-over:
	case <-ending.Done():
	}
	select {
	case <-over:
		if made.Done || allowed && failure != nil {
			made.Job, j.Changes = j, changed.Load()
			return made, failure
		}
	default:
	}
	return FileChange{Job: j}, err
}
