package runtime

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"teams/internal/logging"
	"teams/internal/proc"
)

// exitTimeout is how long the client program may take to exit after its stdin is closed.
const exitTimeout = time.Second

// Transport is the stdin and stdout of a client program, such as ssh.
type Transport struct {
	io.Reader
	io.Writer
	// Platform is the host's OS-ARCH.
	Platform string

	lines         *bufio.Reader
	stdin, stdout *os.File
	stderr        tailBuffer
	kill          context.CancelFunc
	exited        chan struct{}
}

func startTransport(ctx context.Context, argv []string) (*Transport, error) {
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdin.Close()
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childStdout.Close()
	processCtx, kill := context.WithCancel(context.WithoutCancel(ctx))
	lines := bufio.NewReader(stdout)
	transport := &Transport{Reader: lines, Writer: stdin, lines: lines, stdin: stdin, stdout: stdout, kill: kill, exited: make(chan struct{})}
	command := newCommand(processCtx, argv)
	command.Stdin = childStdin
	command.Stdout = childStdout
	command.Stderr = &transport.stderr
	proc.SetParentDeathSignal(command)
	if err := command.Start(); err != nil {
		kill()
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	go func() {
		logging.DebugOnError(command.Wait(), "run transport", "program", argv[0])
		close(transport.exited)
	}()
	return transport, nil
}

// Close closes the program's stdin, and waits for it to exit. It kills a program that does not.
func (t *Transport) Close() error {
	stdinErr := t.stdin.Close()
	killTimer := time.AfterFunc(exitTimeout, t.kill)
	<-t.exited
	killTimer.Stop()
	t.kill()
	return errors.Join(stdinErr, t.stdout.Close())
}

// ReadErrorText returns the end of what the program has written to stderr.
func (t *Transport) ReadErrorText() string { return t.stderr.String() }

func (t *Transport) setDeadline(deadline time.Time) {
	logging.DebugOnError(errors.Join(t.stdin.SetDeadline(deadline), t.stdout.SetDeadline(deadline)), "set transport deadline")
}
