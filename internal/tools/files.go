package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"runnel/internal/app"
	"runnel/internal/engine"
	"runnel/internal/files"
)

func fileTools() []Tool {
	return []Tool{
		Define(Tool{
			Name: "read_file", Title: "Read a file", Set: Files, Effect: Reads,
			Description: "Read lines of a text file, or see an image.",
		}, readFile),
		Define(Tool{
			Name: "write_file", Title: "Write a file", Set: Files, Effect: Changes,
			Description: "Create, replace or append to a file, or copy a file or directory. Makes parents.",
		}, writeFile),
		Define(Tool{
			Name: "edit_file", Title: "Edit a file", Set: Files, Effect: Changes,
			Description: "Replace the exact text old, which must be unique unless all is set.",
		}, editFile),
		Define(Tool{
			Name: "undo_changes", Title: "Undo a job's changes", Set: Files, Effect: Changes,
			Description: "Take back a job's changes to files, if they are still as it left them.",
		}, undoChanges),
		Define(Tool{
			Name: "list_directory", Title: "List a directory", Set: Files, Effect: Reads,
			Description: "List entries: type, bytes, time, name.",
		}, listDirectory),
	}
}

type fileArgs struct {
	Path      string `arg:"path,required" alias:"file_path"`
	Host      string `arg:"host" set:"ssh"`
	Workspace string `arg:"workspace,hidden" set:"workspaces"`
}

func (a fileArgs) resolve(ctx context.Context, c *app.Call) (engine.Path, error) {
	on, err := c.Engine.Files(ctx, a.Host)
	if err != nil {
		return engine.Path{}, err
	}
	return c.Engine.FilePathOn(ctx, on, a.Workspace, a.Path)
}

type readFileArgs struct {
	fileArgs
	Offset   int `arg:"offset,signed" help:"Lines to skip; -N for the last N"`
	Limit    int `arg:"limit" help:"Lines"`
	MaxChars int `arg:"max_chars" help:"Reply size (8000)"`
}

func readFile(ctx context.Context, c *app.Call, a readFileArgs) (Result, error) {
	budget, budgetErr := budgetOf(a.MaxChars)
	path, err := a.resolve(ctx, c)
	if err := errors.Join(budgetErr, err); err != nil {
		return Result{}, err
	}
	path.Note = c.Mask(path.Note)
	o := files.ReadOptions{Offset: a.Offset, Limit: a.Limit, MaxBytes: budget, CountLines: true}
	if a.Limit == 0 {
		o.Limit = budget // the size alone decides
	}
	// What the notes will take is known only once the text is.
	for total := -1; ; {
		e, err := c.Engine.ReadFile(ctx, path, o)
		if errors.Is(err, files.ErrBinary) {
			return readImage(ctx, c, path, err)
		} else if err != nil {
			return Result{}, err
		}
		if o.CountLines { // which takes a pass over the file, so it is done once
			total, o.Offset, o.CountLines = e.TotalLines, e.Start, false
		} else if e.TotalLines < 0 {
			e.TotalLines = total
		}
		text := withNotes(e.Text, path.Notes(e.Notes()...))
		if len(text) <= budget || o.MaxBytes == 1 {
			return Result{Text: text, Masked: true}, nil
		}
		o.MaxBytes = max(len(e.Text)-(len(text)-budget), 1)
	}
}

// readImage is the reply for a file that is not text. If it is no image either, the error stands.
func readImage(ctx context.Context, c *app.Call, path engine.Path, notText error) (Result, error) {
	im, err := c.Engine.ReadImage(ctx, path)
	if errors.Is(err, files.ErrNotImage) {
		return Result{}, notText
	} else if err != nil {
		return Result{}, err
	}
	var head words
	head.add("path", path.Abs)
	head.add("image", fmt.Sprintf("%dx%d", im.Original.X, im.Original.Y))
	notes := path.Notes()
	if im.Size != im.Original {
		notes = append(notes, fmt.Sprintf("it is shown scaled to %dx%d; for fine detail, crop a copy with a command", im.Size.X, im.Size.Y))
	}
	return Result{Text: withNotes(head.String(), notes), Image: &im}, nil
}

// withNotes adds Runnel's remarks to a text that has no status line.
func withNotes(text string, notes []string) string {
	for _, note := range notes {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += "[runnel: " + note + "]"
	}
	return text
}

type writeFileArgs struct {
	fileArgs
	Content   *string `arg:"content"`
	From      string  `arg:"from" help:"Path to copy"`
	FromHost  string  `arg:"from_host" set:"ssh"`
	Overwrite *bool   `arg:"overwrite" help:"(true)"`
	Append    bool    `arg:"append"`
}

func writeFile(ctx context.Context, c *app.Call, a writeFileArgs) (Result, error) {
	switch {
	case a.From == "" && a.FromHost != "":
		return Result{}, errors.New("from_host goes with from, the path to copy; to write on a host, give host")
	case a.From == "" && a.Content == nil:
		return Result{}, errors.New("content is required, unless from names something to copy")
	case a.From != "" && (a.Append || a.Content != nil && *a.Content != ""):
		return Result{}, errors.New("from copies a whole file or directory, so it goes with neither content nor append")
	}
	path, err := a.resolve(ctx, c)
	if err != nil {
		return Result{}, err
	}
	overwrite := a.Overwrite == nil || *a.Overwrite
	if a.From != "" {
		return copyFiles(ctx, c, fileArgs{Path: a.From, Host: a.FromHost, Workspace: a.Workspace}, path, overwrite)
	}
	change, err := c.Engine.WriteFile(ctx, path, *a.Content, files.ModeOf(overwrite, a.Append))
	if err != nil {
		return Result{}, err
	}
	return reportChange(ctx, c, change)
}

