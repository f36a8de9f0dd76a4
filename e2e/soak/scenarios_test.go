//go:build linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

// A scenario is a few calls that belong together, and that leave nothing running
// unless they say so.
type scenario struct {
	name   string
	weight int
	play   func(*visit)
	needs  need
}

// Those on other hosts cost a hundred times a command, and are rare for that.
var scenarios = []scenario{
	{"command", 300, command, needsNothing},
	{"odd end", 60, oddEnd, needsNothing},
	{"flood", 30, flood, needsNothing},
	{"background job", 60, backgroundJob, needsNothing},
	{"survivor", 10, survivor, needsNothing},
	{"job left running", 40, leaveRunning, needsNothing},
	{"cancelled run", 30, cancelledRun, needsNothing},
	{"terminal", 40, terminal, needsNothing},
	{"session", 40, session, needsNothing},
	{"pane", 10, pane, needsTmux},
	{"approval", 20, approval, needsNothing},
	{"pipeline", 40, pipeline, needsNothing},
	{"template", 30, template, needsNothing},
	{"workspace", 30, workspace, needsNothing},
	{"snapshot", 10, snapshot, needsNothing},
	{"watch", 20, watch, needsNothing},
	{"files", 60, files, needsNothing},
	{"undo", 30, undo, needsNothing},
	{"project", 40, localProject, needsNothing},
	{"remote", 5, remote, needsSSH},
	{"durable job over SSH", 2, overLink(durableJob), needsSSH},
	{"project over SSH", 2, overLink(farProject), needsSSH},
	{"command in a container", 1, inContainer(farCommand), needsContainer},
	{"durable job in a container", 1, inContainer(durableJob), needsContainer},
	{"project in a container", 1, inContainer(farProject), needsContainer},
	{"predecessor's tool", 20, predecessor, needsNothing},
	{"listing", 60, listing, needsNothing},
	{"insight", 10, insight, needsNothing},
}

func (s *soak) pick(random *rand.Rand) scenario {
	total := 0
	for _, sc := range s.scenarios {
		if sc.name == *favour && random.IntN(2) == 0 {
			return sc
		}
		total += sc.weight
	}
	n := random.IntN(total)
	for i := 0; ; i++ {
		if n -= s.scenarios[i].weight; n < 0 {
			return s.scenarios[i]
		}
	}
}

// forever outlasts any soak, so that one that is not stopped shows as a leak.
const forever = "sleep 86400"

func command(v *visit) {
	code := v.random.IntN(100)
	args := rig.Args{"command": fmt.Sprintf("cat; exit %d", code), "stdin": v.token, "cwd": v.dir(), "separate_stderr": code%5 == 0}
	v.finish("run", args, exit(code), v.token)
}

func oddEnd(v *visit) {
	switch v.random.IntN(3) {
	case 0:
		v.finish("run", rig.Args{"command": "kill -USR1 $$"}, "status=signaled signal=SIGUSR1")
	case 1:
		v.finish("run", rig.Args{"command": forever, "timeout": 0.01}, "status=timeout")
	case 2:
		r := v.try("run", rig.Args{"command": "echo blocked"})
		v.ledger.noteJob(r.Key("job"), denied)
		v.has(r, string(denied))
	}
}

func flood(v *visit) {
	id := v.finish("run", rig.Args{"argv": []string{"seq", "30000"}}, exit(0), "\n30000")
	v.elsewhere()
	v.call("read_output", rig.Args{"job": id, "grep": "^777$"}, "777")
}

func backgroundJob(v *visit) {
	id := v.start("run", rig.Args{"command": "echo " + v.token + "; " + forever, "background": true}, []outcome{stopped}, "status=running")
	defer v.tidy("stop_job", rig.Args{"job": id})
	v.elsewhere()
	v.await(rig.Args{"job": id, "tail": 1}, v.token)
	v.call("stop_job", rig.Args{"job": id}, string(stopped))
}

func survivor(v *visit) {
	id := v.finish("run", rig.Args{"command": "setsid " + forever + " &"}, exit(0), "survivors=1")
	defer v.tidy("stop_job", rig.Args{"job": id})
	v.call("stop_job", rig.Args{"job": id})
}

// leaveRunning keeps some jobs alive across many faults, and stops the oldest.
func leaveRunning(v *visit) {
	id := v.start("run", rig.Args{"command": forever, "background": true, "tty": v.random.IntN(2) == 0}, []outcome{stopped})
	for id != "" {
		select {
		case v.leftRunning <- id:
			return
		default:
		}
		select {
		case oldest := <-v.leftRunning:
			_, _ = v.send(context.Background(), "stop_job", rig.Args{"job": oldest}) // it may have been lost or deleted since
		default:
		}
	}
}

