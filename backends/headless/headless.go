// Package headless runs a team without a terminal. A pane is a detached process
// whose output is appended to a log file.
package headless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/internal/sanitize"
)

// Limits on the tail of a log that CapturePane returns.
const (
	maxCaptureLines = 50
	maxCaptureBytes = 32 << 10
)

// rollbackGracePeriod is the time that the processes of a failed Open have to terminate their agents.
const rollbackGracePeriod = 2 * time.Second

// Backend implements backends.Backend. Its only state is the log directory, so
// instances in different processes are equivalent.
type Backend struct{ logDirectory string }

var _ backends.Backend = (*Backend)(nil)

// New returns a backend that appends each pane's output to NAME.log in logDirectory.
func New(logDirectory string) *Backend { return &Backend{logDirectory} }

// Open starts each pane in its own process session, so that it outlives the caller
// and the caller's terminal. A pane's ID is its label's name.
func (b *Backend) Open(ctx context.Context, panes []backends.PaneSpec) ([]backends.PaneID, error) {
	if err := os.MkdirAll(b.logDirectory, 0o700); err != nil {
		return nil, fmt.Errorf("create the log directory: %w", err)
	}
	var ids []backends.PaneID
	var processes []*exec.Cmd
	// Reaping is deferred so that no pid is reused while terminateAll may signal it.
	defer func() {
		for index, process := range processes {
			go func() { logging.DebugOnError(process.Wait(), "run headless pane", "pane", ids[index]) }()
		}
	}()
	for _, pane := range panes {
		process, err := b.startProcess(ctx, pane)
		if err != nil {
			terminateAll(processes)
			return nil, fmt.Errorf("start %q: %w", pane.Label.Name, err)
		}
		processes = append(processes, process)
		ids = append(ids, backends.PaneID(pane.Label.Name))
	}
	return ids, nil
}

func (b *Backend) startProcess(ctx context.Context, pane backends.PaneSpec) (*exec.Cmd, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(pane.Argv) == 0 {
		return nil, errors.New("argv is empty")
	}
	logPath, err := b.resolveLogPath(pane.Label.Name)
	if err != nil {
		return nil, err
	}
	logFile, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd := exec.Command(pane.Argv[0], pane.Argv[1:]...)
	cmd.Dir = "/"
	cmd.Stdout, cmd.Stderr = logFile, logFile
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}

// terminateAll terminates processes and their descendants.
func terminateAll(processes []*exec.Cmd) {
	proc.Terminate(func() (pids []int) {
		for _, cmd := range processes {
			pids = append(pids, cmd.Process.Pid)
			pids = append(pids, proc.ListDescendants(cmd.Process.Pid, nil)...)
		}
		return pids
	}, rollbackGracePeriod)
}

func (b *Backend) resolveLogPath(name string) (string, error) {
	if name == "" || strings.Contains(name, "/") {
		return "", errkind.Usage.Errorf("pane name %q is not a valid file name", name)
	}
	return filepath.Join(b.logDirectory, name+".log"), nil
}

// GetSessionRef returns the zero value: the log directory alone locates the panes.
func (*Backend) GetSessionRef() backends.SessionRef { return backends.SessionRef{} }

// SetLabel does nothing, since there is no border or title.
func (*Backend) SetLabel(context.Context, backends.PaneID, backends.Label) error { return nil }

// CapturePane returns the last lines of a pane's log, even after its process has exited.
func (b *Backend) CapturePane(_ context.Context, id backends.PaneID) (string, error) {
	logPath, err := b.resolveLogPath(string(id))
	if err != nil {
		return "", err
	}
	logFile, err := os.Open(logPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errkind.NotFound.Errorf("%q has no output yet: %w", id, err)
	}
	if err != nil {
		return "", err
	}
	defer logFile.Close()
	size, err := logFile.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	tail, err := io.ReadAll(io.NewSectionReader(logFile, max(size-maxCaptureBytes, 0), maxCaptureBytes))
	if err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimSuffix(sanitize.Text(string(tail)), "\n"), "\n")
	return strings.Join(lines[max(len(lines)-maxCaptureLines, 0):], "\n"), nil
}

// Attach always returns an errkind.Unavailable error that names the alternatives.
func (*Backend) Attach(context.Context, backends.PaneID) error {
	return errkind.Unavailable.Errorf("a headless team has no terminal to attach to; use `teams status --watch` or `teams log -f`")
}

// Close does nothing. A headless pane consists of its supervisor, which the launcher
// terminates by pid.
func (*Backend) Close(context.Context, []backends.PaneID) error { return nil }
