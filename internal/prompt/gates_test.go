package prompt_test

import (
	"testing"

	"teams/internal/prompt"
	"teams/internal/teamtest"
)

func TestLeadAndReviewerAreToldWhereTheWorkIs(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann")
	roster.BranchPrefix = "teams/api"
	roster.Reviewer = "ann"
	roster.FindMember("ann").Worktree = true
	for _, member := range roster.Members {
		text := prompt.InitialPrompt("api", roster, member)
		for _, expected := range []string{"worktree", "teams/api/integration", "base", "teams diff", "review"} {
			teamtest.RequireContains(t, text, expected)
		}
	}
}
