package emulator

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// An encoded row is its UTF-8 text, interleaved with these control bytes.
const (
	markerStyle   = iota + 1 // followed by the style's fields as varints, its link and markerEnd
	markerCluster            // followed by one cell's text and markerEnd
	markerWide               // the next cell is wide
	markerEnd
	markerWrapped // the last byte of a wrapped row
)

func encodeRow(buffer []byte, row Row) []byte {
	var style Style
	for index := range row.Cells {
		cell := &row.Cells[index]
		if cell.Style != style {
			style = cell.Style
			buffer = encodeStyle(append(buffer, markerStyle), style)
		}
		if cell.wide {
			buffer = append(buffer, markerWide)
		}
		if !cell.combining.isEmpty() {
			buffer = append(buffer, markerCluster)
			buffer = append(cell.AppendText(buffer), markerEnd)
		} else if !cell.continuation {
			buffer = utf8.AppendRune(buffer, max(cell.char, ' '))
		}
	}
	if row.Wrapped {
		buffer = append(buffer, markerWrapped)
	}
	return buffer
}

func encodeStyle(buffer []byte, style Style) []byte {
	flags := Color(style.Attrs)<<3 | Color(style.underline)
	for _, field := range [...]Color{style.Foreground, style.background, style.underlineColor, flags} {
		buffer = binary.AppendUvarint(buffer, uint64(field))
	}
	buffer = append(buffer, style.link.String()...)
	return append(buffer, markerEnd)
}

func decodeRow(encoded string) Row {
	row := Row{Cells: make([]Cell, 0, len(encoded))}
	var style Style
	width := 1
	for encoded != "" {
		char, size := utf8.DecodeRuneInString(encoded)
		text := encoded[:size]
		encoded = encoded[size:]
		switch char {
		case markerStyle:
			style, encoded = decodeStyle(encoded)
		case markerWide:
			width = 2
		case markerWrapped:
			row.Wrapped = true
		case markerCluster:
			text, encoded, _ = strings.Cut(encoded, string(rune(markerEnd)))
			fallthrough
		default:
			row.Cells = appendCell(row.Cells, newCell(text, width, style))
			width = 1
		}
	}
	return row
}

// decodeStyle decodes the style at the start of encoded, and returns the remaining input.
func decodeStyle(encoded string) (Style, string) {
	var fields [4]Color
	for index := range fields {
		field, size := binary.Uvarint([]byte(encoded[:min(len(encoded), binary.MaxVarintLen32)]))
		fields[index] = Color(field)
		encoded = encoded[size:]
	}
	link, remaining, _ := strings.Cut(encoded, string(rune(markerEnd)))
	return Style{fields[0], fields[1], fields[2], Attrs(fields[3] >> 3), uint8(fields[3] & 7), internString(link)}, remaining
}
