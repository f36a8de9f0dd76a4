package tools

// The remarks that tell the model what a job's state means, and what to do next.

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"runnel/internal/advice"
	"runnel/internal/app"
	"runnel/internal/job"
	"runnel/internal/jobdir"
)

// Remarks returns what a reply about a job would add to its status and output,
// one remark a line, for replies of another shape. reader names what gives the
// job's result later, in place of Runnel's own tools.
func Remarks(ctx context.Context, c *app.Call, j *job.Job, reader string) string {
	r := newReply(c, nil, defaultMaxChars)
	r.reader = reader
	explain(ctx, c, j, r)
	return c.Mask(strings.Join(r.remarks, "\n"))
}

// explain adds what the status means for the model's next step.
func explain(ctx context.Context, c *app.Call, j *job.Job, r *reply) {
	reader := cmp.Or(r.reader, c.Output.Wording[advice.Collect])
	introduce := !c.Conn.Cursors.Knows(j) && j.Kind != jobdir.Session && r.reader == ""
	if j.Unanswered {
		r.remark("its keeper does not answer, so this is only what is on disk. The job is not lost, and goes on when that process does: do not run it again")
		return
	}
	if j.Unsearched {
		r.remark("time ran out before all the output was searched for until, so that may have appeared; a later wait sees only new output, so search with grep")
	}
	if j.Spare() && !c.Conn.Cursors.Knows(j) {
		r.remark("the disk that holds %s is full, so this job is not recorded there; its output is kept for now in %s",
			c.Account.Shorten(string(c.Account.State)), j.Home().Dir(j.ID))
	}
	if j.InPane() && (j.Status == jobdir.Running || j.Status == jobdir.Waiting || j.Status == jobdir.Lost) {
		explainPane(c, j, r, reader, introduce)
		return
	}
	switch j.Status {
	case jobdir.Pending:
		explainPending(ctx, c, j, r, reader)
	case jobdir.Denied:
		r.remark("not run: %s (rule: %s)", j.Reason, j.Rule)
	case jobdir.Running:
		r.remark("%s", describeSilence(c, j.Silence))
		if introduce && !j.Still.IsZero() {
			r.remark("quiet, and may want input: send_input types at it, read_output waits for it (wait, until), stop_job ends it")
		} else if introduce {
			r.remark("still running; read_output waits for it (wait, until), stop_job ends it")
		}
		if introduce && c.Jobs.Bound() {
			r.remark("it may end when the client closes, since that keeps Runnel in its Job Object")
		}
	case jobdir.Exited:
		r.remark("%s", describeCrash(j))
	case jobdir.Waiting:
		if j.Secret {
			prompt := "a password prompt"
			if j.Host != "" { // where only the screen tells
				prompt = "this looks like a prompt for a password or about a host key"
			}
			r.remark("%s: have the person run `%s` and type it there, then %s; never ask them for it",
				prompt, c.Account.CommandForPerson(ctx, "attach", cmp.Or(j.Session, j.ID)), reader)
		} else if introduce {
			r.remark("waiting for input; use send_input")
		}
	case jobdir.TimedOut:
		if j.Timeout > 0 {
			r.remark("stopped at its timeout of %gs; timeout=0 sets none", j.Timeout.Seconds())
		}
	case jobdir.Lost:
		if j.Home().LastCrash().After(j.Created) {
			r.remark("a keeper has crashed, and left its trace in %s", c.Account.Shorten(j.Home().CrashLog()))
		}
		switch {
		case j.Host != "" && j.Strays:
			r.remark("%s", c.Advise("its keeper died, so its outcome is unknown, and some of its processes may still run on the host", advice.StopLeft))
		case j.Note != "":
		case j.Started.IsZero():
			r.remark("its keeper died before any start was recorded")
		case j.Kind == jobdir.Action:
			r.remark("its keeper died, so it may have been carried out in full, in part or not at all; look before you repeat it")
		default:
			r.remark("%s", c.Advise("its keeper died, so its outcome is unknown, and some of its processes may still run", advice.StopLeft))
		}
	}
	r.remark("%s", describeLink(j))
	r.remark("%s", c.Advise(j.Note, j.Advice...))
	if !c.Conn.Cursors.Knows(j) && r.reader == "" && !r.card.hasDiff {
		explainChanges(ctx, c, j, r)
	}
	if j.Survivors > 0 && j.Kind == jobdir.Command && j.Session != "" {
		r.remark("%s", c.Advise("left running: "+survivorList(j), advice.ReadSession, advice.StopLeft))
	} else if j.Survivors > 0 {
		r.remark("%s", c.Advise("left running: "+survivorList(j)+"; their output continues here", advice.StopLeft))
	}
	if j.Kind == jobdir.Session && !j.Status.Ended() {
		explainSession(c, j, r)
	} else if j.Kind == jobdir.Session && j.Note == "" {
		r.remark("%s", c.Advise("the session has ended", advice.OpenSession))
	}
	if !c.Conn.Cursors.Knows(j) {
		r.remark("%s", c.Engine.Advice(ctx, j))
		r.remark("%s", c.Engine.Lacked(ctx, j))
	}
}

