package shell

import (
	"bytes"
	"context"
	"hash/maphash"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxShortcut keeps a long line, which costs more than bash does, from being sent twice.
	maxShortcut = 4 << 10
	// maxTrials bounds the environments that are remembered.
	maxTrials  = 64
	envProgram = "/usr/bin/env"
)

// A Shortcut starts a program as bash would, without bash.
type Shortcut struct {
	Words []string `json:"words"`
	// Level is the SHLVL that this bash passes on.
	Level string `json:"level"`
}

// Shortcuts finds the lines that need no bash. What bash does to an environment depends on
// its version, the locale and dozens of special variables, so the real one is tried on each.
// The zero value is ready for use.
type Shortcuts struct {
	mu     sync.Mutex
	seed   maphash.Seed
	levels map[uint64]string // empty until a trial has passed
}

// Find returns the shortcut for a line, if one is known to be safe. It may start a trial
// in the background, so the line's environment must be the person's own.
func (s *Shortcuts) Find(l Line) *Shortcut {
	if runtime.GOOS == "windows" || ProgramName(l.Shell) != "bash" || len(l.Text) > maxShortcut {
		return nil
	}
	words := programWords(l.Text)
	if words == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.levels == nil || len(s.levels) > maxTrials {
		s.seed, s.levels = maphash.MakeSeed(), map[uint64]string{}
	}
	levels, key := s.levels, s.key(l)
	level, tried := levels[key]
	if !tried {
		levels[key] = ""
		go func() {
			level := tryBash(l.Shell, l.Env)
			s.mu.Lock()
			defer s.mu.Unlock()
			levels[key] = level
		}()
	}
	if level == "" {
		return nil
	}
	return &Shortcut{Words: words, Level: level}
}

func (s *Shortcuts) key(l Line) uint64 {
	var h maphash.Hash
	h.SetSeed(s.seed)
	h.WriteString(l.Shell)
	for _, entry := range l.Env {
		if !strings.HasPrefix(entry, "PWD=") {
			h.WriteByte(0)
			h.WriteString(entry)
		}
	}
	return h.Sum64()
}

// tryBash returns the SHLVL that bash passes on, if in env it says nothing and otherwise
// does just what a Shortcut does.
func tryBash(bash string, env Env) (level string) {
	// These make bash run code or look programs up in another way, which no trial would show.
	if slices.ContainsFunc(env, func(entry string) bool {
		name, value := split(entry)
		return strings.HasPrefix(name, "BASH") || strings.HasPrefix(value, "() {") ||
			slices.Contains([]string{"SHELLOPTS", "POSIXLY_CORRECT", "EXECIGNORE", "SECONDS"}, name)
	}) || isScript(bash) {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	argv, _ := Argv(bash, envProgram+" -0")
	cmd := exec.CommandContext(ctx, bash, argv[1:]...)
	env = env.With(map[string]string{"PWD": "/"})
	cmd.Env, cmd.Dir = env, "/"
	printed, err := cmd.CombinedOutput()
	passed := Env(strings.Split(strings.TrimSuffix(string(printed), "\x00"), "\x00"))
	s := Shortcut{Words: []string{envProgram}, Level: passed.Get("SHLVL")}
	_, expected, ok := s.Resolve(envProgram, "/", env)
	if err != nil || !ok || !slices.Equal(slices.Sorted(slices.Values(passed)), slices.Sorted(slices.Values(expected))) {
		return ""
	}
	return s.Level
}

// isScript reports whether a shell may be a wrapper, which would do more than its name says.
func isScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	start := make([]byte, 2)
	_, err = f.Read(start)
	return err != nil || bytes.Equal(start, []byte("#!"))
}

// Resolve returns what bash would pass to exec in dir at this moment, unless that is in doubt.
// If the start fails, bash has to be run after all: for its message, or for a script without #!.
func (s *Shortcut) Resolve(bash, dir string, env Env) (path string, passed Env, ok bool) {
	if len(s.Words) == 0 || env.Get("PWD") != dir || filepath.Clean(dir) != dir {
		return "", nil, false
	}
	if old, set := env.Lookup("OLDPWD"); set {
		if info, err := os.Stat(old); err != nil || !info.IsDir() || !filepath.IsAbs(old) {
			return "", nil, false
		}
	}
	if path = s.Words[0]; !strings.Contains(path, "/") {
		if path = firstOnPath(path, env); path == "" {
			return "", nil, false
		}
	}
	// All jobs of a keeper stand still until a start has reached its program, which on a
	// network mount may be never. Through bash, only this job waits.
	file := path
	if !filepath.IsAbs(file) {
		file = dir + "/" + file
	}
	if !onOneDevice(file, bash) {
		return "", nil, false
	}
	return path, env.With(map[string]string{"_": path, "SHLVL": s.Level}), true
}

// firstOnPath returns the first file of that name, whether or not it can be run. It gives up
// at a directory that bash would expand or spell in its own way.
func firstOnPath(name string, env Env) string {
	for dir := range strings.SplitSeq(env.Get("PATH"), ":") {
		if !filepath.IsAbs(dir) {
			return ""
		}
		path := strings.TrimSuffix(dir, "/") + "/" + name
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
