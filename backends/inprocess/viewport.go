package inprocess

import (
	"strings"

	"teams/backends/inprocess/emulator"
)

// wordSeparators delimit the selection of a double click.
const wordSeparators = " \"'`()[]{}<>,;│"

// viewport is the visible range of a member's rows, and the selection in them. The
// zero viewport tracks the live screen.
type viewport struct {
	isScrolled bool
	topRow     int // the first visible row number, if isScrolled

	hasSelection                   bool
	selectionAnchor, selectionHead emulator.Point
	selectionCopied                bool
}

// resolveTopRow clamps the scroll position to the rows of screen, and returns the first visible row number.
func (v *viewport) resolveTopRow(screen *emulator.Terminal) int {
	if v.isScrolled {
		v.topRow = max(v.topRow, screen.OldestRowNumber())
		v.isScrolled = v.topRow < screen.TopRowNumber()
	}
	if v.isScrolled {
		return v.topRow
	}
	return screen.TopRowNumber()
}

func (v *viewport) scrollBy(screen *emulator.Terminal, rowCount int) {
	oldestRow := screen.OldestRowNumber() // first, since it may renumber the rows
	v.topRow = max(v.resolveTopRow(screen)+rowCount, oldestRow)
	v.isScrolled = true
}

// startSelection starts a selection at position: empty, a word or a row, for a clickCount of 1, 2 or 3.
func (v *viewport) startSelection(screen *emulator.Terminal, position emulator.Point, clickCount int) {
	v.selectionAnchor, v.selectionHead = position, position
	v.hasSelection = clickCount > 1
	v.selectionCopied = false
	cells := screen.Row(position.Y).Cells
	isSelectable := func(x int) bool {
		if x < 0 || x >= len(cells) {
			return false
		}
		return clickCount == 3 || clickCount == 2 && !strings.ContainsAny(string(cells[x].AppendText(nil)), wordSeparators)
	}
	for isSelectable(v.selectionAnchor.X) && isSelectable(v.selectionAnchor.X-1) {
		v.selectionAnchor.X--
	}
	for isSelectable(v.selectionHead.X) && isSelectable(v.selectionHead.X+1) {
		v.selectionHead.X++
	}
}

func (v *viewport) getSelectionRange() (start, end emulator.Point) {
	if v.selectionAnchor.Compare(v.selectionHead) > 0 {
		return v.selectionHead, v.selectionAnchor
	}
	return v.selectionAnchor, v.selectionHead
}

// drawRows copies the visible rows of screen into frame, with the selection in reverse video.
func (v *viewport) drawRows(frame []emulator.Row, screen *emulator.Terminal) {
	topRow := v.resolveTopRow(screen)
	start, end := v.getSelectionRange()
	for y := range frame {
		cells := append(frame[y].Cells[:0], screen.Row(topRow+y).Cells...)
		for x := 0; v.hasSelection && x < len(cells); x++ {
			position := emulator.Point{X: x, Y: topRow + y}
			if start.Compare(position) <= 0 && end.Compare(position) >= 0 {
				cells[x].Style.Attrs ^= emulator.Reverse
			}
		}
		frame[y].Cells = cells
	}
}
