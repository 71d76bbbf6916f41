package emulator

import "slices"

// Row is one row of the screen or the scrollback.
type Row struct {
	Cells   []Cell // columns beyond the last cell are blank
	Wrapped bool   // the logical line continues on the next row
}

// padTo appends blank cells until the row has length cells.
func (r *Row) padTo(length int) {
	if oldLength := len(r.Cells); oldLength < length {
		r.Cells = slices.Grow(r.Cells, length-oldLength)[:length]
		clear(r.Cells[oldLength:])
	}
}

// clearWideCharAcross erases a wide character that spans the left edge of column x.
func (r *Row) clearWideCharAcross(x int) {
	if x > 0 && x < len(r.Cells) && r.Cells[x].continuation {
		blank := Cell{Style: Style{background: r.Cells[x].Style.background}}
		r.Cells[x-1], r.Cells[x] = blank, blank
	}
}

// prepareRange returns columns start to end-1, ready to be overwritten.
func (r *Row) prepareRange(start, end int) []Cell {
	r.clearWideCharAcross(start)
	r.clearWideCharAcross(end)
	r.padTo(end)
	return r.Cells[start:end]
}

// Crop removes the columns at index width and beyond.
func (r *Row) Crop(width int) {
	r.clearWideCharAcross(width)
	r.Cells = r.Cells[:min(width, len(r.Cells))]
}

func (r *Row) eraseCells(start, end int, blank Cell) {
	if blank == (Cell{}) && end >= len(r.Cells) {
		r.Crop(start)
		return
	}
	cells := r.prepareRange(start, end)
	for index := range cells {
		cells[index] = blank
	}
}

func (r *Row) insertCells(x, count, width int, blank Cell) {
	r.clearWideCharAcross(x)
	r.padTo(x)
	r.Cells = slices.Insert(r.Cells, x, slices.Repeat([]Cell{blank}, min(count, width-x))...)
	r.Crop(width)
}

func (r *Row) deleteCells(x, count, width int, blank Cell) {
	count = min(count, width-x)
	r.prepareRange(x, x+count)
	r.Cells = slices.Delete(r.Cells, x, x+count)
	r.eraseCells(width-count, width, blank)
}
