package dashboard

import (
	tea "charm.land/bubbletea/v2"

	"teams/backends"
)

// input is a key press or a paste.
type input struct {
	key  string // such as "a", "enter" or "ctrl+c"; empty for a paste, which is never a command
	text string // what it inserts in a form
}

// handleInput routes event to the running action, the form, the page or the overview.
func (m *model) handleInput(event input) tea.Cmd {
	if m.action != nil {
		m.action.handleInput(event)
		return nil
	}
	m.notice = notice{}
	switch {
	case m.form != nil:
		return m.handleFormInput(event)
	case event.key == "ctrl+c":
		m.quitting = true
	case event.key == "d":
		return m.openDiff(m.getDiffTarget())
	case event.key == "D":
		return m.openDiff("")
	case event.key == "o":
		m.openPane()
	case event.key == "m" && m.canModifyTeam():
		m.form = m.source.newMessageForm(m.getCurrentMember())
	case m.page != nil:
		return m.handlePageKey(event.key)
	default:
		m.handleOverviewKey(event.key)
	}
	return nil
}

// getScrollDelta returns the number of rows by which key moves, or 0 if it is not a movement key.
func getScrollDelta(key string, visibleCount, rowCount int) int {
	switch key {
	case "up", "k":
		return -1
	case "down", "j":
		return 1
	case "pgup", "b":
		return -max(visibleCount-1, 1)
	case "pgdown", "space":
		return max(visibleCount-1, 1)
	case "home", "g":
		return -rowCount
	case "end", "G":
		return rowCount
	}
	return 0
}

// getCurrentMember returns the member that the open page or the selected row refers to, or "".
func (m *model) getCurrentMember() string {
	if m.page != nil {
		return m.page.member
	}
	if selected := m.newPageForSelection(); selected != nil {
		return selected.member
	}
	return ""
}

// explainUnavailablePane returns why the current member's pane cannot be opened, or "" if it can.
func (m *model) explainUnavailablePane() string {
	view := m.source.view
	member, found := m.source.findMember(m.getCurrentMember())
	switch {
	case view.Mode == backends.Headless:
		return "A headless team has no panes."
	case !found:
		return "Select a member first."
	case !hasPane(view, member):
		return member.Name + " has no pane."
	}
	return ""
}

func (m *model) canOpenPane() bool { return m.explainUnavailablePane() == "" }

// openPane quits with the current member as the result of Run.
func (m *model) openPane() {
	if reason := m.explainUnavailablePane(); reason != "" {
		m.showError(reason)
		return
	}
	m.selectedMember = m.getCurrentMember()
	m.quitting = true
}
