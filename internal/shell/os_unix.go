//go:build unix

package shell

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	homeVariable = "HOME"
	scriptExt    = ""
	maxArgument  = 120_000 // Linux allows 128 KiB
	noShell      = `no shell was found: neither bash nor sh is on PATH or in /bin; name one as "shell" in config.json`
)

// Usual names the shell to assume where none is known.
const Usual = "sh"

// BarePath finds the system's own programs.
const BarePath = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

func canonical(name string) string          { return name }
func spellings(path string, _ Env) []string { return []string{path} }
func executable(path string) bool           { return unix.Access(path, unix.X_OK) == nil }
func defaultShells(Env) []string            { return []string{"bash", "/bin/bash", "sh", "/bin/sh"} }

// Find returns the path of the shell that name stands for.
func Find(name, dir string, env Env) (string, error) { return LookPath(name, dir, env) }

// Describe names the shell at path for one who must write commands for it.
func Describe(path string) string { return filepath.Base(path) }

func lacksExecutionPolicy(string, Env) bool { return false }

func (l Line) otherShell() (Launch, error) { return l.withDashC(), nil }

// Program returns how the program at path is started with argv.
func Program(path string, argv []string, _ string, env Env) (Launch, error) {
	return Launch{Path: path, Argv: argv, Env: env}, nil
}

// withoutPwshModules has nothing to do where there is only one PowerShell.
func withoutPwshModules(env Env) Env { return env }

// onOneDevice reports whether two files exist in the same file system.
func onOneDevice(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}
