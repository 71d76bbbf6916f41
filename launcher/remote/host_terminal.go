package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// drainTimeout bounds the wait for the end of the output, which a process that escaped its member may keep open.
const drainTimeout = 2 * time.Second

// hostTerminal is the other end of this process's stdin, stdout and stderr, which the runner passes to the member.
type hostTerminal struct {
	file  *os.File // the master of a pty, or the reader of a pipe in headless mode
	isPTY bool
}

// detachStdio returns the original stdin and stdout, and replaces the standard streams with /dev/null.
func detachStdio() (io.ReadWriteCloser, error) {
	var files [2]*os.File
	for descriptor := range files {
		duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, syscall.Stderr+1)
		if err != nil {
			return nil, fmt.Errorf("duplicate descriptor %d: %w", descriptor, err)
		}
		if err := unix.SetNonblock(duplicate, true); err != nil { // so that Close interrupts a read
			return nil, err
		}
		files[descriptor] = os.NewFile(uintptr(duplicate), "transport")
	}
	return filePair{reader: files[0], writer: files[1]}, redirectToNull()
}

type filePair struct{ reader, writer *os.File }

func (p filePair) Read(buffer []byte) (int, error) { return p.reader.Read(buffer) }
func (p filePair) Write(data []byte) (int, error)  { return p.writer.Write(data) }
func (p filePair) Close() error                    { return errors.Join(p.reader.Close(), p.writer.Close()) }

func redirectToNull() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return redirectStreams(null, syscall.Stdin, syscall.Stdout, syscall.Stderr)
}

// redirectStreams moves file to descriptors.
func redirectStreams(file *os.File, descriptors ...int) (err error) {
	for _, descriptor := range descriptors {
		err = errors.Join(err, unix.Dup2(int(file.Fd()), descriptor))
	}
	return errors.Join(err, file.Close())
}

// openHostTerminal gives this process a new controlling terminal of size, or a pipe for its output if size is nil.
func openHostTerminal(size *terminalSize) (*hostTerminal, error) {
	if size == nil {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		return &hostTerminal{file: reader}, redirectStreams(writer, syscall.Stdout, syscall.Stderr)
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	_, err = unix.Setsid()
	logging.DebugOnError(err, "create session") // sshd and the container runtimes have already done that
	if err := unix.IoctlSetInt(int(slave.Fd()), unix.TIOCSCTTY, 0); err != nil {
		return nil, fmt.Errorf("set the controlling terminal: %w", err)
	}
	terminal := &hostTerminal{file: master, isPTY: true}
	return terminal, errors.Join(terminal.resize(*size), redirectStreams(slave, syscall.Stdin, syscall.Stdout, syscall.Stderr))
}

func (t *hostTerminal) resize(size terminalSize) error {
	return pty.Setsize(t.file, &pty.Winsize{Cols: size.Columns, Rows: size.Rows})
}

// relay returns once no process has the terminal open, or drainTimeout after memberExited is closed.
func (t *hostTerminal) relay(ctx context.Context, stream net.Conn, memberExited <-chan struct{}) {
	if t.isPTY {
		go copyUntilClosed(t.file, stream)
	}
	drained := make(chan struct{})
	go func() {
		copyUntilClosed(stream, t.file)
		close(drained)
		copyUntilClosed(io.Discard, t.file) // a full terminal would block the member's exit
	}()
	select {
	case <-memberExited:
	case <-ctx.Done():
		return
	}
	select {
	case <-drained:
	case <-time.After(drainTimeout):
	}
}

func copyUntilClosed(output io.Writer, input io.Reader) {
	_, err := io.Copy(output, input)
	logging.DebugOnError(err, "copy stream")
}
