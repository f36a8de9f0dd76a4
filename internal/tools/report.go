package tools

import (
	"context"

	"runnel/internal/app"
	"runnel/internal/job"
	"runnel/internal/jobdir"
	"runnel/internal/output"
	"runnel/internal/parse"
)

// view says what a reply about a job is to show.
type view struct {
	output.Selection
	budget  int
	matched bool
	// read is set when the call only reads, so that having nothing new needs saying.
	read bool
	// parse names a parser for the output of a job that has ended.
	parse parse.Parser
	// remarks come before those that explain the job.
	remarks []string
	card    cardText
}

// report is the reply about a job.
func report(ctx context.Context, c *app.Call, j *job.Job, v view) (res Result, err error) {
	r := newReply(c, statusWords(j), v.budget)
	r.last, r.card = changedWords(j), v.card
	if v.matched {
		r.head.add("matched", "true")
	}
	if j.Kind == jobdir.Group && !j.IsFleet() {
		r.head.addNumber("steps", int64(len(j.Members)))
	}
	for _, remark := range v.remarks {
		r.remark("%s", remark)
	}
	explain(ctx, c, j, r)
	switch {
	case j.Status == jobdir.Pending || j.Status == jobdir.Denied:
		c.Conn.Cursors.ParserFor(j, v.parse) // for when it has run
		c.Conn.Heard(j)
		res = r.finish("")
	case j.IsFleet():
		res, err = reportFleet(ctx, c, j, r, v)
	case j.Kind == jobdir.Group:
		res, err = reportPipeline(ctx, c, j, r, v)
	default:
		res, err = reportParsed(ctx, c, j, r, v)
	}
	switch j.Status {
	case jobdir.Denied, jobdir.Failed, jobdir.Unreachable:
		res.IsError = true
	case jobdir.Lost: // unlike a command, an action has no output to show for it
		res.IsError = res.IsError || j.Kind == jobdir.Action
	}
	return res, err
}

// lastWords is how many lines are shown again of a session that has ended and has nothing new.
const lastWords = 20

func reportOutput(ctx context.Context, c *app.Call, j *job.Job, r *reply, v view) (Result, error) {
	paged := c.Conn.Stateless || v.Ranged()
	reserve := len(" lines=1000000000")
	if paged || v.Grep != nil {
		reserve += len(" next_line=1000000000")
	}
	out, err := c.Output.Job(ctx, j, v.Selection, r.room(reserve))
	if err == nil && out.Text == "" && v.read && v.IsZero() && j.Kind == jobdir.Session && j.Status.Ended() {
		out, err = c.Output.Job(ctx, j, output.Selection{Tail: lastWords}, r.room(reserve))
	}
	if err != nil {
		return Result{}, err
	}
	r.head.addNumber("lines", out.Lines)
	if paged || out.Unfinished {
		r.head.addNumber("next_line", out.NextLine)
	}
	switch {
	case out.Text != "" || !v.read || out.Lines == 0:
	case v.FromLine > out.Lines:
		r.remark("the output has only %d lines", out.Lines)
	case v.IsZero():
		r.remark("no new output; tail, grep or from_line show what came before")
	}
	return r.finish(out.Text), nil
}
