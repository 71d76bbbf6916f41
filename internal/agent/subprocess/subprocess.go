// Package subprocess manages the processes of an agent that runs as a server
// with a separate TUI client: Codex and OpenCode.
package subprocess

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/internal/sanitize"
)

const (
	terminateGracePeriod = time.Second
	// serverExitTimeout is how long Wait checks whether a server exit caused another failure.
	serverExitTimeout = 100 * time.Millisecond
	stderrTailBytes   = 600
)

// Process is a started server or TUI.
type Process struct {
	// Exited is closed when the process has exited.
	Exited <-chan struct{}

	command    *exec.Cmd
	waitErr    error
	stderrPath string // empty for a TUI
}

// StartServer starts the server, which is the member's main process if config.Headless is set.
func StartServer(config agent.RunConfig, supervisor agent.Supervisor, command *exec.Cmd) (*Process, error) {
	stderr, err := os.OpenFile(filepath.Join(config.RuntimeDir, "server.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	command.Stderr = stderr
	if config.Headless {
		return startProcess(command, stderr.Name(), supervisor.StartProcess)
	}
	return startProcess(command, stderr.Name(), supervisor.StartBackgroundProcess)
}

// StartTUI starts the TUI on the pane's terminal.
func StartTUI(supervisor agent.Supervisor, command *exec.Cmd) (*Process, error) {
	return startProcess(command, "", supervisor.StartProcess)
}

func startProcess(command *exec.Cmd, stderrPath string, start func(*exec.Cmd) error) (*Process, error) {
	if err := start(command); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	process := &Process{Exited: exited, command: command, stderrPath: stderrPath}
	go func() {
		process.waitErr = command.Wait()
		close(exited)
	}()
	return process, nil
}

// Stop terminates the process and its descendants, because the program on the PATH
// can be a wrapper script. It takes no context: it is the cleanup after a cancellation.
func (process *Process) Stop() {
	proc.Terminate(process.listPIDs, terminateGracePeriod)
}

func (process *Process) listPIDs() []int {
	select {
	case <-process.Exited:
		return nil
	default:
		pid := process.command.Process.Pid
		return append(proc.ListDescendants(pid, nil), pid)
	}
}

// ExitError describes the exit status of an exited process, with a server's stderr tail.
func (process *Process) ExitError() error {
	exitErr := fmt.Errorf("%s exited (%s)", filepath.Base(process.command.Path), process.command.ProcessState)
	if tail := process.readStderrTail(); tail != "" {
		return fmt.Errorf("%w: %s", exitErr, tail)
	}
	return exitErr
}

func (process *Process) readStderrTail() string {
	if process.stderrPath == "" {
		return ""
	}
	data, err := os.ReadFile(process.stderrPath)
	logging.WarnOnError(err, "read agent server stderr")
	text := ansi.Strip(string(data))
	return sanitize.Line(text[max(0, len(text)-stderrTailBytes):], stderrTailBytes)
}

// FatalErrors carries the first error that makes a server unusable to Wait.
type FatalErrors chan error

// NewFatalErrors returns an empty FatalErrors.
func NewFatalErrors() FatalErrors { return make(FatalErrors, 1) }

// Report records err without blocking. It ignores nil, and only logs an error after the first.
func (fatalErrors FatalErrors) Report(err error) {
	if err == nil {
		return
	}
	select {
	case fatalErrors <- err:
	default:
		logging.DebugOnError(err, "use agent server after a fatal error")
	}
}

// Wait blocks until the run ends. It returns nil if ctx is cancelled or the user
// quits tui, which is nil for a headless member.
func Wait(ctx context.Context, server, tui *Process, fatalErrors FatalErrors) error {
	var tuiExited <-chan struct{}
	if tui != nil {
		tuiExited = tui.Exited
	}
	var err error
	select {
	case <-ctx.Done():
		return nil
	case <-server.Exited:
		return server.ExitError()
	case err = <-fatalErrors:
	case <-tuiExited:
		if tui.waitErr == nil {
			return nil
		}
		err = tui.ExitError()
	}
	// A server exit causes both other failures, but is detected after them.
	select {
	case <-server.Exited:
		return server.ExitError()
	case <-time.After(serverExitTimeout):
		return err
	}
}

// WrapVersionError returns the result of a run that ended with runErr: nil if ctx is
// cancelled, and the upgrade instructions if program is too old. Checking only after a
// failure keeps the version command out of a successful start.
func WrapVersionError(ctx context.Context, program agent.Program, config agent.RunConfig, runErr error) error {
	if runErr == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		logging.DebugOnError(runErr, "run cancelled agent")
		return nil
	default:
	}
	version, versionErr := program.GetVersion(ctx, config.Member)
	if versionErr != nil && version != "" {
		return versionErr
	}
	logging.DebugOnError(versionErr, "get agent version")
	return runErr
}
