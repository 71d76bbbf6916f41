package emulator

import (
	"bytes"
	"slices"
)

// The oldest rows are dropped when the scrollback exceeds either limit.
const (
	MaxScrollbackRows  = 10_000
	maxScrollbackBytes = 1500 << 10
)

// scrollback stores rows in encoded form: one byte for each ASCII character, instead
// of a 40-byte Cell. Once it is full, pushRow does not allocate.
type scrollback struct {
	data         deque[byte] // the encoded rows, concatenated
	endOffsets   deque[int]  // the end of each row, including droppedBytes
	droppedBytes int
	droppedRows  int
	needsReflow  bool // some rows are wrapped to a previous width
	scratch      []byte
}

func (s *scrollback) rowCount() int { return len(s.endOffsets.items()) }

// getOffset returns the offset in s.data at which the row at index starts.
func (s *scrollback) getOffset(index int) int {
	if index == 0 {
		return 0
	}
	return s.endOffsets.items()[index-1] - s.droppedBytes
}

func (s *scrollback) getEncodedRow(index int) []byte {
	return s.data.items()[s.getOffset(index):s.getOffset(index+1)]
}

func (s *scrollback) getRow(index int) Row { return decodeRow(string(s.getEncodedRow(index))) }

func (s *scrollback) pushRow(row Row) {
	s.scratch = encodeRow(s.scratch[:0], row)
	s.data.pushBack(s.scratch...)
	s.endOffsets.pushBack(s.droppedBytes + len(s.data.items()))
	for s.rowCount() > MaxScrollbackRows || len(s.data.items()) > maxScrollbackBytes {
		s.dropOldest(1)
	}
}

func (s *scrollback) dropOldest(rowCount int) {
	byteCount := s.getOffset(rowCount)
	s.data.dropFront(byteCount)
	s.droppedBytes += byteCount
	s.endOffsets.dropFront(rowCount)
	s.droppedRows += rowCount
}

// isLastRowWrapped reports whether the newest row continues on the following row.
func (s *scrollback) isLastRowWrapped() bool {
	return s.rowCount() > 0 && bytes.HasSuffix(s.getEncodedRow(s.rowCount()-1), []byte{markerWrapped})
}

// popLine removes and returns the rows of the newest logical line, or its last maxRows
// rows, since one line can fill the whole scrollback.
func (s *scrollback) popLine(maxRows int) (rows []Row) {
	for len(rows) == 0 || len(rows) < maxRows && s.isLastRowWrapped() {
		lastIndex := s.rowCount() - 1
		rows = append(rows, s.getRow(lastIndex))
		s.data.truncate(s.getOffset(lastIndex))
		s.endOffsets.truncate(lastIndex)
	}
	slices.Reverse(rows)
	return rows
}

// reflowIfNeeded wraps all rows to width. It is deferred until the rows are read, so
// that an interactive window resize stays cheap.
func (s *scrollback) reflowIfNeeded(width int) {
	if !s.needsReflow {
		return
	}
	previous := *s
	*s = scrollback{droppedRows: s.droppedRows}
	var line []Cell
	for index := range previous.rowCount() {
		row := previous.getRow(index)
		line = append(line, row.Cells...)
		for len(line) > width {
			breakIndex := findBreakIndex(line, width)
			s.pushRow(Row{Cells: line[:breakIndex], Wrapped: true})
			line = line[breakIndex:]
		}
		if !row.Wrapped || index == previous.rowCount()-1 {
			s.pushRow(Row{Cells: line, Wrapped: row.Wrapped})
			line = line[:0]
		}
	}
}
