package emulator

import (
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// lineDrawingCharset maps the characters ` to ~ in the DEC special graphics set.
const lineDrawingCharset = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"

// maxClusterBytes bounds the text of one cell.
const maxClusterBytes = 64

// printASCII prints a non-empty prefix of the printable ASCII at the start of data, and returns its length.
func (t *Terminal) printASCII(data []byte) int {
	if t.isLineDrawing[t.activeCharset] {
		char := rune(data[0])
		if char >= '`' {
			char = []rune(lineDrawingCharset)[char-'`']
		}
		t.printCell(Cell{Style: t.style, char: char})
		return 1
	}
	t.ensureColumns(1)
	count := 1
	maxCount := min(len(data), t.width-t.x)
	for count < maxCount && data[count] >= ' ' && data[count] < ansi.DEL {
		count++
	}
	cells := t.reserveCells(count)
	for index := range cells {
		cells[index] = Cell{Style: t.style, char: rune(data[index])}
	}
	t.lastPrinted = cells[count-1]
	return count
}

// printRune prints char, or appends it to the preceding grapheme cluster.
func (t *Terminal) printRune(char rune) {
	var buffer [maxClusterBytes + utf8.UTFMax]byte
	row := t.cursorRow()
	previousX := t.x - t.lastPrinted.Width()
	if t.lastPrinted.char != 0 && previousX >= 0 && previousX < len(row.Cells) && row.Cells[previousX] == t.lastPrinted {
		text := utf8.AppendRune(t.lastPrinted.AppendText(buffer[:0]), char)
		if cluster, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth); len(cluster) == len(text) {
			if len(text) <= maxClusterBytes {
				row.eraseCells(previousX, t.x, Cell{})
				t.x = previousX
				t.printCell(newCell(string(text), max(width, t.lastPrinted.Width()), t.lastPrinted.Style))
			}
			return
		}
	}
	if _, width := ansi.FirstGraphemeCluster(utf8.AppendRune(buffer[:0], char), ansi.GraphemeWidth); width > 0 && char >= 0xa0 {
		t.printCell(Cell{Style: t.style, char: char, wide: width > 1})
	}
}

func (t *Terminal) printCell(cell Cell) {
	t.ensureColumns(cell.Width())
	appendCell(t.reserveCells(cell.Width())[:0], cell)
	t.lastPrinted = cell
}

// ensureColumns moves the cursor, if necessary, so that count columns remain in its row.
func (t *Terminal) ensureColumns(count int) {
	switch {
	case t.x+count <= t.width:
	case t.autowrapDisabled:
		t.x = t.width - count
	default:
		t.cursorRow().padTo(t.x)
		t.cursorRow().Wrapped = true
		t.x = 0
		t.lineFeed()
	}
}

// reserveCells advances the cursor by count columns and returns their cells for writing.
func (t *Terminal) reserveCells(count int) []Cell {
	if t.insertMode {
		t.cursorRow().insertCells(t.x, count, t.width, Cell{})
	}
	t.x += count
	return t.cursorRow().prepareRange(t.x-count, t.x)
}
