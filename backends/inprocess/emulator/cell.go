package emulator

import (
	"unicode/utf8"
	"unique"

	"github.com/charmbracelet/x/ansi"
)

// Cell is one column of a row. The zero Cell is blank. Cells are comparable with ==.
type Cell struct {
	Style        Style
	combining    internedString // the runes of the grapheme cluster after char
	char         rune
	wide         bool // the next cell is a continuation of this one
	continuation bool
}

// Width returns the number of columns that the cell's text covers. It is 0 for the
// second half of a wide character.
func (c Cell) Width() int {
	switch {
	case c.continuation:
		return 0
	case c.wide:
		return 2
	}
	return 1
}

// HasAmbiguousWidth reports whether terminals may differ on the cell's width.
func (c Cell) HasAmbiguousWidth() bool {
	return c.wide || !c.combining.isEmpty() || c.char > 0xffff
}

// AppendText appends the cell's text to buffer.
func (c Cell) AppendText(buffer []byte) []byte {
	if c.continuation {
		return buffer
	}
	return append(utf8.AppendRune(buffer, max(c.char, ' ')), c.combining.String()...)
}

func newCell(cluster string, width int, style Style) Cell {
	char, size := utf8.DecodeRuneInString(cluster)
	return Cell{Style: style, char: char, combining: internString(cluster[size:]), wide: width > 1}
}

// appendCell appends cell, and its continuation if it is wide.
func appendCell(cells []Cell, cell Cell) []Cell {
	if cell.wide {
		return append(cells, cell, Cell{Style: cell.Style, continuation: true})
	}
	return append(cells, cell)
}

// AppendCells appends text, which must contain no control characters, in one style.
func AppendCells(cells []Cell, text string, style Style) []Cell {
	for text != "" {
		cluster, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		if width > 0 {
			cells = appendCell(cells, newCell(cluster, width, style))
		}
		text = text[len(cluster):]
	}
	return cells
}

// internedString is a pointer-sized string. The zero value is "".
type internedString struct{ handle unique.Handle[string] }

func internString(text string) internedString {
	if text == "" {
		return internedString{}
	}
	return internedString{unique.Make(text)}
}

func (s internedString) isEmpty() bool { return s == internedString{} }

func (s internedString) String() string {
	if s.isEmpty() {
		return ""
	}
	return s.handle.Value()
}
