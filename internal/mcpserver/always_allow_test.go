package mcpserver

import (
	"testing"

	"teams/internal/identity"
	"teams/team"
)

func TestAlwaysAllowShowsTheRuleFirst(t *testing.T) {
	fixture := newRelayFixture(t, paneSize{columns: 100, rows: 40})
	responses := make(chan team.ApprovalResponse, 1)
	go func() {
		request := team.ApprovalRequest{Kind: team.PermissionApproval, Tool: "Bash", Text: "npm test", Rules: []string{"Bash(npm test *)"}}
		response, err := fixture.service.RequestApproval(t.Context(), identity.Member("ann"), request)
		if err != nil {
			t.Error(err)
		}
		responses <- response
	}()
	for _, answer := range []string{"2. Back", "1. Add the rule"} {
		fixture.waitForForm("npm test").selectLabel("4. Always allow for this team")
		fixture.waitForForm("Bash(npm test *)").selectLabel(answer)
	}
	response := receiveValue(t, responses)
	rules, err := fixture.service.ListAllowRules(t.Context(), identity.User())
	if !response.Allow || err != nil || len(rules) != 1 {
		t.Errorf("got response %+v, rules %q, error %v; expected an approval and one rule", response, rules, err)
	}
}
