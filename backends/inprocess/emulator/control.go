package emulator

import "github.com/charmbracelet/x/ansi"

// An ansi.Cmd is the sequence's final byte ORed with these prefix and intermediate bytes.
const (
	prefixQuestion     = '?' << 8
	prefixGreater      = '>' << 8
	prefixLess         = '<' << 8
	prefixEquals       = '=' << 8
	intermediateSpace  = ' ' << 16
	intermediateBang   = '!' << 16
	intermediateDollar = '$' << 16
	intermediateG0     = '(' << 16
	intermediateG1     = ')' << 16
)

// getParam returns params[index], clamped to 16 bits, or defaultValue if it is omitted.
func getParam(params ansi.Params, index, defaultValue int) int {
	value, _, _ := params.Param(index, defaultValue)
	return max(0, min(value, 0xffff))
}

func (t *Terminal) handleControl(code byte) {
	switch code {
	case ansi.BEL:
		t.events.Notify("\a")
	case ansi.BS:
		t.moveBy(-1, 0)
	case ansi.HT:
		t.moveByTabStops(1, 1)
	case ansi.LF, ansi.VT, ansi.FF:
		t.lineFeed()
	case ansi.CR:
		t.x = 0
	case ansi.SO:
		t.activeCharset = 1
	case ansi.SI:
		t.activeCharset = 0
	}
}

func (t *Terminal) handleEscape(cmd ansi.Cmd) {
	switch cmd {
	case '7':
		t.saveCursor()
	case '8':
		t.restoreCursor()
	case '=', '>':
		t.Modes.ApplicationKeypad = cmd == '='
	case 'D':
		t.lineFeed()
	case 'E':
		t.x = 0
		t.lineFeed()
	case 'H':
		t.tabStops[min(t.x, t.width-1)] = true
	case 'M':
		if t.y == t.regionTop {
			t.insertRows(t.regionTop, 1)
		} else {
			t.y = max(t.y-1, 0)
		}
	case 'c':
		t.hardReset()
	case intermediateG0 | '0', intermediateG0 | 'B':
		t.isLineDrawing[0] = cmd.Final() == '0'
	case intermediateG1 | '0', intermediateG1 | 'B':
		t.isLineDrawing[1] = cmd.Final() == '0'
	}
}

func (t *Terminal) handleCSI(cmd ansi.Cmd, params ansi.Params) {
	firstParam := getParam(params, 0, 0)
	count := max(firstParam, 1)
	x, _ := t.Cursor()
	inRegion := t.y >= t.regionTop && t.y < t.regionBottom
	switch cmd {
	case 'm':
		t.style.applySGR(params)
	case 'A':
		t.moveBy(0, -count)
	case 'B', 'e':
		t.moveBy(0, count)
	case 'C', 'a':
		t.moveBy(count, 0)
	case 'D':
		t.moveBy(-count, 0)
	case 'E':
		t.moveBy(-x, count)
	case 'F':
		t.moveBy(-x, -count)
	case 'G', '`':
		t.x = min(count, t.width) - 1
	case 'H', 'f':
		t.moveTo(max(getParam(params, 1, 1), 1)-1, count-1)
	case 'd':
		t.moveTo(x, count-1)
	case 'I':
		t.moveByTabStops(count, 1)
	case 'Z':
		t.moveByTabStops(count, -1)
	case 'g':
		switch firstParam {
		case 0:
			t.tabStops[x] = false
		case 3:
			clear(t.tabStops)
		}
	case 'J', prefixQuestion | 'J':
		t.eraseInDisplay(firstParam)
	case 'K', prefixQuestion | 'K':
		t.eraseInLine(firstParam)
	case 'X':
		t.cursorRow().eraseCells(x, min(x+count, t.width), t.blankCell())
	case '@':
		t.cursorRow().insertCells(x, count, t.width, t.blankCell())
	case 'P':
		t.cursorRow().deleteCells(x, count, t.width, t.blankCell())
	case 'L':
		if inRegion {
			t.insertRows(t.y, count)
			t.x = 0
		}
	case 'M':
		if inRegion {
			t.deleteRows(t.y, count)
			t.x = 0
		}
	case 'S':
		t.scrollUp(count)
	case 'T':
		t.insertRows(t.regionTop, count)
	case 'b':
		for ; count > 0 && t.lastPrinted.char != 0; count-- {
			t.printCell(t.lastPrinted)
		}
	case 'r':
		t.setScrollRegion(count-1, getParam(params, 1, 0))
	case 's':
		t.saveCursor()
	case 'u':
		t.restoreCursor()
	case intermediateBang | 'p':
		t.softReset()
	default:
		t.handleModeChange(cmd, params)
		t.handleQuery(cmd, firstParam)
	}
}