// explainPending says why a job awaits approval, and the ways in which the person can give that.
func explainPending(ctx context.Context, c *app.Call, j *job.Job, r *reply, reader string) {
	if !r.card.says(j.Reason) {
		r.remark("not run yet: %s", j.Reason)
	}
	or := ""
	if offerCard(ctx, c, j, r) {
		or = "or "
	}
	r.remark("%shave the person run `%s` in a terminal of their own (it expires in %g minutes); %s then gives the result",
		or, c.Account.CommandForPerson(ctx, "approve", j.ID), jobdir.PendingLifetime.Minutes(), reader)
	if c.Notifier.HasDialog(ctx, j) {
		r.remark("they can also decide in the dialog that Runnel opens on their desktop")
	}
	if !r.card.says(j.Loss) {
		r.remark("%s", prefixed("would be lost", j.Loss))
	}
}

// describeLink says what becomes of a durable job whose host is out of reach, or slow to stop it.
func describeLink(j *job.Job) string {
	switch {
	case !j.Live():
	case j.Stopping == jobdir.TimedOut && j.LinkDown != "":
		return j.LinkDown + "; its timeout has passed, so it is stopped as soon as Runnel has reconnected"
	case j.Stopping != "" && j.LinkDown != "":
		return j.LinkDown + "; it is stopped as soon as Runnel has reconnected. Stopping it a second time gives up on that, and may leave it running there"
	case j.Stopping != "":
		return "it is being stopped, and the host has not confirmed that yet"
	case j.LinkDown != "":
		return j.LinkDown + "; the job does not depend on the link, and Runnel reconnects by itself and fetches what it has missed: do not run it again"
	}
	return ""
}

// crashes are the exit codes with which Windows ends a program, mostly without a word.
var crashes = map[int]string{
	0xC0000005: "it crashed with an access violation",
	0xC000001D: "it crashed at an illegal instruction",
	0xC000007B: "it, or a DLL that it needs, is damaged or for another architecture",
	0xC00000FD: "its stack overflowed",
	0xC0000135: "a DLL that it needs was not found",
	0xC0000139: "a DLL that it needs is of another version",
	0xC000013A: "it was interrupted, as by Ctrl-C",
	0xC0000142: "a DLL that it needs failed to start",
	0xC0000374: "it corrupted its heap",
	0xC0000409: "it aborted",
}

func describeCrash(j *job.Job) string {
	if j.Exit == nil || crashes[*j.Exit] == "" {
		return ""
	}
	return fmt.Sprintf("that exit code is 0x%X: %s", *j.Exit, crashes[*j.Exit])
}

// describeSilence tells a job that works from one that waits for something.
func describeSilence(c *app.Call, s *job.Silence) string {
	const busy = 5 // percent of a core
	if s == nil {
		return ""
	}
	state := "its innermost process is"
	switch {
	case s.Suspended:
		state = "SIGCONT resumes its suspended process"
	case s.CPU >= busy:
		state = "it is busy, most of all in"
	case s.Measured:
		state = "it uses hardly any CPU, so it waits for something; " + state
	}
	return fmt.Sprintf("no output in the last %s; %s pid %d: %s", duration(s.For), state, s.PID, maskedBrief(c, s.Command, 100))
}

func survivorList(j *job.Job) string {
	var names []string
	for _, p := range j.Left {
		names = append(names, fmt.Sprintf("%s (pid %d)", Brief(p.Name, 40), p.PID))
	}
	if more := j.Survivors - len(j.Left); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return strings.Join(names, ", ")
}

// explainSession names a session's latest command, which may be the person's.
func explainSession(c *app.Call, s *job.Job, r *reply) {
	if last, err := c.Jobs.Open(s.Last); err == nil && (s.Busy || !c.Conn.Cursors.Knows(last)) {
		who := "latest command"
		if last.Client == jobdir.ByPerson {
			who = "the person's latest command"
		}
		last.Session, last.Host = "", "" // the status line has said so
		r.remark("%s: %s $ %s", who, statusWords(last), Brief(last.Command, 200))
	}
}
