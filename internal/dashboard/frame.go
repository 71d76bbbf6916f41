package dashboard

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"teams/internal/numfmt"
	"teams/team"
)

// The smallest terminal in which the dashboard is usable.
const (
	minTerminalWidth  = 30
	minTerminalHeight = 8
)

// renderFrame returns the contents of the terminal, and records which rows of a page it includes.
func (m *model) renderFrame() string {
	if m.width < minTerminalWidth || m.height < minTerminalHeight {
		return "Too small; q quits"
	}
	header := m.renderHeader()
	var footer []string
	if m.form != nil {
		footer = m.form.render(m.width, m.height/3)
	}
	footer = append(footer, m.renderNotice()...)

	body := make([]string, max(m.height-len(header)-len(footer)-1, 0))
	if m.page != nil {
		copy(body, m.page.render(m.width, len(body)))
	} else {
		copy(body, m.renderOverview(len(body)))
	}
	footer = append(footer, m.renderKeyHints()) // after the body, which updates page.fullyDisplayed
	lines := slices.Concat(header, body, footer)[:m.height]
	for index, line := range lines {
		lines[index] = truncateLine(line, m.width)
	}
	return strings.Join(lines, "\n")
}

func (m *model) renderHeader() []string {
	view := m.source.view
	lines := []string{joinFields(renderHeadline(view), formatTokenBudget(view, numfmt.FormatCompact), numfmt.FormatUSD(view.Tokens.CostUSD))}
	shutdownLines := describeShutdown(view)
	for _, text := range shutdownLines {
		lines = append(lines, styleAlert.renderUntrusted(text))
	}
	if shutdownLines == nil && m.page == nil && view.Goal != "" {
		lines = append(lines, styleFaint.renderUntrusted(view.Goal))
	}
	return lines
}

// renderNotice wraps the notice instead of truncating it, because an error message ends with its fix.
func (m *model) renderNotice() []string {
	var lines []string
	remaining := sanitizeLine(m.notice.text)
	for remaining != "" && len(lines) < m.height/4 {
		end := findWrapOffset(remaining, m.width)
		lines = append(lines, m.notice.style.render(remaining[:end]))
		remaining = remaining[end:]
	}
	return lines
}

// renderKeyHints returns the hints that fit the width. It always keeps the last, which is the exit key.
func (m *model) renderKeyHints() string {
	var hints []string
	for _, hint := range m.listKeyHints() {
		keys, description, _ := strings.Cut(hint, " ")
		hints = append(hints, styleBold.render(keys)+styleFaint.render(" "+description))
	}
	for len(hints) > 1 && lipgloss.Width(joinFields(hints...)) > m.width {
		hints = slices.Delete(hints, len(hints)-2, len(hints)-1)
	}
	return joinFields(hints...)
}

// listKeyHints returns "KEY description" for each enabled key, in order of importance.
func (m *model) listKeyHints() []string {
	writable := m.canModifyTeam()
	switch {
	case m.action != nil:
		return []string{"ctrl+c cancel"}
	case m.form != nil:
		return m.form.listKeyHints()
	case m.page != nil:
		request := m.page.approval
		canAnswer := request != nil && writable && m.source.isApprovalPending(request.ID)
		canAllow := canAnswer && m.page.fullyDisplayed
		return removeEmpty(
			includeIf(m.page.visibleCount < len(m.page.rows), "space/↑↓ scroll"),
			includeIf(canAllow && request.Kind != team.UserQuestion, "y allow"),
			includeIf(canAllow && request.Kind == team.UserQuestion, "y answer"),
			includeIf(canAllow && len(request.Rules) > 0, "A always allow"),
			includeIf(canAnswer, "n deny"),
			includeIf(writable, "m message"),
			includeIf(m.canOpenPane(), "o pane"),
			"esc back",
		)
	}
	enterHint := "enter read"
	if m.focus == membersSection && m.canOpenPane() {
		enterHint = "enter pane"
	}
	return removeEmpty("tab section", enterHint, includeIf(writable, "m message"), includeIf(writable, "a add task"),
		includeIf(m.source.view.Branch != "", "d diff"), "? keys", "q quit")
}
