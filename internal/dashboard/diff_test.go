package dashboard

import (
	"testing"

	"teams/internal/identity"
	"teams/team"
)

func TestDiffKeysShowMemberAndTeamChanges(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	ctx := t.Context()
	var roster *team.Roster
	fixture.RequireNoError(fixture.service.Store().UpdateRoster(ctx, func(stored *team.Roster) ([]team.Event, error) {
		roster = stored
		roster.Members[1].Worktree = true
		return []team.Event{{Kind: team.MemberJoined, Member: "backend"}}, nil
	}))
	fixture.RequireNoError(fixture.service.PrepareWorktree(ctx, identity.System(), roster, roster.Members[1]))
	fixture.WriteFile(fixture.service.Repo(roster).WorktreeDir("backend")+"/limiter.txt", "token bucket\n")

	terminal := fixture.startDashboard(identity.User())
	terminal.sendKeys(keyDown + "d")
	terminal.waitForText("Changes of backend", "+++ b/limiter.txt", "+token bucket")
	terminal.sendKeys("D")
	terminal.waitForText("Changes of the team", "No changes.")
}
