package dashboard

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"teams/team"
)

// elapsedTickMsg redraws the elapsed times of the members' activities. It reloads nothing.
type elapsedTickMsg struct{}

// formatActivity returns text such as "Bash: npm test (1m40s)", or "". A positive maxWidth
// shortens the command, so that the elapsed time remains.
func formatActivity(activity team.Activity, maxWidth int) string {
	if activity.IsZero() {
		return ""
	}
	description := sanitizeLine(activity.Describe())
	elapsed := " " + activity.FormatElapsed(time.Now())
	if maxWidth > 0 {
		description = truncateLine(description, max(1, maxWidth-len(elapsed)))
	}
	return description + elapsed
}

// renderActivities returns a line for each member that runs a tool. A width of 0 disables truncation.
func renderActivities(view *team.View, width int) []string {
	var lines []string
	for _, member := range view.Members {
		if member.Activity.IsZero() {
			continue
		}
		prefix := member.Name + " runs "
		maxWidth := 0
		if width > 0 {
			maxWidth = max(1, width-len(prefix))
		}
		lines = append(lines, prefix+formatActivity(member.Activity, maxWidth))
	}
	return lines
}

// scheduleElapsedTick returns a command that sends an elapsedTickMsg, or nil if no activity is shown or one is pending.
func (m *model) scheduleElapsedTick() tea.Cmd {
	if m.isTickPending || !hasActivity(m.source.view) {
		return nil
	}
	m.isTickPending = true
	return tea.Tick(time.Second, func(time.Time) tea.Msg { return elapsedTickMsg{} })
}

func hasActivity(view *team.View) bool {
	return slices.ContainsFunc(view.Members, func(member team.MemberView) bool { return !member.Activity.IsZero() })
}
