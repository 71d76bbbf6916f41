package dashboard

import (
	"testing"

	"teams/internal/identity"
	"teams/team"
)

func TestAlwaysAllowKeyAddsTheDisplayedRule(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	waitForResponse := fixture.requestApproval(team.ApprovalRequest{
		Member: "backend", Kind: team.PermissionApproval, Tool: "Bash", Text: "npm test", Rules: []string{"Bash(npm test *)"},
	})
	terminal := fixture.startDashboard(identity.User())
	terminal.waitForText("backend asks to use Bash")
	terminal.sendKeys("!")
	terminal.waitForText("Always allow for this team", "Bash(npm test *)", "A always allow")
	terminal.sendKeys("A")
	if !waitForResponse().Allow {
		t.Error("the request was not allowed")
	}
	if rules, err := fixture.service.ListAllowRules(t.Context(), identity.User()); err != nil || len(rules) != 1 {
		t.Errorf("got rules %q and error %v, expected one rule", rules, err)
	}
}
