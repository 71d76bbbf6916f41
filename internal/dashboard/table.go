package dashboard

import (
	"strings"

	"charm.land/lipgloss/v2"
)

const columnGap = 2

type column struct {
	header     string
	alignRight bool
	// minWidth is the width to which the column can shrink. With 0 it is never truncated.
	minWidth int
}

// renderTable returns a header line and a line for each row, with no trailing spaces.
// Empty columns are omitted. A maxWidth of 0 disables truncation.
func renderTable(columns []column, rows [][]string, maxWidth int) (header string, lines []string) {
	widths := computeColumnWidths(columns, rows, maxWidth)
	headers := make([]string, len(columns))
	for index, definition := range columns {
		headers[index] = definition.header
	}
	for _, row := range rows {
		lines = append(lines, renderTableRow(columns, widths, row))
	}
	return styleFaint.render(renderTableRow(columns, widths, headers)), lines
}

// computeColumnWidths shrinks the widest columns first, until the table fits maxWidth or none can shrink.
func computeColumnWidths(columns []column, rows [][]string, maxWidth int) []int {
	widths := make([]int, len(columns))
	totalWidth := -columnGap
	for index, definition := range columns {
		for _, row := range rows {
			widths[index] = max(widths[index], lipgloss.Width(row[index]))
		}
		if widths[index] > 0 {
			widths[index] = max(widths[index], len(definition.header))
			totalWidth += widths[index] + columnGap
		}
	}
	for ; maxWidth > 0 && totalWidth > maxWidth; totalWidth-- {
		widest := -1
		for index, definition := range columns {
			canShrink := definition.minWidth > 0 && widths[index] > definition.minWidth
			if canShrink && (widest < 0 || widths[index] > widths[widest]) {
				widest = index
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

func renderTableRow(columns []column, widths []int, cells []string) string {
	var line strings.Builder
	for index, cell := range cells {
		if widths[index] == 0 {
			continue
		}
		cell = truncateLine(cell, widths[index])
		padding := makePadding(widths[index] - lipgloss.Width(cell))
		if columns[index].alignRight {
			line.WriteString(padding + cell)
		} else {
			line.WriteString(cell + padding)
		}
		line.WriteString(makePadding(columnGap))
	}
	return strings.TrimRight(line.String(), " ")
}
