package dashboard

// cursor is the selection and the scroll position of a section.
type cursor struct {
	// rowKey identifies the selected row, so that the selection survives insertions and removals.
	// It is empty until the user moves the cursor, which selects the section's default row.
	rowKey       string
	index        int
	scrollOffset int
	visibleCount int
}

// resolveIndex updates and returns the index of the selected row of list.
func (c *cursor) resolveIndex(list section) int {
	if c.rowKey == "" {
		c.index = list.defaultIndex
	} else if c.index >= list.rowCount || list.getRowKey(c.index) != c.rowKey {
		for index := range list.rowCount {
			if list.getRowKey(index) == c.rowKey {
				c.index = index
				break
			}
		}
	}
	c.index = clampIndex(c.index, list.rowCount-1)
	return c.index
}

// clampIndex limits index to the range from 0 to maxIndex. It returns 0 if maxIndex is negative.
func clampIndex(index, maxIndex int) int { return max(min(index, maxIndex), 0) }

// newPageForSelection returns the detail page of the selected row, or nil if the focused section is empty.
func (m *model) newPageForSelection() *page {
	list := m.buildSection(m.focus)
	if list.rowCount == 0 {
		return nil
	}
	return list.newPage(m.cursors[m.focus].resolveIndex(list))
}

func (m *model) handleOverviewKey(key string) {
	switch key {
	case "q", "esc":
		m.quitting = true
	case "?":
		m.page = newHelpPage(m.isReadOnly())
	case "tab":
		m.moveFocus(1)
	case "shift+tab":
		m.moveFocus(sectionCount - 1)
	case "a":
		if m.canModifyTeam() {
			m.form = m.source.newTaskForm()
		}
	case "!":
		if m.buildSection(inboxSection).rowCount > 0 {
			m.focus = inboxSection
			m.cursors[inboxSection] = cursor{}
			m.page = m.newPageForSelection()
		}
	case "enter", "i":
		if key == "enter" && m.focus == membersSection && m.canOpenPane() {
			m.openPane()
		} else {
			m.page = m.newPageForSelection()
		}
	default:
		m.moveCursor(key)
	}
}

func (m *model) moveCursor(key string) {
	list := m.buildSection(m.focus)
	selection := &m.cursors[m.focus]
	delta := getScrollDelta(key, selection.visibleCount, list.rowCount)
	if delta == 0 || list.rowCount == 0 {
		return
	}
	selection.index = clampIndex(selection.resolveIndex(list)+delta, list.rowCount-1)
	selection.rowKey = list.getRowKey(selection.index)
	if m.focus == messagesSection && selection.index == list.defaultIndex {
		selection.rowKey = "" // on the last row, the cursor follows new messages
	}
}

// moveFocus advances the focus by step sections, cyclically, and skips an empty inbox.
func (m *model) moveFocus(step sectionID) {
	if m.focus == messagesSection {
		m.cursors[messagesSection].rowKey = ""
	}
	m.focus = (m.focus + step) % sectionCount
	if m.focus == inboxSection && m.buildSection(inboxSection).rowCount == 0 {
		m.moveFocus(step)
	}
}

func (m *model) renderOverview(height int) []string {
	var sections [sectionCount]section
	var fullHeights [sectionCount]int
	for id := range sectionID(sectionCount) {
		sections[id] = m.buildSection(id)
		if id != inboxSection || sections[id].rowCount > 0 {
			fullHeights[id] = 1 + len(sections[id].columnHeaders) + sections[id].rowCount
		}
	}
	if fullHeights[m.focus] == 0 {
		m.focus = membersSection
	}
	var lines []string
	for id, sectionHeight := range allocateHeights(height, fullHeights, m.focus) {
		if sectionHeight > 0 {
			lines = append(lines, renderSection(sections[id], &m.cursors[id], sectionID(id) == m.focus, m.width, sectionHeight)...)
		}
	}
	return lines
}

// renderSection returns height lines of list, and scrolls selection so that the selected row is visible.
func renderSection(list section, selection *cursor, focused bool, width, height int) []string {
	columnHeaders := list.columnHeaders[:clampIndex(height-2, len(list.columnHeaders))] // omitted if no row would fit
	visibleCount := height - 1 - len(columnHeaders)
	selectedIndex := selection.resolveIndex(list)
	offset := min(selection.scrollOffset, selectedIndex)
	if selection.rowKey == "" {
		offset = selectedIndex - 1 // the preceding row gives context
	}
	offset = clampIndex(max(offset, selectedIndex-visibleCount+1), list.rowCount-visibleCount)
	selection.scrollOffset = offset
	selection.visibleCount = visibleCount

	lines := []string{renderHeading(list.title, formatVisibleRange(offset, visibleCount, list.rowCount), focused, width)}
	for _, header := range columnHeaders {
		lines = append(lines, makePadding(gutterWidth)+header)
	}
	for index, row := range list.renderRows(offset, offset+visibleCount) {
		lines = append(lines, renderSelectionMarker(focused && offset+index == selectedIndex)+row)
	}
	return lines
}

// allocateHeights distributes available lines round-robin, with a double share for the focused section.
func allocateHeights(available int, fullHeights [sectionCount]int, focus sectionID) [sectionCount]int {
	var heights [sectionCount]int
	for range available {
		for _, id := range []sectionID{focus, inboxSection, membersSection, tasksSection, messagesSection} {
			if available > 0 && heights[id] < fullHeights[id] {
				heights[id]++
				available--
			}
		}
	}
	return heights
}
