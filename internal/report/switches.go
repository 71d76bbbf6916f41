package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/team"
)

// FormatSwitches returns one line for each change of a member's agent or model, in order of time.
func (r *Report) FormatSwitches() string {
	var lines []string
	for _, member := range r.Members {
		for _, change := range member.Switches {
			lines = append(lines, formatSwitch(member.Name, change))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func formatSwitch(member string, change team.AgentSwitch) string {
	return sanitizeLine(fmt.Sprintf("%s %s switched %s", change.At.Local().Format(time.DateTime), member, change))
}
