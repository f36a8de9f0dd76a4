package shell

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	homeVariable = "USERPROFILE"
	scriptExt    = ".cmd"
	maxArgument  = 16_000 // of 32,767 for a whole line or variable, leaving room for escapes
	noShell      = `PowerShell was not found: neither pwsh nor powershell is on PATH or in its usual place. ` +
		`Install it with "winget install Microsoft.PowerShell", or set "shell" in config.json to its path, to "cmd" or to "bash"`
)

// Usual names the shell to assume where none is known.
const Usual = "pwsh"

// DefaultPathExt stands in for a PATHEXT that is not set.
const DefaultPathExt = ".COM;.EXE;.BAT;.CMD"

func canonical(name string) string { return strings.ToUpper(name) }
func executable(string) bool       { return true }

// spellings lists the files that path can stand for.
func spellings(path string, env Env) []string {
	var paths []string
	for _, ext := range filepath.SplitList(cmp.Or(env.Get("PATHEXT"), DefaultPathExt)) {
		if strings.EqualFold(filepath.Ext(path), ext) {
			return []string{path}
		}
		paths = append(paths, path+strings.ToLower(ext))
	}
	return paths
}

// withoutPwshModules removes what PowerShell 7 has added to PSModulePath, if that started the client. It adds
// those directories again, whereas Windows PowerShell would load its modules from them and lack Get-FileHash and others.
func withoutPwshModules(env Env) Env {
	const name = "PSModulePath"
	dirs := filepath.SplitList(env.Get(name))
	kept := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		parent := filepath.Dir(filepath.Clean(dir))
		_, err := os.Stat(filepath.Join(parent, "pwsh.dll"))
		return err == nil || strings.EqualFold(filepath.Base(parent), "PowerShell") && strings.EqualFold(filepath.Base(dir), "Modules")
	})
	if len(kept) == len(dirs) {
		return env
	}
	return env.With(map[string]string{name: strings.Join(kept, ";")})
}

// withUTF8 covers Python, which writes to a pipe in the ANSI code page. The shells are told in [Line.Launch].
func withUTF8(env Env) Env {
	return env.WithMissing(map[string]string{"PYTHONIOENCODING": "utf-8"})
}

// onOneDevice is for shortcuts, of which Windows has none.
func onOneDevice(_, _ string) bool { return false }
