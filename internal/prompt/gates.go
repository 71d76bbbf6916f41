package prompt

import (
	"fmt"

	"teams/internal/worktree"
	"teams/team"
)

// describeGates tells member what a completion must pass, and where the team's work is.
func describeGates(roster *team.Roster, member team.Member) (text string) {
	if roster.Check != "" {
		text += " Every task must pass `" + EscapeTags(roster.Check) + "` to be completed."
	}
	switch roster.Reviewer {
	case "":
	case member.Name:
		text += " You review each task before it is completed; its diff is sent to you."
	default:
		text += " " + roster.Reviewer + " reviews each task when its owner completes it."
	}
	if !roster.HasWorktrees() && !roster.Template.Worktree {
		return text
	}
	branch := worktree.Repo{BranchPrefix: roster.BranchPrefix}.IntegrationBranch()
	if member.Worktree {
		return text + fmt.Sprintf(" The team's branch is %s; `teams diff` shows its changes since the base commit.", branch)
	}
	return text + fmt.Sprintf(" Teammates work in git worktrees, so their work is not in your directory. Each completed task is one commit "+
		"on the branch %s, whose base is the user's HEAD at the start. Read the work with `teams diff [ID]` or `git show %[1]s:PATH`. "+
		"To run it: `d=$(mktemp -d) && git archive %[1]s | tar -xC $d`. Do not merge or check out that branch; the user runs `teams merge`.",
		branch)
}
