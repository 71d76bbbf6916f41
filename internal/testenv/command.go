package testenv

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Result is the output and exit code of a program.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Command returns a command that runs in Project with the environment Vars. A program
// in BinDir takes precedence.
func (e *Env) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	linkPath := filepath.Join(e.BinDir, name)
	if _, err := os.Stat(linkPath); err == nil {
		name = linkPath
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = e.Project
	cmd.Env = e.Vars
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // detached from the caller's terminal
	return cmd
}

// Run runs a program and waits for it to exit. It fails the test if the program
// cannot start or times out.
func (e *Env) Run(name string, args ...string) Result {
	e.T.Helper()
	return e.RunWithStdin("", name, args...)
}

// RunWithStdin is Run with stdin as the program's standard input.
func (e *Env) RunWithStdin(stdin, name string, args ...string) Result {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*DefaultTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := e.Command(ctx, name, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		e.T.Fatalf("%s %.200q: %v\n%s%s", name, args, err, &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// MustRun is Run for a program that must exit with code 0. It returns the trimmed stdout.
func (e *Env) MustRun(name string, args ...string) string {
	e.T.Helper()
	result := e.Run(name, args...)
	if result.ExitCode != 0 {
		e.T.Fatalf("%s %.200q: exit code %d\n%s%s", name, args, result.ExitCode, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}