func copyFiles(ctx context.Context, c *app.Call, source fileArgs, to engine.Path, overwrite bool) (Result, error) {
	from, err := source.resolve(ctx, c)
	if err != nil {
		return Result{}, err
	}
	j, err := c.Engine.CopyFiles(ctx, from, to, overwrite)
	if err != nil {
		return Result{}, err
	}
	return await(ctx, c, j, engine.Wait{For: defaultWait, Started: true}, view{budget: defaultMaxChars})
}

type editArgs struct {
	Path string  `arg:"path" alias:"file_path"`
	Old  *string `arg:"old" alias:"old_string"`
	New  *string `arg:"new" alias:"new_string"`
	All  bool    `arg:"all" alias:"replace_all"`
}

type editFileArgs struct {
	editArgs
	Edits     []editArgs `arg:"edits" help:"Several, in any files: all or none"`
	Host      string     `arg:"host" set:"ssh"`
	Workspace string     `arg:"workspace,hidden" set:"workspaces"`
}

func editFile(ctx context.Context, c *app.Call, a editFileArgs) (Result, error) {
	items := a.Edits
	switch {
	case len(items) == 0:
		items = []editArgs{a.editArgs}
	case a.Old != nil && *a.Old != "":
		return Result{}, errors.New("give either old and new, or edits; no file was changed")
	case len(items) > files.MaxEdits:
		return Result{}, fmt.Errorf("edits may have %d items at most; make them in several calls", files.MaxEdits)
	}
	on, err := c.Engine.Files(ctx, a.Host)
	if err != nil {
		return Result{}, err
	}
	paths, edits := make([]engine.Path, len(items)), make([]files.Edit, len(items))
	for i, item := range items {
		var err error
		switch item.Path = cmp.Or(item.Path, a.Path); {
		case item.Path == "":
			err = errors.New("path is required")
		case item.Old == nil:
			err = errors.New("old is required: the exact text to replace")
		case item.New == nil:
			err = errors.New(`new is required; give "" to delete the text`)
		default:
			paths[i], err = c.Engine.FilePathOn(ctx, on, a.Workspace, item.Path)
		}
		if err != nil {
			return Result{}, files.InEdit(err, i, len(items))
		}
		edits[i] = files.Edit{Path: paths[i].Abs, From: *item.Old, To: *item.New, All: item.All || a.All}
	}
	change, err := c.Engine.EditFiles(ctx, paths, edits)
	if err != nil {
		return Result{}, err
	}
	return reportChange(ctx, c, change)
}

func reportChange(ctx context.Context, c *app.Call, change engine.FileChange) (Result, error) {
	if !change.Done {
		res, err := report(context.WithoutCancel(ctx), c, change.Job, view{budget: defaultMaxChars})
		res.IsError = res.IsError || change.Job.Status.Ended()
		return res, err
	}
	return Result{Text: Listing(strings.Split(change.String(), "\n"), "read_file shows the result")}, nil
}

type listDirectoryArgs struct {
	Path      string `arg:"path"`
	Host      string `arg:"host" set:"ssh"`
	Offset    int    `arg:"offset"`
	MaxChars  int    `arg:"max_chars,hidden"`
	Workspace string `arg:"workspace,hidden" set:"workspaces"`
}

func listDirectory(ctx context.Context, c *app.Call, a listDirectoryArgs) (Result, error) {
	const (
		shortestEntry = len("dir 0 2006-01-02 15:04 a\n")
		// maxOffset bounds the names that are held in memory to be sorted.
		maxOffset = 100_000
	)
	budget, budgetErr := budgetOf(a.MaxChars)
	path, err := fileArgs{Path: a.Path, Host: a.Host, Workspace: a.Workspace}.resolve(ctx, c)
	if err := errors.Join(budgetErr, err); err != nil {
		return Result{}, err
	}
	if a.Offset > maxOffset {
		return Result{}, fmt.Errorf("offset may be %d at most; search a directory this large with find", maxOffset)
	}
	list, err := c.Engine.ListDirectory(ctx, path, a.Offset+budget/shortestEntry)
	if err != nil {
		return Result{}, err
	}
	var head words
	head.add("path", path.Abs)
	head.addNumber("entries", int64(list.Total))
	r := newReply(c, head, budget)
	for _, note := range path.Notes() {
		r.remark("%s", note)
	}
	more := func(next int) string {
		return fmt.Sprintf("%d more; go on with offset=%d, or search with find", list.Total-next, next)
	}
	room := r.room(len("\n[runnel: ]") + len(more(0)) + len(fmt.Sprint(maxOffset)))
	var lines []string
	for _, entry := range list.Entries[min(a.Offset, len(list.Entries)):] {
		line := c.Mask(entry.String())
		if room -= len(line) + 1; room < 0 {
			break
		}
		lines = append(lines, line)
	}
	switch next := a.Offset + len(lines); {
	case next < list.Total && lines == nil:
		r.remark("no entry fits; raise max_chars")
	case next < list.Total:
		r.remark("%s", more(next))
	case a.Offset > 0 && lines == nil:
		r.remark("the offset is past the end")
	}
	return r.finish(strings.Join(lines, "\n")), nil
}
