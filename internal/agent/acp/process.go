package acp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/sanitize"
)

const (
	exitTimeout     = 3 * time.Second
	stderrWaitDelay = time.Second / 4
	stderrTailBytes = 1000
)

// agentProcess is a running agent and the pipes that carry the protocol.
type agentProcess struct {
	command    *exec.Cmd
	stdin      io.WriteCloser
	stdout     io.ReadCloser
	stderr     stderrTail
	exitResult chan error
}

// startProcess starts command, and calls onExit when it exits. The caller must close stdout.
func startProcess(supervisor agent.Supervisor, command *exec.Cmd, onExit func()) (*agentProcess, error) {
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	// With StdoutPipe, Wait would close the pipe before all output was read.
	stdoutReader, stdoutWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdoutWriter.Close()
	process := &agentProcess{command: command, stdin: stdin, stdout: stdoutReader, exitResult: make(chan error, 1)}
	command.Stdout = stdoutWriter
	command.Stderr = &process.stderr
	command.WaitDelay = stderrWaitDelay
	if err := supervisor.StartProcess(command); err != nil {
		return nil, errors.Join(err, stdoutReader.Close())
	}
	go func() {
		process.exitResult <- command.Wait()
		onExit()
	}()
	return process, nil
}

// stop closes stdin and returns the exit status, waiting at most exitTimeout. Gemini CLI
// ignores the end of its input, so sendSIGTERM is required unless it is already exiting.
// A running turn is not cancelled first, because Gemini CLI would drop it from the session.
func (process *agentProcess) stop(sendSIGTERM bool) error {
	logging.DebugOnError(process.stdin.Close(), "close ACP agent stdin")
	if sendSIGTERM {
		logging.DebugOnError(process.command.Process.Signal(syscall.SIGTERM), "signal ACP agent")
	}
	select {
	case err := <-process.exitResult:
		return err
	case <-time.After(exitTimeout):
		return errors.New("it closed its stdout")
	}
}

func (process *agentProcess) wrapExitError(cause error) error {
	return fmt.Errorf("%s exited: %w%s", filepath.Base(process.command.Path), cause, process.stderr.String())
}

// stderrTail is a writer that retains the last stderrTailBytes bytes.
type stderrTail struct {
	mutex sync.Mutex
	data  []byte
}

func (tail *stderrTail) Write(chunk []byte) (int, error) {
	tail.mutex.Lock()
	defer tail.mutex.Unlock()
	tail.data = append(tail.data, chunk...)
	tail.data = tail.data[max(0, len(tail.data)-stderrTailBytes):]
	return len(chunk), nil
}

// String returns the sanitized text after a newline, or "" if there is none.
func (tail *stderrTail) String() string {
	tail.mutex.Lock()
	defer tail.mutex.Unlock()
	return sanitize.Text(strings.TrimRight("\n"+string(tail.data), "\n"))
}