func cancelledRun(v *visit) {
	path := v.Path(v.token)
	defer os.Remove(path)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer cancel()
		_, _ = v.send(ctx, "run", rig.Args{"command": "echo $RUNNEL_JOB > " + v.token + "; " + forever, "wait": 50}) // it is to get no reply
	}()
	var id []byte
	for tick := time.Tick(2 * time.Millisecond); len(id) == 0 && ctx.Err() == nil; <-tick {
		id, _ = os.ReadFile(path) // it is yet to be written
	}
	cancel()
	<-returned
	job := strings.TrimSpace(string(id))
	defer v.tidy("stop_job", rig.Args{"job": job})
	v.await(rig.Args{"job": job}, string(stopped))
}

func terminal(v *visit) {
	code := v.random.IntN(100)
	id := v.start("run", rig.Args{"command": "read -r code; exit $code", "tty": true}, []outcome{exit(code), stopped}, "status=waiting")
	defer v.tidy("stop_job", rig.Args{"job": id})
	v.elsewhere()
	v.call("read_output", rig.Args{"job": id, "screen": true})
	v.call("send_input", rig.Args{"job": id, "text": fmt.Sprint(code), "until": "never"}, string(exit(code)))
}

func session(v *visit) {
	name := rig.Args{"session": v.token}
	defer v.tidy("close_session", name)
	v.start("open_session", rig.Args{"name": v.token, "cwd": v.dir(), "env": rig.Args{"MARK": v.token}}, nil, "status=waiting")
	for range 1 + v.random.IntN(12) {
		v.elsewhere()
		code := v.random.IntN(100)
		v.finish("run", rig.Args{"session": v.token, "command": fmt.Sprintf(`echo "<$MARK>"; (exit %d)`, code)}, exit(code), "<"+v.token+">")
	}
	v.call("propose_command", rig.Args{"session": v.token, "command": "echo withdrawn"})
	v.call("clear_proposed_command", name)
	v.call("propose_command", rig.Args{"session": v.token, "command": "(exit 7)"})
	v.finish("execute_proposed", name, exit(7))
	if r := v.call("list_sessions", nil); !strings.Contains(r.Text, " more; close some") { // as when faults have left many
		v.has(r, v.token)
	}
	v.call("close_session", name)
}

// pane is played by one caller at a time. tmux can crash when anything changes
// while a control client attaches, and that is no fault of Runnel's.
func pane(v *visit) {
	if !v.atTmux.TryLock() {
		return
	}
	defer v.atTmux.Unlock()
	v.excused = func() bool { return v.tmux.Command("-N", "list-sessions").Run() != nil }
	out, err := v.tmux.Command("-N", "new-session", "-d", "-P", "-F", "#{pane_id}", "env PS1='ready$ ' dash").Output()
	if !v.expect(err == nil, "tmux: %v", err) {
		return
	}
	id := strings.TrimSpace(string(out))
	defer v.tmux.Command("kill-pane", "-t", id).Run() //nolint:errcheck // a pane that stays shows as a leak
	id = "tmux:" + id
	v.call("read_output", rig.Args{"session": id, "until": "ready"})
	v.call("propose_command", rig.Args{"session": id, "command": "echo $((6*7))" + v.token})
	v.call("execute_proposed", rig.Args{"session": id, "until": "42" + v.token}, "42"+v.token)
}

func approval(v *visit) {
	decide, end := []string{"approve", "--yes"}, exit(0)
	if v.random.IntN(2) == 0 {
		decide, end = []string{"deny"}, denied
	}
	id := v.start("run", rig.Args{"command": "echo risky"}, []outcome{end, stopped}, "status=pending")
	defer v.tidy("stop_job", rig.Args{"job": id})
	v.person(append(decide, id)...)
	v.has(v.try("read_output", rig.Args{"job": id, "wait": 50}), string(end))
}

func pipeline(v *visit) {
	steps := []rig.Args{{"command": "echo " + v.token}, {"command": "exit 3", "on_fail": "warn"}, {"command": "exit 4"}, {"command": forever}}
	// A step that cannot start, as in a directory that has been deleted, counts as 1.
	v.start("execute_pipeline", rig.Args{"steps": steps, "cwd": v.dir()}, []outcome{exit(4), exit(1), stopped}, string(exit(4)), "skipped=1")
}

func template(v *visit) {
	it := item{"template", v.token}
	v.save(it, "first", "save_template", rig.Args{"name": v.token, "template": "echo first"})
	v.save(it, "second", "save_template", rig.Args{"name": v.token, "template": "echo second {{word}}"})
	v.elsewhere()
	v.finish("run_template", rig.Args{"name": v.token, "variables": rig.Args{"word": "it's"}}, exit(0), "second it's")
	if !v.keeps() {
		v.call("list_templates", nil)
		v.save(it, "", "delete_template", rig.Args{"name": v.token})
	}
}

