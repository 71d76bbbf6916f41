package emulator

import "slices"

// maxReflowRows is the number of rows of one scrollback line that a resize reflows immediately.
const maxReflowRows = 200

// Resize reflows the main screen and moves rows that no longer fit to the scrollback.
// It crops the alternate screen, since full-screen programs redraw.
func (t *Terminal) Resize(width, height int) {
	width, height = max(width, 2), max(height, 1)
	if width == t.width && height == t.height {
		return
	}
	t.scrollback.needsReflow = t.scrollback.needsReflow || width != t.width
	if t.IsAlternateScreen() {
		t.reflowMainScreen(&t.main.savedCursor, width, height)
		t.x, t.y = min(t.x, width-1), min(t.y, height-1)
	} else {
		t.reflowMainScreen(&t.cursor, width, height)
	}
	t.alternate.rows = resizeRows(t.alternate.rows, height)
	for y := range t.alternate.rows {
		t.alternate.rows[y].Crop(width)
	}
	t.width, t.height = width, height
	t.regionTop, t.regionBottom = 0, height
	t.extendTabStops()
}

// reflowMainScreen fits the main screen to width and height, keeping mainCursor on its character.
func (t *Terminal) reflowMainScreen(mainCursor *cursor, width, height int) {
	mainCursor.y = min(mainCursor.y, t.height-1)
	oldRows := trimBlankRows(t.main.rows, mainCursor.y+1)
	wasFull := len(oldRows) == t.height
	if t.scrollback.isLastRowWrapped() {
		lineStart := t.scrollback.popLine(maxReflowRows)
		oldRows = append(lineStart, oldRows...)
		mainCursor.y += len(lineStart)
	}
	oldRows[mainCursor.y].padTo(mainCursor.x)
	rows := wrapRows(oldRows, width, mainCursor)
	for wasFull && len(rows) < height && t.scrollback.rowCount() > 0 {
		earlierRows := wrapRows(t.scrollback.popLine(maxReflowRows), width, &cursor{y: -1})
		rows = append(earlierRows, rows...)
		mainCursor.y += len(earlierRows)
	}
	overflowCount := t.setMainRows(rows, height)
	mainCursor.y = max(mainCursor.y-overflowCount, 0)
}

// setMainRows puts the last height rows on the main screen and the others in the scrollback.
func (t *Terminal) setMainRows(rows []Row, height int) (overflowCount int) {
	overflowCount = max(len(rows)-height, 0)
	for _, row := range rows[:overflowCount] {
		t.scrollback.pushRow(row)
	}
	t.main.rows = resizeRows(rows[overflowCount:], height)
	return overflowCount
}

// wrapRows wraps the logical lines in oldRows to width, and moves tracked to follow its character.
func wrapRows(oldRows []Row, width int, tracked *cursor) (rows []Row) {
	var line []Cell
	oldX, oldY := tracked.x, tracked.y
	cursorIndex := -1 // in line; -1 if the cursor is on another line
	for y, row := range oldRows {
		if y == oldY {
			cursorIndex = len(line) + oldX
		}
		line = append(line, row.Cells...)
		if row.Wrapped && y < len(oldRows)-1 {
			continue
		}
		for !row.Wrapped && len(line) > max(width, cursorIndex) && line[len(line)-1].char <= ' ' && !line[len(line)-1].continuation {
			line = line[:len(line)-1] // trailing blanks must not add a row
		}
		for hasMore := true; hasMore; {
			breakIndex := findBreakIndex(line, width)
			hasMore = breakIndex < len(line)
			if cursorIndex >= 0 && (cursorIndex < breakIndex || !hasMore) {
				tracked.x, tracked.y = cursorIndex, len(rows)
				cursorIndex = -1
			}
			rows = append(rows, Row{Cells: slices.Clone(line[:breakIndex]), Wrapped: hasMore || row.Wrapped})
			line = line[breakIndex:]
			cursorIndex = max(cursorIndex-breakIndex, -1)
		}
	}
	return rows
}

// findBreakIndex returns the number of cells that fit in width without splitting a wide character.
func findBreakIndex(cells []Cell, width int) int {
	if len(cells) > width && cells[width].continuation {
		return width - 1
	}
	return min(len(cells), width)
}

// resizeRows returns a copy of rows, truncated or padded to height.
func resizeRows(rows []Row, height int) []Row {
	resized := make([]Row, height)
	copy(resized, rows)
	return resized
}
