package emulator

import (
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// MouseMode selects the mouse events that a program receives. Its value is the DEC private mode number.
type MouseMode int

// Each mode includes the events of those before it. Zero disables mouse reporting.
const (
	MouseClicks MouseMode = 1000
	MouseDrags  MouseMode = 1002
	MouseMotion MouseMode = 1003
)

const maxKittyStackDepth = 16

// Modes is the terminal state that a program has set, other than the screen contents.
type Modes struct {
	KittyFlags            int // the flags of the kitty keyboard protocol
	ModifyOtherKeys       int // xterm's modifyOtherKeys level
	ApplicationCursorKeys bool
	ApplicationKeypad     bool
	BracketedPaste        bool
	FocusReports          bool
	ColorSchemeReports    bool // report changes between light and dark
	Mouse                 MouseMode
	MouseSGR              bool
	SynchronizedUpdate    bool // the program has begun a frame and not ended it
	CursorHidden          bool
	CursorShape           int
	Title                 string
	Progress              string // as in OSC 9;4
}

// findModeFlag returns the field that stores a DEC private mode, or nil, and that
// field's value while the mode is set.
func (t *Terminal) findModeFlag(mode int) (flag *bool, valueWhenSet bool) {
	switch mode {
	case 1:
		return &t.Modes.ApplicationCursorKeys, true
	case 6:
		return &t.originMode, true
	case 7:
		return &t.autowrapDisabled, false
	case 25:
		return &t.Modes.CursorHidden, false
	case 66:
		return &t.Modes.ApplicationKeypad, true
	case 1004:
		return &t.Modes.FocusReports, true
	case 1006:
		return &t.Modes.MouseSGR, true
	case 2004:
		return &t.Modes.BracketedPaste, true
	case 2026:
		return &t.Modes.SynchronizedUpdate, true
	case 2031:
		return &t.Modes.ColorSchemeReports, true
	}
	return nil, false
}

// getPrivateMode reports whether a DEC private mode is set, and whether it is supported.
func (t *Terminal) getPrivateMode(mode int) (enabled, supported bool) {
	switch mode {
	case 47, 1047, 1049:
		return t.IsAlternateScreen(), true
	case int(MouseClicks), int(MouseDrags), int(MouseMotion):
		return t.Modes.Mouse == MouseMode(mode), true
	}
	flag, valueWhenSet := t.findModeFlag(mode)
	return flag != nil && *flag == valueWhenSet, flag != nil
}

func (t *Terminal) setPrivateMode(mode int, enabled bool) {
	if flag, valueWhenSet := t.findModeFlag(mode); flag != nil {
		*flag = enabled == valueWhenSet
	}
	switch mode {
	case 6:
		t.moveTo(0, 0)
	case int(MouseClicks), int(MouseDrags), int(MouseMotion):
		t.Modes.Mouse = 0
		if enabled {
			t.Modes.Mouse = MouseMode(mode)
		}
	case 47, 1047, 1049:
		if enabled != t.IsAlternateScreen() {
			t.switchScreen(mode == 1049)
		}
	}
}

// switchScreen toggles between the main and the alternate screen.
func (t *Terminal) switchScreen(preserveCursor bool) {
	t.active.savedKittyFlags = t.Modes.KittyFlags
	if t.IsAlternateScreen() {
		t.active = &t.main
		if preserveCursor {
			t.restoreCursor()
		}
		t.alternateExitRow = t.TopRowNumber() + t.y
	} else {
		if preserveCursor {
			t.saveCursor()
		}
		t.active = &t.alternate
		t.eraseRows(0, t.height)
	}
	t.Modes.KittyFlags = t.active.savedKittyFlags
}

func (t *Terminal) handleModeChange(cmd ansi.Cmd, params ansi.Params) {
	firstParam := getParam(params, 0, 0)
	switch cmd {
	case prefixQuestion | 'h', prefixQuestion | 'l':
		for index := range params {
			t.setPrivateMode(getParam(params, index, 0), cmd.Final() == 'h')
		}
	case 'h', 'l':
		if firstParam == 4 {
			t.insertMode = cmd == 'h'
		}
	case intermediateSpace | 'q':
		t.Modes.CursorShape = firstParam
	case prefixGreater | 'm':
		if firstParam == 4 || len(params) == 0 {
			t.Modes.ModifyOtherKeys = getParam(params, 1, 0)
		}
	case prefixGreater | 'u':
		t.pushKittyFlags(firstParam)
	case prefixLess | 'u':
		t.popKittyFlags(max(firstParam, 1))
	case prefixEquals | 'u':
		switch getParam(params, 1, 1) {
		case 1:
			t.Modes.KittyFlags = firstParam
		case 2:
			t.Modes.KittyFlags |= firstParam
		case 3:
			t.Modes.KittyFlags &^= firstParam
		}
	}
}

// pushKittyFlags saves the current flags and sets flags. A full stack drops its oldest entry.
func (t *Terminal) pushKittyFlags(flags int) {
	stack := t.active.kittyStack
	if len(stack) >= maxKittyStackDepth {
		stack = slices.Delete(stack, 0, 1)
	}
	t.active.kittyStack = append(stack, t.Modes.KittyFlags)
	t.Modes.KittyFlags = flags
}

// popKittyFlags pops count entries. Popping more than the stack holds clears the flags.
func (t *Terminal) popKittyFlags(count int) {
	remaining := len(t.active.kittyStack) - count
	t.Modes.KittyFlags = 0
	if remaining >= 0 {
		t.Modes.KittyFlags = t.active.kittyStack[remaining]
	}
	t.active.kittyStack = t.active.kittyStack[:max(remaining, 0)]
}