func workspace(v *visit) {
	it := item{"workspace", v.token}
	v.save(it, "MARK", "save_workspace_profile", rig.Args{"name": v.token, "directory": v.dir(), "environment_vars": rig.Args{"MARK": "<" + v.token + ">"}})
	v.elsewhere()
	v.finish("run", rig.Args{"command": "printenv MARK", "workspace": v.token}, exit(0), "<"+v.token+">")
	if !v.keeps() {
		v.call("load_workspace_profile", rig.Args{"name": ""}) // loading one would move the other caller's commands
		v.call("list_workspace_profiles", nil)
		v.save(it, "", "delete_workspace_profile", rig.Args{"name": v.token})
	}
}

func snapshot(v *visit) {
	v.save(item{"snapshot", v.token}, "PATH", "capture_environment", rig.Args{"name": v.token})
	v.elsewhere()
	v.call("diff_environment", rig.Args{"from": v.token, "to": v.token}, "changed=0")
}

func watch(v *visit) {
	dir := v.dir()
	id := v.call("add_file_watch", rig.Args{"path": dir, "command": "cat changed", "debounce_seconds": 0.01}).Key("watch")
	defer v.tidy("remove_file_watch", rig.Args{"watcher_id": id})
	v.call("write_file", rig.Args{"path": filepath.Join(dir, "changed"), "content": "<" + v.token + ">"})
	v.await(rig.Args{"job": id, "until": "<" + v.token + ">"}, "matched=true")
	v.call("list_file_watches", nil, id)
	v.call("remove_file_watch", rig.Args{"watcher_id": id})
}

func files(v *visit) {
	path := filepath.Join(v.disk.dir, "files", v.token, "notes")
	it, body := item{file, path}, strings.Repeat("a line\n", v.random.IntN(1000))
	v.save(it, "old\n"+body+"end", "write_file", rig.Args{"path": path, "content": "old\n" + body + "end"})
	v.save(it, "new\n"+body+"end", "edit_file", rig.Args{"path": path, "old": "old", "new": "new"})
	v.elsewhere()
	v.call("read_file", rig.Args{"path": path, "limit": 1}, "new")
	v.call("list_directory", rig.Args{"path": filepath.Dir(path)}, "notes")
}

func undo(v *visit) {
	dir := v.dir()
	// It fails if a fault has just deleted the directory or filled its disk.
	id := v.start("run", rig.Args{"command": "echo " + v.token + " > made", "cwd": dir}, []outcome{exit(0), exit(1), stopped}, string(exit(0)), "changed=1")
	v.elsewhere()
	v.call("read_output", rig.Args{"job": id, "changes": true}, "+"+v.token)
	v.call("undo_changes", rig.Args{"job": id}, "exit=0", "D made")
}

func remote(v *visit) {
	it := item{"SSH profile", v.token}
	v.save(it, testkit.SSHDAlias, "save_ssh_profile", rig.Args{"name": v.token, "host": testkit.SSHDAlias})
	v.start("run", rig.Args{"command": "exit 9", "host": v.token}, []outcome{exit(9), stopped, unreachable}, string(exit(9)))
	v.start("run", rig.Args{"command": "true", "hosts": []string{v.token, testkit.SSHDAlias}}, []outcome{exit(0), exit(1), stopped}, "ok=2")
	if !v.keeps() {
		v.call("list_ssh_profiles", nil)
		v.save(it, "", "delete_ssh_profile", rig.Args{"name": v.token})
	}
}

func predecessor(v *visit) {
	v.call("run_process", rig.Args{"command_line": "echo " + v.token}, v.token)
	v.call("run_command", rig.Args{"command": "echo " + v.token}, v.token)
}

func listing(v *visit) {
	id := v.finish("run", rig.Args{"command": "echo " + v.token}, exit(0))
	v.elsewhere()
	v.call("list_recent_commands", rig.Args{"search": v.token, "since": "5m", "limit": 1}, id)
	v.call("list_jobs", nil)
}

func insight(v *visit) {
	v.call("preview_command", rig.Args{"command": "echo risky"}, "verdict=ask")
	v.call("suggest_command", rig.Args{"query": "echo"})
	v.call("get_environment_context", nil)
	if v.random.Int64N(v.calls.Load()+1) < 10_000 { // it reads the whole database, so a long soak calls it ever less often
		v.call("self_check", nil, "ok database")
	}
	v.call("set_notification_preference", rig.Args{"minimum_duration": 3600 + v.random.IntN(100)})
	// There is no display.
	v.has(v.try("copy_to_clipboard", rig.Args{"text": v.token}), "clipboard")
	v.has(v.try("read_from_clipboard", nil), "clipboard")
}
