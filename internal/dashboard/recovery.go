package dashboard

import "teams/team"

// describeState returns member's Detail, with the time of its next retry if it has one.
func describeState(member team.MemberView) string {
	if member.RetryAt.IsZero() {
		return member.Detail
	}
	return "next attempt at " + formatTimestamp(member.RetryAt) + "; " + member.Detail
}

// renderSwitches returns a line for each change of a member's agent or model.
func renderSwitches(view *team.View) []string {
	var lines []string
	for _, member := range view.Members {
		for _, change := range member.Switches {
			lines = append(lines, sanitizeLine(formatTimestamp(change.At)+" "+member.Name+" switched "+change.String()))
		}
	}
	return lines
}
