package inprocess

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/errkind"
	"teams/internal/logging"
)

// probeTimeout is how long members wait for the host terminal's capabilities. A later
// reply is still recorded, and serves subsequent queries.
const probeTimeout = 300 * time.Millisecond

// hostTerminal is the user's terminal.
type hostTerminal struct {
	input, output *os.File
	unreadInput   string // read from input but not consumed, when raw mode ended
}

// CheckTerminal returns an Unavailable error unless stdin and stdout are a terminal.
func CheckTerminal() error { return (&hostTerminal{input: os.Stdin, output: os.Stdout}).check() }

func (h *hostTerminal) check() error {
	if !term.IsTerminal(int(h.input.Fd())) || !term.IsTerminal(int(h.output.Fd())) {
		return errkind.Unavailable.Errorf("in-process mode needs a terminal on stdin and stdout; " +
			"run it in one, or use --detach, `teams run` or --teammate-mode headless")
	}
	return nil
}

func defaultTerminalSize() backends.Size { return backends.Size{Width: 80, Height: 24} }

func (h *hostTerminal) getSize() backends.Size {
	width, height, err := term.GetSize(int(h.output.Fd()))
	logging.DebugOnError(err, "get terminal size")
	if err != nil || width == 0 || height == 0 { // a new pty has no size
		return defaultTerminalSize()
	}
	return backends.Size{Width: width, Height: height}
}

// writeBytes only logs an error: a closed terminal also closes the input, which ends Attach.
func (h *hostTerminal) writeBytes(data []byte) {
	_, err := h.output.Write(data)
	logging.DebugOnError(err, "write to terminal")
}

func (h *hostTerminal) writeString(text string) { h.writeBytes([]byte(text)) }

// enterRawMode puts the terminal in raw mode and sends its input to the returned channel,
// which is closed if the terminal closes. Nothing is read after restore returns.
func (h *hostTerminal) enterRawMode() (input <-chan string, restore func(), err error) {
	fd := int(h.input.Fd())
	previousState, err := term.MakeRaw(fd)
	if err != nil {
		return nil, nil, fmt.Errorf("put the terminal in raw mode: %w", err)
	}
	reader, err := cancelreader.NewReader(h.input)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("read the terminal: %w", err), term.Restore(fd, previousState))
	}
	chunks := make(chan string)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 32<<10)
		for {
			count, err := reader.Read(buffer)
			if err != nil {
				logging.DebugOnError(err, "read from terminal")
				return
			}
			chunks <- string(buffer[:count])
		}
	}()
	return chunks, func() {
		reader.Cancel()
		for chunk := range chunks {
			h.unreadInput += chunk
		}
		logging.DebugOnError(reader.Close(), "close terminal reader")
		logging.DebugOnError(term.Restore(fd, previousState), "restore terminal") // fails if the terminal has closed
	}, nil
}

// describe queries the terminal, before any member can query its emulator.
func (h *hostTerminal) describe() terminalInfo {
	info := terminalInfo{Size: h.getSize()}
	input, restore, err := h.enterRawMode()
	if err != nil {
		logging.DebugOnError(err, "probe terminal") // Attach returns the same error
		return info
	}
	h.writeString(emulator.CapabilityQueries)
	info.Replies, info.Input = readReplies(input)
	restore()
	info.Input += h.unreadInput
	return info
}

// leaveScreen undoes every mode that a session can have set.
func (h *hostTerminal) leaveScreen(input <-chan string) {
	// Mouse reports in transit would be typed into the shell. They arrive before
	// the reply to a query that is sent now, so reading that reply discards them.
	h.writeString(resetMemberModes + leaveScreen + "\x1b[c")
	readReplies(input)
}

// readReplies returns the replies in input up to the one for emulator.QueryPrimaryAttributes,
// within probeTimeout, and all other input. It is not cancellable, because an unread
// reply would be typed into the shell.
func readReplies(input <-chan string) (replies []string, otherInput string) {
	timeout := time.After(probeTimeout)
	var replyTokenizer tokenizer
	var capabilities emulator.HostCapabilities
	for done := false; !done; {
		select {
		case chunk, isOpen := <-input:
			done = !isOpen
			for token := range replyTokenizer.splitChunk(chunk) {
				kind := capabilities.RecordReply(token.text)
				if kind == "" {
					otherInput += token.text
				} else {
					replies = append(replies, token.text)
				}
				done = done || kind == emulator.QueryPrimaryAttributes
			}
		case <-timeout:
			done = true
		}
	}
	return replies, otherInput + replyTokenizer.buffered
}
