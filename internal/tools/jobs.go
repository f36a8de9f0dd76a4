package tools

import (
	"context"
	"errors"
	"strings"
	"time"

	"runnel/internal/app"
	"runnel/internal/engine"
	"runnel/internal/jobdir"
	"runnel/internal/output"
	"runnel/internal/term"
)

func jobTools() []Tool {
	return []Tool{
		Define(Tool{
			Name: "run", Title: "Run a command", Set: Jobs,
			Description: "Run a command. Returns a status line and the output once it ends or wants input, until appears or wait runs out; " +
				"the job then carries on. Long output is paged or cut to its failures, so do not pipe to head or tail.",
		}, run),
		Define(Tool{
			Name: "read_output", Title: "Read output", Set: Jobs, Effect: Reads,
			Description: "Return the status and new output of a job or session. Waits up to wait seconds (0, or 30 with until) for its end or the regex until. " +
				"grep, tail, from_line and screen look through all of it instead.",
		}, readOutput),
		Define(Tool{
			Name: "send_input", Title: "Send input", Set: Jobs,
			Description: "Type text, then keys, at a tty job or session, and return what follows. Waits as run does. Never for passwords.",
		}, sendInput),
		Define(Tool{
			Name: "stop_job", Title: "Stop a job", Set: Jobs, Effect: Changes,
			Description: "End a job and all its processes: TERM, then KILL after 5 s.",
		}, stopJob),
		Define(Tool{
			Name: "list_jobs", Title: "List jobs", Set: Jobs, Effect: Reads,
			Description: "List live and recently ended jobs, also from before a restart.",
		}, listJobs),
	}
}

type runArgs struct {
	Command    string            `arg:"command" help:"Shell line"`
	Argv       []string          `arg:"argv" help:"Instead of command; no shell"`
	Cwd        string            `arg:"cwd"`
	Env        map[string]string `arg:"env"`
	Stdin      string            `arg:"stdin"`
	Wait       *float64          `arg:"wait" help:"Seconds (30)"`
	Until      string            `arg:"until" help:"Regex; return once it appears"`
	Timeout    *float64          `arg:"timeout" help:"Stop the job after this many seconds (3600; none with background, until, tty, session, or if 0)"`
	Background bool              `arg:"background" help:"Return at once"`
	TTY        bool              `arg:"tty" help:"On a terminal: for REPLs, prompts, editors"`
	Session    string            `arg:"session" set:"sessions" help:"Run in this open session"`
	Host       string            `arg:"host" set:"ssh" help:"SSH host, profile, docker|podman://NAME, k8s://NS/POD"`
	Hosts      []string          `arg:"hosts" set:"ssh" help:"Run on each"`
	Durable    *bool             `arg:"durable" set:"ssh" help:"Outlive a dropped link (on with background, until)"`
	Workspace  string            `arg:"workspace" set:"workspaces"`
	Split      bool              `arg:"separate_stderr"`
	Parse      string            `arg:"parse" help:"auto: JSON for tests, compilers, git, ls, ps, df, docker ps"`
	MaxChars   int               `arg:"max_chars" help:"Reply size (8000)"`
}

// emptyFleet reports whether hosts is an empty list that means no host, as when a query has found none.
// If argv or env is empty too, the model just fills in every argument, and the list means nothing.
func (a runArgs) emptyFleet() bool {
	fillsIn := a.Argv != nil && len(a.Argv) == 0 || a.Env != nil && len(a.Env) == 0
	return a.Hosts != nil && len(a.Hosts) == 0 && a.Host == "" && a.Session == "" && !fillsIn
}

func run(ctx context.Context, c *app.Call, a runArgs) (Result, error) {
	if a.emptyFleet() {
		return Result{}, errors.New("hosts is empty, so nothing was run; name the hosts, or leave hosts out to run on this machine")
	}
	wait, timeout := defaultWait, defaultTimeout
	if a.Background {
		wait = 0
	}
	if a.Background || a.Until != "" || a.TTY || a.Session != "" {
		timeout = 0
	}
	w, budget, err := waitArgs{a.Wait, a.Until, a.MaxChars}.parse(wait)
	if err != nil {
		return Result{}, err
	}
	w.Started = true
	r := engine.Request{
		Command: a.Command, Argv: a.Argv, Dir: a.Cwd, Env: a.Env, Stdin: a.Stdin, Timeout: seconds(a.Timeout, timeout),
		TTY: a.TTY, Split: a.Split, Awaited: w.For > 0, Session: a.Session, Host: a.Host, Hosts: a.Hosts, Workspace: a.Workspace,
		Parsed: a.Parse != "", Durable: a.Durable, Lasting: a.Background || a.Until != "",
	}
	v := view{budget: budget}
	if a.Hosts != nil && len(a.Hosts) == 0 && a.Host == "" && a.Session == "" {
		v.remarks = []string{"hosts is empty, so this is on this machine"}
	}
	if v.parse, err = parserNamed(a.Parse); err != nil {
		return Result{}, err
	}
	j, err := c.Engine.Start(ctx, r)
	if err != nil {
		return Result{}, err
	}
	return await(ctx, c, j, w, v)
}

type readArgs struct {
	target
	Jobs []string `arg:"jobs" help:"Wait (30) for the first of these"`
	waitArgs
	Grep     string `arg:"grep" help:"Regex"`
	Context  int    `arg:"context" help:"Lines around matches"`
	Tail     int64  `arg:"tail" help:"Last N lines"`
	FromLine int64  `arg:"from_line" help:"From 1"`
	Lines    int64  `arg:"lines"`
	Screen   bool   `arg:"screen" help:"The terminal as it looks"`
	Changes  bool   `arg:"changes" help:"Diff of the files it changed"`
	Parse    string `arg:"parse"`
}

