package testenv

import (
	"encoding/json/v2"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"uuid"
)

// fakeIt2SocketVar holds the socket of the tmux server that simulates iTerm2.
const fakeIt2SocketVar = "IT2_STANDIN"

// ITerm2APIDisabled is the environment assignment under which the fake it2 fails as
// it2 does when iTerm2's Python API is disabled.
const ITerm2APIDisabled = fakeIt2SocketVar + "="

// It2Variant is one of the two compatible programs named it2.
type It2Variant string

// The variants that the fake it2 imitates.
const (
	PythonIt2  It2Variant = "python"  // it2 0.2.3 from PyPI; the default
	BundledIt2 It2Variant = "bundled" // the it2 of iTerm2 3.7
)

var buildFakeIt2 = sync.OnceValues(func() (string, error) {
	path := filepath.Join(FindSourceRoot(), "bin", "fakeit2")
	cmd := exec.Command("go", "build", "-o", path, "./internal/testenv/fakeit2")
	cmd.Dir = FindSourceRoot()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the fake it2: %w\n%s", err, output)
	}
	return path, nil
})

// ITerm2 is the simulated application that the fake it2 controls.
type ITerm2 struct {
	CallerSessionID string // the session in which the environment's programs appear to run

	env        *Env
	tmuxPath   string
	socketPath string
}

// ITerm2Session is a pane of the simulated application.
type ITerm2Session struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	TabID       string `json:"tab_id"`
	RowCount    int    `json:"rows"`
	ColumnCount int    `json:"cols"`
}

// UseITerm2 simulates a 160x48 iTerm2 window and installs the fake it2. A new session
// runs the SHELL of it2's caller. Call it before ApplyToProcess, since it needs go on PATH.
func (b *Env) UseITerm2() *ITerm2 {
	b.T.Helper()
	fakePath, err := buildFakeIt2()
	b.RequireNoError(err)
	b.LinkProgram("it2", fakePath)
	tmuxPath, err := exec.LookPath("tmux")
	b.RequireNoError(err)
	app := &ITerm2{CallerSessionID: strings.ToUpper(uuid.New().String()), env: b, tmuxPath: tmuxPath, socketPath: b.Root + "/iterm2"}
	b.Setenv("TERM_PROGRAM=iTerm.app", "LC_TERMINAL=iTerm2", "ITERM_SESSION_ID=w0t0p0:"+app.CallerSessionID,
		fakeIt2SocketVar+"="+app.socketPath, "FAKE_IT2_TMUX="+tmuxPath)
	b.MustRun(tmuxPath, "-S", app.socketPath, "-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "48", "/bin/sh", "-i", ";",
		"set-option", "-p", "@id", app.CallerSessionID)
	return app
}

// SelectIt2 sets the variant that the fake it2 imitates in later calls.
func (app *ITerm2) SelectIt2(variant It2Variant) {
	app.env.Setenv("FAKE_IT2_VARIANT=" + string(variant))
}

// Sessions returns all sessions, ordered by tab.
func (app *ITerm2) Sessions() []ITerm2Session {
	app.env.T.Helper()
	var sessions []ITerm2Session
	app.env.RequireNoError(json.Unmarshal([]byte(app.env.MustRun("it2", "session", "list", "--json")), &sessions))
	return sessions
}

// Focused returns the ID of the focused session.
func (app *ITerm2) Focused() string {
	app.env.T.Helper()
	return app.env.MustRun(app.tmuxPath, "-S", app.socketPath, "display-message", "-p", "#{@id}")
}
