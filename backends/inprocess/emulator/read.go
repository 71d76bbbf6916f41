package emulator

import (
	"bytes"
	"cmp"
	"strings"
)

// Point is a cell's position. Y is a row number, counted from the first row ever
// displayed, so a row keeps its number as it scrolls, until the next resize.
type Point struct{ X, Y int }

// Compare orders points in reading order.
func (p Point) Compare(other Point) int { return cmp.Or(p.Y-other.Y, p.X-other.X) }

// TopRowNumber returns the number of the screen's first row.
func (t *Terminal) TopRowNumber() int { return t.scrollback.droppedRows + t.scrollback.rowCount() }

// OldestRowNumber returns the number of the scrollback's first row. After a resize it
// reflows the scrollback, which can change TopRowNumber.
func (t *Terminal) OldestRowNumber() int {
	if t.IsAlternateScreen() {
		return t.TopRowNumber()
	}
	t.scrollback.reflowIfNeeded(t.width)
	return t.scrollback.droppedRows
}

// Row returns the row with rowNumber, or a blank row if there is none. The result is
// valid until the next Write and must not be modified.
func (t *Terminal) Row(rowNumber int) Row {
	top := t.TopRowNumber()
	switch {
	case rowNumber >= top+t.height || rowNumber < t.scrollback.droppedRows:
		return Row{}
	case rowNumber >= top:
		return t.active.rows[rowNumber-top]
	}
	return t.scrollback.getRow(rowNumber - t.scrollback.droppedRows)
}

// Text returns the text from start to end, inclusive. Wrapped rows are joined into one line.
func (t *Terminal) Text(start, end Point) string {
	var text []byte
	for y := start.Y; y <= end.Y; y++ {
		row := t.Row(y)
		for x, cell := range row.Cells {
			if start.Compare(Point{x + cell.Width() - 1, y}) <= 0 && end.Compare(Point{x, y}) >= 0 {
				text = cell.AppendText(text)
			}
		}
		if row.Wrapped {
			continue
		}
		text = bytes.TrimRight(text, " ")
		if y < end.Y {
			text = append(text, '\n')
		}
	}
	return string(text)
}

// String returns the text on the screen.
func (t *Terminal) String() string {
	top := t.TopRowNumber()
	return strings.TrimRight(t.Text(Point{0, top}, Point{t.width, top + t.height - 1}), "\n")
}
