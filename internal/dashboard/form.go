package dashboard

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
)

// form collects the arguments of an action.
type form struct {
	title        string
	submitLabel  string // describes Enter in the last field
	fields       []textField
	focusedIndex int
	newAction    func(values []string) action
}

func (m *model) handleFormInput(event input) tea.Cmd {
	current := m.form
	switch event.key {
	case "esc", "ctrl+c":
		m.form = nil
	case "tab":
		current.focusedIndex = (current.focusedIndex + 1) % len(current.fields)
	case "shift+tab":
		current.focusedIndex = (current.focusedIndex + len(current.fields) - 1) % len(current.fields)
	case "pgup", "pgdown":
		if m.page != nil {
			m.page.scroll(event.key)
		}
	case "enter":
		return m.advanceForm()
	default:
		current.fields[current.focusedIndex].handleInput(event)
	}
	return nil
}

// advanceForm validates the fields up to the focused one, then focuses the next or submits the form.
func (m *model) advanceForm() tea.Cmd {
	current := m.form
	var values []string
	for index, field := range current.fields[:current.focusedIndex+1] {
		if field.required && strings.TrimSpace(field.value()) == "" {
			current.focusedIndex = index
			m.showError("This field is required. Esc cancels.")
			return nil
		}
		values = append(values, field.value())
	}
	if len(values) < len(current.fields) {
		current.focusedIndex++
		return nil
	}
	return m.startAction(current.newAction(values))
}

// render returns the title and at most maxFields fields, including the focused one.
func (f *form) render(width, maxFields int) []string {
	labels := make([]string, len(f.fields))
	labelWidth := 0
	for index, field := range f.fields {
		labels[index] = truncateLine(sanitizeLine(field.label), width/2)
		labelWidth = max(labelWidth, lipgloss.Width(labels[index]))
	}
	offset := max(f.focusedIndex-maxFields+1, 0)
	visibleCount := min(maxFields, len(f.fields))
	lines := []string{renderHeading(styleBold.render(f.title), formatVisibleRange(offset, visibleCount, len(f.fields)), true, width)}
	for index := offset; index < offset+visibleCount; index++ {
		focused := index == f.focusedIndex
		prefix := renderSelectionMarker(focused) + labels[index] + makePadding(labelWidth-lipgloss.Width(labels[index])+columnGap)
		lines = append(lines, prefix+f.fields[index].render(width-lipgloss.Width(prefix), focused))
	}
	return lines
}

func (f *form) listKeyHints() []string {
	enterHint := "enter next"
	if f.focusedIndex == len(f.fields)-1 {
		enterHint = "enter " + f.submitLabel
	}
	hasOptions := len(f.fields[f.focusedIndex].options) > 0
	return removeEmpty(enterHint, includeIf(hasOptions, "↑↓ choose"), includeIf(len(f.fields) > 1, "tab field"), "esc cancel")
}
