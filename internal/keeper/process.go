package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"runnel/internal/advice"
	"runnel/internal/jobdir"
	"runnel/internal/proc"
	"runnel/internal/shell"
	"runnel/internal/wire"
)

const (
	// stragglerGrace lets the likes of a tee behind a process substitution finish,
	// so that they are not reported as survivors and their output is not missed.
	stragglerGrace = 100 * time.Millisecond
	// namedSurvivors is how many survivors a record names.
	namedSurvivors = 5
)

// console is a terminal of Windows. It starts its programs itself, and draws their output with a delay.
type console interface {
	StartProcess(path string, argv []string, attr *os.ProcAttr) (*os.Process, error)
	HangUp()
}

// process runs a job that is a tree of processes, on pipes or on a terminal.
type process struct {
	job     *job
	tree    *proc.Tree
	pumps   []*pump
	console console // nil on pipes, and on Unix
	// beforeEnd, if set, runs once the output is in and before the end is recorded,
	// and afterEnd after that.
	beforeEnd, afterEnd func()
	// judgeExit, if set, knows the outcome better than the first process's exit tells.
	judgeExit func(proc.Exit) jobdir.State
	tag       string // in place of the job's id
	keepTTY   bool   // its terminal outlasts its first process
	cleanups  []func()
	gone      chan struct{} // closed when nothing of the job is left

	mu   sync.Mutex
	sent []string // the signals that Runnel has sent
}

func runOnPipes(j *job, spec *wire.Process) (runner, error) {
	p := &process{job: j}
	if j.keeper.spare.serve(p, spec) {
		p.started()
		go p.supervise()
		return p, nil
	}
	var files [3]*os.File
	defer func() { closeAll(files[:]) }()
	err := func() (err error) {
		if files[0], err = p.stdin(spec.Stdin); err != nil {
			return err
		}
		// One pipe for both streams is what keeps their true order.
		for i, s := range j.streams() {
			var out *os.File
			if out, files[i+1], err = outputPipe(); err != nil {
				return err
			}
			p.addPump(out, s)
		}
		if files[2] == nil {
			files[2] = files[1]
		}
		return p.spawn(spec, files)
	}()
	if err != nil {
		p.release()
		return nil, err
	}
	j.prepareTranscript()
	go p.supervise()
	return p, nil
}

func (p *process) addPump(from *os.File, to *stream) {
	p.pumps = append(p.pumps, &pump{file: from, lock: new(sync.Mutex), sink: func(b []byte) { p.job.write(to, b) }})
}

func closeAll(files []*os.File) {
	for _, f := range slices.Compact(files) {
		if f != nil {
			f.Close()
		}
	}
}

// stdin returns the file from which the job reads data.
func (p *process) stdin(data []byte) (*os.File, error) {
	if len(data) == 0 {
		return noInput()
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.cleanups = append(p.cleanups, func() { w.Close() })
	go func() {
		_, _ = w.Write(data) // a program need not read all of its input
		w.Close()
	}()
	return r, nil
}

func (p *process) spawn(spec *wire.Process, files [3]*os.File) (err error) {
	j := p.job
	path, argv, env := spec.Path, spec.Argv, shell.Env(spec.Env)
	if spec.Script != nil {
		script := filepath.Join(j.keeper.home.Dir(j.ID), shell.ScriptName)
		if err := os.WriteFile(script, spec.Script, 0o600); err != nil {
			return errors.New(describeDiskError(err))
		}
		p.cleanups = append(p.cleanups, func() { os.Remove(script) })
		argv, env = shell.PlaceScript(script, argv, env)
	}
	path, argv = spec.Limits.Wrap(path, argv, spec.Env)
	if spec.Sandbox != nil {
		self, err := proc.Self() // which applies the sandbox
		if err != nil {
			return err
		}
		path, argv = spec.Sandbox.Wrap(self, path, argv)
	}
	tag := cmp.Or(p.tag, j.ID)
	env = j.keeper.mark(env, tag)
	command := proc.Command{
		Path: path, Argv: argv, Env: env, Dir: spec.Dir, Files: files,
		TTY: j.TTY, KeepTTY: p.keepTTY, Tag: tag, Umask: spec.Limits.Umask,
	}
	if p.console != nil {
		command.Via = p.console.StartProcess
	}
	p.tree, err = startOrShortcut(spec.Shortcut, command)
	// A start fails in the same way for a directory that is missing as for a program.
	if err != nil && spec.Dir != "" {
		if info, dirErr := os.Stat(spec.Dir); errors.Is(dirErr, os.ErrNotExist) {
			return advice.With(fmt.Errorf("the directory %s does not exist", spec.Dir), advice.GiveDirectory)
		} else if dirErr == nil && !info.IsDir() {
			return advice.With(fmt.Errorf("%s is not a directory", spec.Dir), advice.GiveDirectory)
		}
	}
	switch {
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%w; pass large data through stdin or a file", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w; give a script a #! line, or run it through command", err)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w; the program, or the interpreter on its #! line, is missing", err)
	case err != nil:
		return err
	}
	p.started()
	return nil
}

