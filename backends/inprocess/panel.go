package inprocess

import (
	"slices"

	"teams/backends"
)

const (
	maxPanelRows   = 8
	minColumnWidth = 38
	maxNameWidth   = 20
)

// panelEntry is a member in the panel. Its pane is nil if it has not run in this process.
type panelEntry struct {
	Row
	pane *pane
}

// buildEntries returns an entry for each of rows, followed by one for each pane without a row.
func buildEntries(rows []Row, panes []*pane) []panelEntry {
	var entries []panelEntry
	for _, row := range rows {
		entries = append(entries, panelEntry{Row: row})
	}
	for _, current := range panes {
		if index := slices.IndexFunc(rows, func(row Row) bool { return row.Name == current.label.Name }); index >= 0 {
			entries[index].pane = current
		} else {
			entries = append(entries, panelEntry{Row{Label: current.label}, current})
		}
	}
	return entries
}

// panel is a separator line with key hints, above a grid of members.
type panel struct {
	entries      []panelEntry
	selectedName string // the visible member
	focused      bool
	cursorName   string // the target of the panel's keys while it is focused
	useColor     bool
}

// computeGrid lays out memberCount members in at most a quarter of terminalSize. It ignores
// their state, because each change of the panel's height makes every member redraw.
func computeGrid(terminalSize backends.Size, memberCount int) (columnCount, rowCount int) {
	memberCount = max(memberCount, 1)
	maxRows := min(max(terminalSize.Height/4, 1), maxPanelRows)
	columnCount = min((memberCount+maxRows-1)/maxRows, max(terminalSize.Width/minColumnWidth, 1))
	return columnCount, min((memberCount+columnCount-1)/columnCount, maxRows)
}

// computePaneSize returns the size of the area above the panel.
func computePaneSize(terminalSize backends.Size, memberCount int) backends.Size {
	_, rowCount := computeGrid(terminalSize, memberCount)
	return backends.Size{Width: max(terminalSize.Width, 2), Height: max(terminalSize.Height-rowCount-1, 1)}
}

func (p *panel) findIndex(name string) int {
	return slices.IndexFunc(p.entries, func(entry panelEntry) bool { return entry.Name == name })
}

// findNeighbor returns the member at offset 1 or -1 from name, wrapping around, or "" if the panel is empty.
func (p *panel) findNeighbor(name string, offset int) string {
	if len(p.entries) == 0 {
		return ""
	}
	return p.entries[(max(p.findIndex(name), 0)+offset+len(p.entries))%len(p.entries)].Name
}

func (p *panel) moveCursor(offset int) { p.cursorName = p.findNeighbor(p.cursorName, offset) }

func (p *panel) toggleFocus() {
	p.focused = !p.focused
	p.cursorName = p.selectedName
}

// getCurrentPage returns the page of pageSize entries that contains the cursor, or the
// selected member if the panel is not focused.
func (p *panel) getCurrentPage(pageSize int) []panelEntry {
	currentName := p.selectedName
	if p.focused {
		currentName = p.cursorName
	}
	start := max(p.findIndex(currentName), 0) / pageSize * pageSize
	return p.entries[start:min(start+pageSize, len(p.entries))]
}

// findMemberAt returns the member at x, y relative to the panel, or "".
func (p *panel) findMemberAt(terminalSize backends.Size, x, y int) string {
	columnCount, rowCount := computeGrid(terminalSize, len(p.entries))
	page := p.getCurrentPage(columnCount * rowCount)
	index := x/(terminalSize.Width/columnCount)*rowCount + y - 1
	if y > 0 && index >= 0 && index < len(page) {
		return page[index].Name
	}
	return ""
}