func (a readArgs) check() error {
	switch {
	case len(a.Jobs) == 0:
		return a.target.check()
	case a.Changes:
		return errors.New("changes goes with one job, and not with jobs")
	case a.Session != "":
		return errors.New("give either jobs or session; the id of a session's command can stand among jobs")
	}
	return nil
}

func readOutput(ctx context.Context, c *app.Call, a readArgs) (Result, error) {
	var wait time.Duration
	if len(a.Jobs) > 0 {
		wait = defaultWait
	}
	w, budget, err := a.parse(wait)
	grep, grepErr := Pattern("grep", a.Grep)
	parser, parseErr := parserNamed(a.Parse)
	if err := errors.Join(a.check(), err, grepErr, parseErr); err != nil {
		return Result{}, err
	}
	sel := output.Selection{Tail: a.Tail, FromLine: a.FromLine, Lines: a.Lines, Grep: grep, Screen: a.Screen}
	if a.Tail > 0 && sel.Ranged() || a.Screen && (a.Tail > 0 || sel.Ranged() || grep != nil) {
		return Result{}, errors.New("give only one of tail, from_line (with lines) and screen; grep goes with the first two")
	}
	v := view{Selection: sel, budget: budget, read: true, parse: parser}
	if grep != nil {
		v.Context = a.Context
	}
	if a.Changes {
		return readChanges(ctx, c, a.Job, w, v)
	}
	if len(a.Jobs) > 0 {
		return readFirst(ctx, c, append(a.Jobs, a.Job), w, v)
	}
	if isWatch(a.Job) {
		return readWatch(ctx, c, a.Job, w, v)
	}
	reading, err := c.Term.Read(ctx, term.Address(a.target), output.PaneQuery{Selection: v.Selection, Budget: v.paneBudget()}, w)
	return reportReading(ctx, c, reading, v, err)
}

type inputArgs struct {
	target
	Text  string   `arg:"text"`
	Keys  []string `arg:"keys" help:"Such as Enter, C-c, Escape, Up, Tab"`
	Enter *bool    `arg:"enter" help:"Add Enter (true without keys or final newline)"`
	waitArgs
}

func sendInput(ctx context.Context, c *app.Call, a inputArgs) (Result, error) {
	w, budget, err := a.parse(defaultWait)
	if err := errors.Join(a.check(), err); err != nil {
		return Result{}, err
	}
	if isWatch(a.Job) {
		return Result{}, errWatchID
	}
	w.Echo = a.Text
	// Text that ends in a newline has its Enter already.
	if a.Enter != nil && *a.Enter || a.Enter == nil && len(a.Keys) == 0 && !strings.HasSuffix(a.Text, "\n") {
		a.Keys = append(a.Keys, "Enter")
	}
	v := view{budget: budget}
	reading, err := c.Term.Send(ctx, term.Address(a.target), a.Text, a.Keys, w, v.paneBudget())
	return reportReading(ctx, c, reading, v, err)
}

type stopArgs struct {
	Job    string `arg:"job,required"`
	Signal string `arg:"signal" help:"Send only this, such as INT or HUP"`
}

func stopJob(ctx context.Context, c *app.Call, a stopArgs) (Result, error) {
	if isWatch(a.Job) {
		return Result{}, errWatchID
	}
	j, err := c.Jobs.Open(a.Job)
	if err != nil {
		return Result{}, err
	}
	before, adrift := j.State, j.Adrift()
	if err := c.Engine.Stop(ctx, j, a.Signal); err != nil {
		return Result{}, err
	}
	if j.IsFleet() { // each host has an outcome of its own, and may have been out of reach
		return report(ctx, c, j, view{budget: defaultMaxChars / 4})
	}
	r := newReply(c, statusWords(j), defaultMaxChars)
	if r.last = changedWords(j); !before.Status.Ended() {
		explainChanges(ctx, c, j, r)
	}
	switch {
	case a.Signal != "" && j.Live():
		r.remark("signal sent")
	case j.Stopping != "" && j.Live():
		r.remark("%s", describeLink(j))
	case adrift && a.Signal != "":
		r.remark("signal sent to whatever of it still runs on the host")
	case adrift:
		r.remark("nothing of it runs on the host any more")
	case j.Note != before.Note && (j.Host != "" || before.Status == jobdir.Pending):
		r.remark("%s", j.Note)
	case before.Survivors > 0:
		r.remark("the processes that it had left running have ended")
	case before.Status.Ended() && before.Status != jobdir.Lost:
		r.remark("it had already ended")
	}
	return r.finish(""), nil
}

type listJobsArgs struct {
	All bool `arg:"all" help:"Older ones too"`
}

func listJobs(ctx context.Context, c *app.Call, a listJobsArgs) (Result, error) {
	limit := 15
	if a.All {
		limit = 200
	}
	live, ended, err := c.History.List(ctx, a.All, limit)
	if err != nil {
		return Result{}, err
	}
	var lines []string
	for _, j := range withoutFleetHosts(append(live, ended...)) {
		if j.Status == jobdir.Queued {
			continue // its group stands for it
		}
		w := statusWords(j)
		switch {
		case j.IsFleet():
			w.addNumber("hosts", int64(len(j.Members)))
		case j.Host != "":
			w.add("cwd", j.Dir)
		default:
			w.add("cwd", c.Account.Shorten(j.Dir))
		}
		lines = append(lines, w.String()+" $ "+Brief(j.Command, 100))
	}
	if lines == nil {
		lines = []string{"no jobs"}
	}
	for _, notice := range c.Account.Notices() {
		lines = append([]string{"[runnel: " + notice + "]"}, lines...)
	}
	return Result{Text: Listing(lines, "the person sees all with runnel jobs --all")}, nil
}
