package workflows

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"runnel/internal/disk"
	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

// opened returns a function that waits until a process has opened a file.
func opened(t *testing.T, path string) (wait func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	equal(t, err, nil)
	events := os.NewFile(uintptr(fd), "inotify")
	t.Cleanup(func() { events.Close() })
	_, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	equal(t, err, nil)
	return func() {
		_, err := events.Read(make([]byte, 4096))
		equal(t, err, nil)
	}
}

func TestAWriteWhoseKeeperDiesSaysWhatBecameOfTheFile(t *testing.T) {
	w, c := start(t, "")
	awaitRehearsal := opened(t, w.Write("f", "old\n"))
	keeper := c.Run("echo $PPID").OK().Body()
	pid, err := strconv.Atoi(keeper)
	equal(t, err, nil)

	// The write is held up first before its job starts, and then within that job.
	equal(t, syscall.Kill(pid, syscall.SIGSTOP), nil)
	replied := make(chan rig.Reply, 1)
	go func() {
		r, _ := c.Try(t.Context(), "write_file", rig.Args{"path": "f", "content": "new\n"}) // no reply fails below
		replied <- r
	}()
	awaitRehearsal()
	lock := filepath.Join(w.State, "files.lock")
	release, err := disk.Lock(t.Context(), lock, testkit.Patience)
	equal(t, err, nil)
	awaitWriter := opened(t, lock)
	equal(t, syscall.Kill(pid, syscall.SIGCONT), nil)
	awaitWriter()
	id := regexp.MustCompile(`job=(\w+)`).FindStringSubmatch(c.Call("list_jobs", nil).Text)[1]
	rig.Kill(t, keeper)
	c.Call("read_output", rig.Args{"job": id}).Fails("status=lost", "in part or not at all").Lacks("processes")
	release()

	(<-replied).OK().Has("job=" + id + " changed=1")
	equal(t, w.Read("f"), "new\n")
	c.Call("undo_changes", rig.Args{"job": id}).OK()
	equal(t, w.Read("f"), "old\n")
}

func TestAChangeThatIsLostIsAnError(t *testing.T) {
	w, c := start(t, `{"changes": {"maxFileBytes": 1}}`)
	w.Write("f", "too large to be saved\n")
	w.Write("g", "other\n")
	id := c.Call("write_file", rig.Args{"path": "f", "from": "g"}).Is("status=pending").Job()
	rig.Kill(t, w.KeeperPID(id))
	c.Call("read_output", rig.Args{"job": id}).Fails("status=lost", "before any start")
	equal(t, w.Read("f"), "too large to be saved\n")
}
