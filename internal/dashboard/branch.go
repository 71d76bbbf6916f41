package dashboard

import (
	"fmt"

	"teams/team"
)

// renderBranch returns the line with the integration branch and its base, or nil if the team has no worktrees.
func renderBranch(view *team.View) []string {
	if view.Branch == "" {
		return nil
	}
	line := "Branch: " + view.Branch
	if view.Base != nil {
		line += fmt.Sprintf(", base %.12s", view.Base.Commit) + includeIf(view.Base.Branch != "", " ("+view.Base.Branch+")")
	}
	return []string{sanitizeLine(line)}
}
