// Package hookexec runs a user's hook or check as Claude Code runs a command hook,
// with a timeout and bounded output. The caller decides which results block.
package hookexec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"teams/internal/logging"
	"teams/internal/proc"
	"teams/internal/sanitize"
)

// DefaultTimeout is Claude Code's timeout for a command hook.
const DefaultTimeout = 10 * time.Minute

// outputDrainTimeout is how long the output pipes stay open for children that outlive the command.
const outputDrainTimeout = 500 * time.Millisecond

// The exit codes by which a POSIX shell reports that it could not execute a program.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
	exitSignalBase    = 128 // plus the number of the signal that killed the program
	maxSignal         = 64
)

// Command is a hook or a check.
type Command struct {
	// Line is passed to sh -c. If Args is not nil, Line is a program name and no shell
	// runs; ${CLAUDE_PROJECT_DIR} in either is then replaced by its value in Env.
	Line    string
	Args    []string
	Dir     string
	Env     []string // the complete environment; nil means the caller's
	Stdin   []byte
	Timeout time.Duration // 0 means DefaultTimeout
}

// Result is the exit status and output of a Command.
type Result struct {
	ExitCode int // -1 if the command did not start or was killed
	// Stdout and Stderr are each valid UTF-8 of at most MaxOutput bytes.
	Stdout, Stderr string
	// Err is set if the command did not choose its exit code: it could not be executed,
	// timed out, was cancelled or was killed. Any other non-zero exit leaves Err nil.
	Err error
}

// Run runs command in a new session, with no controlling terminal, and waits for it to exit.
// On a timeout or cancellation it kills the command's process tree. After a normal exit,
// background children continue to run.
func Run(ctx context.Context, command Command) Result {
	name := sanitize.Line(command.Line, 80)
	timeout := cmp.Or(command.Timeout, DefaultTimeout)
	timeoutErr := fmt.Errorf("timed out after %s; reduce its run time or increase its timeout", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutErr)
	defer cancel()

	var stdout, stderr outputBuffer
	process, err := command.startProcess(ctx, &stdout, &stderr)
	if err != nil {
		return Result{ExitCode: -1, Err: fmt.Errorf("`%s` could not start: %w", name, err)}
	}
	waitErr := process.Wait()

	result := Result{ExitCode: process.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	usesShell := command.Args == nil
	switch {
	case result.ExitCode < 0 && ctx.Err() != nil:
		result.Err = fmt.Errorf("`%s` was terminated: %w", name, context.Cause(ctx))
	case result.ExitCode < 0:
		result.Err = fmt.Errorf("`%s` exited abnormally: %w", name, waitErr)
	case usesShell && result.ExitCode > exitSignalBase && result.ExitCode <= exitSignalBase+maxSignal:
		result.Err = fmt.Errorf("`%s` was killed by signal %d", name, result.ExitCode-exitSignalBase)
	case usesShell && result.ExitCode == exitNotFound:
		result.Err = fmt.Errorf("`%s` runs a program that was not found; check its path, and that a script has no CRLF line endings", name)
	case usesShell && result.ExitCode == exitNotExecutable:
		result.Err = fmt.Errorf("`%s` runs a file that is not executable; run chmod +x on it", name)
	}
	return result
}

func (c Command) startProcess(ctx context.Context, stdout, stderr *outputBuffer) (*exec.Cmd, error) {
	// os/exec would report a missing directory as a missing program.
	if _, err := os.Stat(cmp.Or(c.Dir, ".")); err != nil {
		return nil, fmt.Errorf("working directory: %w", err)
	}
	argv := c.buildArgv()
	program, err := c.findProgram(argv[0])
	if err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, program, argv[1:]...)
	process.Dir = c.Dir
	process.Env = c.Env
	process.Stdin = bytes.NewReader(c.Stdin)
	process.Stdout = stdout
	process.Stderr = stderr
	process.WaitDelay = outputDrainTimeout
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	proc.SetParentDeathSignal(process)
	process.Cancel = func() error { return killProcessTree(process.Process.Pid) }
	return process, process.Start()
}

func (c Command) buildArgv() []string {
	if c.Args == nil {
		return []string{"/bin/sh", "-c", c.Line}
	}
	argv := append([]string{c.Line}, c.Args...)
	for index, argument := range argv {
		argv[index] = strings.ReplaceAll(argument, "${CLAUDE_PROJECT_DIR}", c.getEnv("CLAUDE_PROJECT_DIR"))
	}
	return argv
}

// killProcessTree kills the process group of leaderPID and the descendants that have left it.
// The group is stopped first, so that it cannot fork while the descendants are killed.
func killProcessTree(leaderPID int) error {
	logging.DebugOnError(syscall.Kill(-leaderPID, syscall.SIGSTOP), "stop hook process group", "pgid", leaderPID)
	for _, pid := range proc.ListDescendants(leaderPID, nil) {
		logging.DebugOnError(syscall.Kill(pid, syscall.SIGKILL), "kill hook descendant", "target_pid", pid)
	}
	return syscall.Kill(-leaderPID, syscall.SIGKILL)
}

// findProgram searches the PATH of c.Env; os/exec would search the caller's.
func (c Command) findProgram(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, dir := range filepath.SplitList(c.getEnv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue // as in os/exec, the working directory must not shadow a program
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", errors.New("the program was not found on PATH; specify its path, or install it")
}

func (c Command) getEnv(key string) string {
	if c.Env == nil {
		return os.Getenv(key)
	}
	for _, assignment := range slices.Backward(c.Env) {
		if value, found := strings.CutPrefix(assignment, key+"="); found {
			return value
		}
	}
	return ""
}
