// Package emulator implements the virtual terminal of one member. It stores what is
// needed to render that member on the host terminal: its cells, its scrollback, and
// the modes that determine key encoding. It does not encode keys.
//
// It records where rows wrapped, so a resize loses no text and a copied line is not
// split, and it stores scrollback as text.
package emulator

import (
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

const (
	// maxSequenceBytes bounds one escape sequence, such as a clipboard write.
	maxSequenceBytes = 4 << 20
	// maxRetainedBufferBytes is the sequence length above which the parser's buffer is released.
	maxRetainedBufferBytes = 4096
)

// Events are the callbacks for a program's effects outside its screen. They are called
// during Write and must not block.
type Events struct {
	Reply  func(reply string)    // input for the program
	Notify func(sequence string) // a bell or a desktop notification
	Copy   func(sequence string) // a clipboard write
}

// Terminal is a terminal emulator. It is not safe for concurrent use.
type Terminal struct {
	Modes Modes

	host   *HostCapabilities
	events Events

	parser        *ansi.Parser
	sequenceBytes int    // the length so far of an incomplete escape sequence
	partialRune   []byte // an incomplete UTF-8 sequence from the previous Write

	width, height    int
	main, alternate  screenBuffer
	active           *screenBuffer
	scrollback       scrollback
	alternateExitRow int // the cursor's row number after the last switch to the main screen
	cursor
	regionTop, regionBottom int // the scroll region is rows regionTop to regionBottom-1
	tabStops                []bool
	autowrapDisabled        bool
	insertMode              bool
	lastPrinted             Cell // the next rune may extend its grapheme cluster
}

// screenBuffer is the main or the alternate screen.
type screenBuffer struct {
	rows            []Row
	savedCursor     cursor
	kittyStack      []int // pushed kitty keyboard flags
	savedKittyFlags int   // this screen's flags while the other screen is active
}

type cursor struct {
	x, y          int // x equals the width while a wrap is pending
	style         Style
	originMode    bool
	isLineDrawing [2]bool // for the character sets G0 and G1
	activeCharset int
}

// New returns a blank terminal that replies to capability queries from host.
func New(width, height int, host *HostCapabilities, events Events) *Terminal {
	terminal := &Terminal{host: host, events: events, width: max(width, 2), height: max(height, 1), parser: new(ansi.Parser)}
	terminal.parser.SetParamsSize(64)
	terminal.parser.SetDataSize(0)
	terminal.parser.SetHandler(ansi.Handler{
		Execute:   terminal.handleControl,
		HandleEsc: terminal.handleEscape,
		HandleCsi: terminal.handleCSI,
		HandleOsc: terminal.handleOSC,
	})
	terminal.hardReset()
	return terminal
}

func (t *Terminal) hardReset() {
	t.main = screenBuffer{rows: make([]Row, t.height)}
	t.alternate = screenBuffer{rows: make([]Row, t.height)}
	t.active = &t.main
	t.cursor = cursor{}
	t.Modes = Modes{Title: t.Modes.Title}
	t.tabStops = nil
	t.extendTabStops()
	t.softReset()
}

func (t *Terminal) softReset() {
	t.cursor = cursor{x: t.x, y: t.y}
	t.regionTop, t.regionBottom = 0, t.height
	t.autowrapDisabled = false
	t.insertMode = false
	t.Modes.CursorHidden = false
	t.Modes.ApplicationCursorKeys = false
	t.Modes.ApplicationKeypad = false
}

// Write implements io.Writer by calling ProcessOutput. It never fails.
func (t *Terminal) Write(data []byte) (int, error) {
	t.ProcessOutput(data)
	return len(data), nil
}

// ProcessOutput interprets a program's output, which may be split at any byte.
func (t *Terminal) ProcessOutput(data []byte) {
	if len(t.partialRune) > 0 {
		data = append(t.partialRune, data...)
		t.partialRune = nil
	}
	for len(data) > 0 {
		consumed := 1
		switch first := data[0]; {
		case first == ansi.ESC || t.sequenceBytes > 0:
			t.advanceParser(first)
		case first < ' ' || first == ansi.DEL:
			t.handleControl(first)
		case first < utf8.RuneSelf:
			consumed = t.printASCII(data)
		case !utf8.FullRune(data):
			t.partialRune = append(t.partialRune, data...)
			consumed = len(data)
		default: // decoded here, because the parser interprets invalid bytes as C1 controls
			var char rune
			char, consumed = utf8.DecodeRune(data)
			t.printRune(char)
		}
		data = data[consumed:]
	}
}

func (t *Terminal) advanceParser(input byte) {
	t.parser.Advance(input)
	t.sequenceBytes++
	if t.sequenceBytes%maxSequenceBytes == 0 {
		t.parser.SetDataSize(0)
	}
	if t.parser.State() == parser.GroundState {
		if t.sequenceBytes > maxRetainedBufferBytes {
			t.parser.SetDataSize(0)
		}
		t.sequenceBytes = 0
	}
}

// Size returns the number of columns and rows.
func (t *Terminal) Size() (width, height int) { return t.width, t.height }

// Cursor returns the cursor's column and row on the screen.
func (t *Terminal) Cursor() (x, y int) { return min(t.x, t.width-1), t.y }

// IsAlternateScreen reports whether the alternate screen, which has no scrollback, is active.
func (t *Terminal) IsAlternateScreen() bool { return t.active == &t.alternate }
