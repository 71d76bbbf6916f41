package remote

import (
	"context"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"teams/internal/logging"
)

// localTerminal connects this process's pane, or its log in headless mode, to a remote member.
type localTerminal struct {
	isHeadless bool
	// One goroutine reads stdin for every session, because a read cannot be cancelled.
	startInput sync.Once
	stream     atomic.Pointer[net.Conn]
}

// readSize returns nil if there is no terminal.
func (t *localTerminal) readSize() *terminalSize {
	if t.isHeadless {
		return nil
	}
	columns, rows, err := term.GetSize(syscall.Stdin)
	logging.DebugOnError(err, "read terminal size")
	return &terminalSize{Columns: uint16(columns), Rows: uint16(rows)}
}

// relay returns when the host has sent all of the member's output.
func (t *localTerminal) relay(ctx context.Context, session *link) error {
	stream, err := session.OpenStream(terminalStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	if !t.isHeadless {
		state, err := term.MakeRaw(syscall.Stdin)
		if err != nil {
			return err
		}
		defer func() { logging.DebugOnError(term.Restore(syscall.Stdin, state), "restore terminal") }()
		t.stream.Store(&stream)
		t.startInput.Do(func() { go t.forwardInput() })
		resizeCtx, stopResizing := context.WithCancel(ctx)
		defer stopResizing()
		go t.forwardResizes(resizeCtx, session)
	}
	if _, err := io.Copy(os.Stdout, stream); err != nil { // the pane was closed, which must not block the member's exit
		logging.DebugOnError(err, "write member output")
		_, err = io.Copy(io.Discard, stream)
		return err
	}
	return nil
}

func (t *localTerminal) forwardInput() {
	buffer := make([]byte, 4<<10)
	for {
		count, err := os.Stdin.Read(buffer)
		if err != nil {
			logging.DebugOnError(err, "read terminal input")
			return
		}
		_, err = (*t.stream.Load()).Write(buffer[:count])
		logging.DebugOnError(err, "forward terminal input")
	}
}

func (t *localTerminal) forwardResizes(ctx context.Context, session *link) {
	resizes := make(chan os.Signal, 1)
	signal.Notify(resizes, syscall.SIGWINCH)
	defer signal.Stop(resizes)
	for { // the pane may have been resized since Prepare
		logging.DebugOnError(session.Invoke(ctx, "Resize", t.readSize()), "resize remote terminal")
		select {
		case <-resizes:
		case <-ctx.Done():
			return
		}
	}
}
