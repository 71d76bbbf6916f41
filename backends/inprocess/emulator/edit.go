package emulator

import "slices"

// The parameter values of the erase commands EL and ED.
const (
	eraseToEnd = iota
	eraseToStart
	eraseAll
	eraseScrollback
)

const defaultTabWidth = 8

func (t *Terminal) cursorRow() *Row { return &t.active.rows[t.y] }

// blankCell returns an erased cell, which has only the current background color.
func (t *Terminal) blankCell() Cell { return Cell{Style: Style{background: t.style.background}} }

// moveTo moves the cursor to x, y. In origin mode, y is relative to the scroll region.
func (t *Terminal) moveTo(x, y int) {
	t.x, t.y = min(x, t.width-1), min(y, t.height-1)
	if t.originMode {
		t.y = min(t.regionTop+y, t.regionBottom-1)
	}
}

// moveBy moves the cursor, stopping at the screen's edges and at a margin that it would cross.
func (t *Terminal) moveBy(deltaX, deltaY int) {
	top, bottom := 0, t.height
	if t.y >= t.regionTop {
		top = t.regionTop
	}
	if t.y < t.regionBottom {
		bottom = t.regionBottom
	}
	x, y := t.Cursor()
	t.x = max(0, min(x+deltaX, t.width-1))
	t.y = max(top, min(y+deltaY, bottom-1))
}

func (t *Terminal) saveCursor() { t.active.savedCursor = t.cursor }

func (t *Terminal) restoreCursor() {
	t.cursor = t.active.savedCursor
	t.x, t.y = min(t.x, t.width), min(t.y, t.height-1)
}

// setScrollRegion sets the region to rows top to bottom-1, if that is at least two rows.
// A bottom of 0 means the screen's height.
func (t *Terminal) setScrollRegion(top, bottom int) {
	if bottom == 0 || bottom > t.height {
		bottom = t.height
	}
	if top+1 < bottom {
		t.regionTop, t.regionBottom = top, bottom
		t.moveTo(0, 0)
	}
}

func (t *Terminal) lineFeed() {
	if t.y == t.regionBottom-1 {
		t.scrollUp(1)
	} else {
		t.y = min(t.y+1, t.height-1)
	}
}

// scrollUp scrolls the region by count rows. Rows that leave the top of the main screen go to the scrollback.
func (t *Terminal) scrollUp(count int) {
	if t.regionTop == 0 && !t.IsAlternateScreen() {
		for _, row := range t.active.rows[:min(count, t.regionBottom)] {
			t.scrollback.pushRow(row)
		}
	}
	t.deleteRows(t.regionTop, count)
}

func (t *Terminal) deleteRows(y, count int) {
	rows := t.active.rows[y:t.regionBottom]
	for range min(count, len(rows)) {
		recycled := rows[0]
		copy(rows, rows[1:])
		rows[len(rows)-1] = recycled
		t.eraseRows(t.regionBottom-1, t.regionBottom)
	}
}

func (t *Terminal) insertRows(y, count int) {
	rows := t.active.rows[y:t.regionBottom]
	for range min(count, len(rows)) {
		recycled := rows[len(rows)-1]
		copy(rows[1:], rows)
		rows[0] = recycled
		t.eraseRows(y, y+1)
	}
}

// eraseRows erases rows start to end-1.
func (t *Terminal) eraseRows(start, end int) {
	for y := start; y < end; y++ {
		t.active.rows[y].eraseCells(0, t.width, t.blankCell())
		t.active.rows[y].Wrapped = false
	}
}

func (t *Terminal) eraseInLine(mode int) {
	switch mode {
	case eraseToEnd:
		t.cursorRow().eraseCells(t.x, t.width, t.blankCell())
		t.cursorRow().Wrapped = false
	case eraseToStart:
		t.cursorRow().eraseCells(0, min(t.x+1, t.width), t.blankCell())
	case eraseAll:
		t.eraseRows(t.y, t.y+1)
	}
}

func (t *Terminal) eraseInDisplay(mode int) {
	switch mode {
	case eraseToEnd:
		t.eraseInLine(eraseToEnd)
		t.eraseRows(t.y+1, t.height)
	case eraseToStart:
		t.eraseInLine(eraseToStart)
		t.eraseRows(0, t.y)
	case eraseAll:
		t.eraseRows(0, t.height)
	case eraseScrollback:
		t.scrollback.dropOldest(t.scrollback.rowCount())
	}
}

func (t *Terminal) extendTabStops() {
	for x := len(t.tabStops); x < t.width; x++ {
		t.tabStops = append(t.tabStops, x%defaultTabWidth == 0)
	}
}

// moveByTabStops moves the cursor count tab stops in direction, which is 1 or -1.
func (t *Terminal) moveByTabStops(count, direction int) {
	for count > 0 && t.x+direction >= 0 && t.x+direction < t.width {
		t.x += direction
		if t.tabStops[t.x] {
			count--
		}
	}
}

// trimBlankRows returns rows without trailing blank rows, but with at least minCount rows.
func trimBlankRows(rows []Row, minCount int) []Row {
	for len(rows) > minCount && !slices.ContainsFunc(rows[len(rows)-1].Cells, func(cell Cell) bool { return cell.char > ' ' }) {
		rows = rows[:len(rows)-1]
	}
	return rows
}
