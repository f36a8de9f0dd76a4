package jobdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"runnel/internal/disk"
)

// Spare returns a state directory for the jobs that start while h's disk is full, so
// that somebody can make room. It is in memory where the system offers that.
func (h Home) Spare() Home {
	dir := "/dev/shm"
	if runtime.GOOS != "linux" {
		dir = shortTempDir()
	}
	return Home(filepath.Join(dir, fmt.Sprintf("runnel-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(h)))))
}

// PrepareSpare makes a spare directory ready for a job.
func (h Home) PrepareSpare() error {
	if h.Full() {
		return errors.New("its disk is full too")
	}
	return PrivateDir(string(h))
}

// ClaimSweep reports whether no process has swept the directory within a pause, and then counts
// it as swept. A sweep reads every record, which is too much for each time that a job ends.
func (h Home) ClaimSweep(pause time.Duration) bool {
	stamp := filepath.Join(string(h), "swept")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pause {
		return false
	}
	_ = os.WriteFile(stamp, nil, 0o600) // without it, the next sweep only comes sooner
	return true
}

// Exists reports whether the directory is there and this user's alone. Anybody can
// make one where the spare would be.
func (h Home) Exists() bool {
	info, err := os.Lstat(string(h))
	return err == nil && info.IsDir() && checkPrivate(string(h), info) == nil
}

// Full reports whether the disk lacks room for a job's record and a page of output.
func (h Home) Full() bool {
	const least = 64 << 10
	space, err := disk.SpaceAt(string(h))
	if errors.Is(err, fs.ErrNotExist) {
		space, err = disk.SpaceAt(filepath.Dir(string(h)))
	}
	return err == nil && (space.Total > 0 && space.Free < least || space.NoInodes)
}

// CrashLog returns the file to which a keeper that crashes adds its trace.
func (h Home) CrashLog() string { return filepath.Join(string(h), "keeper-crash.log") }

// LastCrash returns when a keeper last crashed, or the zero time.
func (h Home) LastCrash() time.Time {
	if info, err := os.Stat(h.CrashLog()); err == nil && info.Size() > 0 {
		return info.ModTime()
	}
	return time.Time{}
}
