package inprocess

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/logging"
)

// exitTimeout is how long Open waits for an exiting pane of the same name.
const exitTimeout = 2 * time.Second

// pane is a process on a pty, and its emulated screen. A nil *pane represents a
// member without a pane, where a method says so.
type pane struct {
	label     backends.Label
	ptyMaster *os.File
	input     *inputQueue
	exited    chan struct{} // closed once the process has exited and its output has been read

	mu     sync.Mutex
	size   backends.Size
	screen *emulator.Terminal
}

func newPane(label backends.Label) *pane {
	return &pane{label: label, input: newInputQueue(), exited: make(chan struct{})}
}

// withScreen calls action with p.mu held, unless p is nil.
func (p *pane) withScreen(action func(*emulator.Terminal)) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	action(p.screen)
}

// getModes returns the screen's modes, or the zero value if p is nil.
func (p *pane) getModes() (modes emulator.Modes) {
	p.withScreen(func(screen *emulator.Terminal) { modes = screen.Modes })
	return modes
}

// sendInput queues text for the process, unless p is nil.
func (p *pane) sendInput(text string) {
	if p != nil {
		p.input.push(text)
	}
}

// reportFocus sends a focus report if p is not nil and its process has enabled them.
func (p *pane) reportFocus(focused bool) {
	if !p.getModes().FocusReports {
		return
	}
	if focused {
		p.sendInput(focusIn)
	} else {
		p.sendInput(focusOut)
	}
}

// resizeTo resizes the screen and the pty, and reports whether size differs from the previous size.
func (p *pane) resizeTo(size backends.Size) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if size == p.size {
		return false
	}
	p.size = size
	p.screen.Resize(size.Width, size.Height)
	err := p.withMasterFD(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Width), Row: uint16(size.Height)})
	})
	logging.DebugOnError(err, "resize pty", "pane", p.label.Name)
	return true
}

// withMasterFD calls action with the pty master's descriptor. It fails if the pty is closed.
func (p *pane) withMasterFD(action func(fd int) error) error {
	rawConn, err := p.ptyMaster.SyscallConn()
	if err != nil {
		return err
	}
	var actionErr error
	if err := rawConn.Control(func(fd uintptr) { actionErr = action(int(fd)) }); err != nil {
		return err
	}
	return actionErr
}

// scheduleContinue sends SIGCONT to the process group that Ctrl+Z is about to suspend,
// unless p is nil, since there is no shell in which to run fg. Claude Code waits for SIGCONT
// even if the kernel did not stop it. The signal is repeated, because a busy program suspends late.
func (p *pane) scheduleContinue() {
	if p == nil {
		return
	}
	for _, delay := range []time.Duration{200 * time.Millisecond, time.Second, 5 * time.Second} {
		time.AfterFunc(delay, func() {
			logging.DebugOnError(p.withMasterFD(continueForegroundGroup), "send SIGCONT", "pane", p.label.Name)
		})
	}
}

func continueForegroundGroup(masterFD int) error {
	groupID, err := unix.IoctlGetInt(masterFD, unix.TIOCGPGRP)
	if err != nil || groupID <= 1 {
		return err
	}
	return unix.Kill(-groupID, unix.SIGCONT)
}

// closePTY closes the pty, so that the kernel sends the process SIGHUP. It is idempotent.
func (p *pane) closePTY() {
	p.input.close()
	if err := p.ptyMaster.Close(); !errors.Is(err, os.ErrClosed) {
		logging.WarnOnError(err, "close pty", "pane", p.label.Name)
	}
}

// hasExited reports whether the process has exited or p is nil.
func (p *pane) hasExited() bool {
	if p == nil {
		return true
	}
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// waitForExit waits for at most exitTimeout, and reports whether the process has exited.
func (p *pane) waitForExit(ctx context.Context) bool {
	select {
	case <-p.exited:
	case <-ctx.Done():
	case <-time.After(exitTimeout):
	}
	return p.hasExited()
}
