package inprocess

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/sanitize"
)

// drawRows draws the panel into frame. The first row is the separator, which includes status.
func (p *panel) drawRows(frame []emulator.Row, terminalSize backends.Size, status string) {
	columnCount, rowCount := computeGrid(terminalSize, len(p.entries))
	page := p.getCurrentPage(columnCount * rowCount)
	nameWidth := 0
	for _, entry := range p.entries {
		nameWidth = max(nameWidth, min(ansi.StringWidth(entry.Name), maxNameWidth))
	}
	for y := range frame {
		frame[y].Cells = frame[y].Cells[:0]
		if y == 0 {
			p.drawSeparator(rowWriter{&frame[0], terminalSize.Width}, page, status)
			continue
		}
		for index := y - 1; index < len(page); index += rowCount {
			endColumn := (index/rowCount + 1) * (terminalSize.Width / columnCount)
			p.drawEntry(rowWriter{&frame[y], endColumn}, page[index], nameWidth)
		}
	}
}

func (p *panel) drawSeparator(writer rowWriter, page []panelEntry, status string) {
	faint := emulator.Style{Attrs: emulator.Faint}
	writer.writeText("─ ", faint)
	for _, entry := range p.entries {
		if entry.Alert && !slices.Contains(page, entry) {
			writer.writeText("! "+sanitize.Line(entry.Name, maxNameWidth)+" needs you ", p.buildStyle("yellow", emulator.Bold))
			break
		}
	}
	if hiddenCount := len(p.entries) - len(page); hiddenCount > 0 {
		writer.writeText(fmt.Sprintf("+%d more · ", hiddenCount), faint)
	}
	if status != "" {
		writer.writeText(status+" · ", emulator.Style{})
	}
	if p.focused {
		writer.writeText("↑/↓ choose · enter open · x stop · t tasks · d detach · esc back ", emulator.Style{})
	} else {
		writer.writeText("shift+↑/↓ switch · ctrl+] panel ", faint)
	}
	writer.padTo(writer.endColumn, "─", faint)
}

func (p *panel) drawEntry(writer rowWriter, entry panelEntry, nameWidth int) {
	nameStyle := p.buildStyle(entry.Color, 0)
	detailStyle := emulator.Style{Attrs: emulator.Faint}
	alertStyle := p.buildStyle("yellow", emulator.Bold)
	selectionMarker := "  "
	if entry.Name == p.selectedName {
		selectionMarker = "❯ "
		nameStyle.Attrs = emulator.Bold
		detailStyle.Attrs = 0
	}
	writer.writeText(selectionMarker, nameStyle)
	switch {
	case entry.Alert:
		writer.writeText("! ", alertStyle)
	case entry.pane.hasExited():
		writer.writeText("○ ", nameStyle)
	default:
		writer.writeText("● ", nameStyle)
	}
	nameColumn := len(writer.row.Cells)
	if p.focused && entry.Name == p.cursorName {
		nameStyle.Attrs |= emulator.Reverse
	}
	writer.writeText(ansi.Truncate(sanitize.Line(entry.Name, writer.endColumn), nameWidth, "…"), nameStyle)
	writer.padTo(nameColumn+nameWidth+2, " ", emulator.Style{})
	writer.writeText(fmt.Sprintf("%-9s ", sanitize.Line(entry.State, 9)), detailStyle)
	if entry.Unread > 0 {
		writer.writeText(fmt.Sprintf("%d unread  ", entry.Unread), p.buildStyle("cyan", 0))
	}
	if entry.Alert {
		writer.writeText("needs you  ", alertStyle)
	}
	writer.writeText(sanitize.Line(entry.Task, writer.endColumn), detailStyle)
	writer.padTo(writer.endColumn, " ", emulator.Style{})
}

// buildStyle uses the terminal theme's color for colorName if there is one, so that it
// is legible on light and dark backgrounds.
func (p *panel) buildStyle(colorName string, attrs emulator.Attrs) emulator.Style {
	style := emulator.Style{Attrs: attrs}
	themeIndex := slices.Index([]string{"red", "green", "yellow", "blue", "purple", "cyan"}, colorName)
	switch {
	case !p.useColor:
	case colorName == "blue":
		style.Foreground = emulator.BasicColor(12) // normal blue is illegible in many dark themes
	case themeIndex >= 0:
		style.Foreground = emulator.BasicColor(themeIndex + 1)
	case colorName == "orange":
		style.Foreground = emulator.IndexedColor(208)
	case colorName == "pink":
		style.Foreground = emulator.IndexedColor(205)
	}
	return style
}

// rowWriter appends to row, up to endColumn.
type rowWriter struct {
	row       *emulator.Row
	endColumn int
}

// writeText appends text, truncated with an ellipsis if it does not fit.
func (w rowWriter) writeText(text string, style emulator.Style) {
	if remaining := w.endColumn - len(w.row.Cells); ansi.StringWidth(strings.TrimRight(text, " ")) > remaining {
		text = ansi.Truncate(text, remaining, "…")
	}
	w.row.Cells = emulator.AppendCells(w.row.Cells, text, style)
	w.row.Crop(w.endColumn)
}

// padTo repeats char up to column.
func (w rowWriter) padTo(column int, char string, style emulator.Style) {
	count := max(min(column, w.endColumn)-len(w.row.Cells), 0)
	w.row.Cells = append(w.row.Cells, slices.Repeat(emulator.AppendCells(nil, char, style), count)...)
}