// mark adds the variables by which a job's processes are found again.
func (k *keeper) mark(env shell.Env, tag string) shell.Env {
	return env.With(map[string]string{proc.TagVar: tag, proc.OriginVar: k.id})
}

func (p *process) started() {
	p.gone = make(chan struct{})
	p.job.update(func(s *jobdir.State) { s.PID = p.tree.PID() })
}

// startOrShortcut starts c only if there is no shortcut that works.
func startOrShortcut(s *shell.Shortcut, c proc.Command) (*proc.Tree, error) {
	if s != nil {
		if path, env, ok := s.Resolve(c.Path, c.Dir, c.Env); ok {
			direct := c
			direct.Path, direct.Argv, direct.Env = path, s.Words, env
			if tree, err := proc.Start(direct); err == nil {
				return tree, nil
			}
		}
	}
	return proc.Start(c)
}

// supervise sees the job to its end, which is its first process's exit and not
// the closing of its pipes, and then its survivors to theirs.
func (p *process) supervise() {
	var pumping sync.WaitGroup
	for _, out := range p.pumps {
		pumping.Go(out.run)
	}
	exit := p.tree.Exit()
	left := p.tree.Members()
	if len(left) > 0 {
		for limit, early := time.After(stragglerGrace), true; early && len(left) > 0; left = p.tree.Members() {
			early = p.tree.AwaitChange(limit)
		}
	}
	if p.console != nil && len(left) == 0 {
		p.console.HangUp()
		pumping.Wait()
	}
	p.drain()
	outcome := p.outcome(exit)
	outcome.Survivors, outcome.Left = survivors(left)
	if p.beforeEnd != nil {
		p.beforeEnd()
	}
	if len(left) == 0 {
		p.clean() // before the end is recorded, since the keeper may then exit
	}
	p.job.end(outcome)
	if p.afterEnd != nil {
		p.afterEnd()
	}
	if len(left) > 0 {
		go p.watchOutput(&pumping)
		p.outlast(len(left))
	}
	p.release()
	close(p.gone)
}

// watchOutput records it if the output ends while survivors run on.
func (p *process) watchOutput(pumping *sync.WaitGroup) {
	pumping.Wait()
	select {
	case <-p.gone:
	case <-time.After(stragglerGrace): // mostly the output ends because they are exiting
		if len(p.members()) > 0 {
			p.job.endOutput()
		}
	}
}

func (p *process) outcome(exit proc.Exit) jobdir.State {
	if p.judgeExit != nil {
		return p.judgeExit(exit)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case exit.Signal == "":
		return exited(exit.Code)
	case slices.Contains(p.sent, exit.Signal):
		return jobdir.State{Status: jobdir.Stopped}
	}
	return jobdir.State{Status: jobdir.Signaled, Signal: exit.Signal}
}

// outlast keeps the count of survivors true until none is left. Their output
// goes on into the transcript.
func (p *process) outlast(count int) {
	for count > 0 {
		p.tree.AwaitChange(nil)
		left := p.tree.Members()
		if len(left) == count {
			continue
		}
		if count = len(left); count == 0 {
			p.drain()
			p.clean()
		}
		p.job.setSurvivors(left, "")
	}
}

func survivors(left []proc.Info) (count int, named []jobdir.Process) {
	for _, p := range left[:min(len(left), namedSurvivors)] {
		named = append(named, jobdir.Process{PID: p.PID, Name: p.Name})
	}
	return len(left), named
}

func (p *process) drain() {
	for _, out := range p.pumps {
		out.drain()
	}
}

func (p *process) clean() {
	for _, cleanup := range p.cleanups {
		cleanup()
	}
	p.cleanups = nil
}

func (p *process) release() {
	p.clean()
	if p.console != nil {
		p.console.HangUp()
	}
	for _, out := range p.pumps {
		out.file.Close()
	}
	if p.tree != nil {
		p.tree.Release()
	}
}

// members lists the job's processes. Once none is left it looks no more, since
// their ids may go to others.
func (p *process) members() []proc.Info {
	if closed(p.gone) {
		return nil
	}
	return p.tree.Members()
}

func (p *process) halt() error {
	if err := proc.Terminate(p.members, p.gone); err != nil {
		return err
	}
	select {
	case <-p.gone:
		return nil
	case <-time.After(proc.Grace):
		return proc.ErrUnkillable
	}
}

func (p *process) signal(sig syscall.Signal) error {
	p.mu.Lock()
	p.sent = append(p.sent, proc.SignalName(sig))
	p.mu.Unlock()
	proc.Signal(p.members(), sig)
	return nil
}
