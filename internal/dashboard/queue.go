package dashboard

import (
	"fmt"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

// renderQueue returns the completions in the merge queue, oldest first.
func renderQueue(view *team.View, width int) []string {
	if len(view.Queue) == 0 {
		return nil
	}
	lines := []string{"Merge queue:"}
	for _, item := range view.Queue {
		state := strings.ReplaceAll(string(item.State), "_", " ")
		if item.State == team.InReview && item.Reviewer != "" {
			state += " by " + item.Reviewer
		}
		line := "  " + sanitize.Line(fmt.Sprintf("#%s %s (%s): %s", item.TaskID, state, item.Owner, item.Subject), 300)
		if width > 0 {
			line = truncateLine(line, width)
		}
		lines = append(lines, line)
	}
	return lines
}
