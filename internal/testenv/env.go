// Package testenv runs real programs for tests and benchmarks in a private HOME with its own tmux server.
package testenv

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"teams/internal/logging"
)

// DefaultTimeout is the timeout for an event that is expected to occur.
const DefaultTimeout = 60 * time.Second

const fakeAPIKey = "fake-key-for-the-loopback-mock-0000"

// T is the subset of testing.TB that Env uses. StandaloneT implements it outside tests.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Env is a private home directory, git project and tmux server. It inherits no
// environment variable. It requires Linux, for /proc.
type Env struct {
	T       T
	Root    string
	Home    string
	Project string
	BinDir  string // the first directory on PATH
	Vars    []string
}

// New creates an Env. At cleanup its processes are killed and its files are deleted.
func New(t T) *Env {
	t.Helper()
	root, err := os.MkdirTemp("/tmp", "env") // socket paths must be short
	if err != nil {
		t.Fatalf("create test environment: %v", err)
	}
	env := &Env{T: t, Root: root, Home: root + "/home", Project: root + "/project", BinDir: root + "/bin"}
	t.Cleanup(env.close)
	tempDir := root + "/t"
	for _, dir := range []string{env.Home + "/.claude", env.Project, env.BinDir, tempDir} {
		env.RequireNoError(os.MkdirAll(dir, 0o700))
	}
	// Only these programs come from the caller's PATH, so that an agent that is
	// installed on the machine is never run.
	for _, name := range []string{"tmux", "git", "node"} {
		path, err := exec.LookPath(name)
		env.RequireNoError(err)
		env.LinkProgram(name, path)
	}
	pathAssignment := "PATH=" + env.BinDir + ":/usr/bin:/bin"
	env.Setenv(pathAssignment, "HOME="+env.Home, "TMPDIR="+tempDir, "TMUX_TMPDIR="+tempDir,
		"TERM=xterm-256color", "LANG=C.UTF-8", "SHELL=/bin/bash")
	env.WriteFile(env.Home+"/.profile", "export "+pathAssignment+"\n")
	env.WriteFile(env.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
	env.WriteFile("README.md", "A scratch project.\n")
	env.MustRun("sh", "-c", "git init -q -b main && git add . && git commit -qm Start")
	return env
}

func (e *Env) close() {
	e.killUntilNoProcesses()
	logging.WarnOnError(os.RemoveAll(e.Root), "delete test environment")
}

// RequireNoError fails the test if err is not nil.
func (e *Env) RequireNoError(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatalf("%v", err)
	}
}

// Setenv sets variables in Vars. Each assignment has the form KEY=value.
func (e *Env) Setenv(assignments ...string) {
	for _, assignment := range assignments {
		key, _, _ := strings.Cut(assignment, "=")
		hasSameKey := func(existing string) bool { return strings.HasPrefix(existing, key+"=") }
		e.Vars = append(slices.DeleteFunc(slices.Clone(e.Vars), hasSameKey), assignment)
	}
}

// WithVars returns a copy of e that shares its files and has additional variables.
func (e *Env) WithVars(assignments ...string) *Env {
	derived := *e
	derived.Setenv(assignments...)
	return &derived
}

// LinkProgram creates or replaces the symlink name in BinDir, with the target programPath.
func (e *Env) LinkProgram(name, programPath string) {
	e.T.Helper()
	linkPath := filepath.Join(e.BinDir, name)
	if err := os.Remove(linkPath); !errors.Is(err, fs.ErrNotExist) {
		e.RequireNoError(err)
	}
	e.RequireNoError(os.Symlink(programPath, linkPath))
}

// ResolvePath returns path if it is absolute, and otherwise joins it to Project.
func (e *Env) ResolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Project, path)
}

// WriteFile writes content to path, and creates its parent directories. A new file is
// executable if content starts with #!.
func (e *Env) WriteFile(path, content string) {
	e.T.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	e.RequireNoError(os.MkdirAll(filepath.Dir(e.ResolvePath(path)), 0o700))
	e.RequireNoError(os.WriteFile(e.ResolvePath(path), []byte(content), mode))
}

// ReadFile returns the content of path, or "" if it cannot be read. Tests poll with it
// for files that do not exist yet, and for /proc entries of processes that can exit.
func (e *Env) ReadFile(path string) string {
	content, err := os.ReadFile(e.ResolvePath(path))
	if !errors.Is(err, fs.ErrNotExist) {
		logging.DebugOnError(err, "read test file")
	}
	return string(content)
}
