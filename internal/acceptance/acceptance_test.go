package acceptance

import (
	"testing"

	"teams/internal/teamtest"
	"teams/team"
)

func TestDeniedCallNeedsALaterConfirmation(t *testing.T) {
	roster := teamtest.NewRoster(t)
	roster.Goal = "Write fix.txt"
	teamtest.RequireContains(t, FindObjection(roster, " ").Reason, "no final answer")
	roster.Acceptance.Verdict = &team.Verdict{GoalMet: true}
	roster.Acceptance.AddUnapprovedCall(team.ApprovalRequest{Member: "ann", Tool: "Write", Text: "fix.txt"})
	teamtest.RequireContains(t, FindObjection(roster, "Done").Request, "ann, Write: fix.txt")
	roster.Acceptance.Verdict = &team.Verdict{GoalMet: true}
	teamtest.RequireEqual(t, FindObjection(roster, "Done"), nil)
}

func TestFailedGoalNeedsANewVerdictAfterResume(t *testing.T) {
	roster := teamtest.NewRoster(t)
	roster.Acceptance.Verdict = &team.Verdict{Reason: "no database"}
	teamtest.RequireContains(t, FindObjection(roster, "Sorry").Reason, "no database")
	roster.Acceptance.Resume()
	teamtest.RequireContains(t, FindObjection(roster, "Sorry").Request, "resumed")
}

func TestAnswerIsValidatedAgainstTheSchema(t *testing.T) {
	roster := teamtest.NewRoster(t)
	schema, err := ParseSchema([]byte(`{"type": "object", "required": ["verdict"], "properties": {"verdict": {"enum": ["pass"]}}}`))
	teamtest.RequireNoError(t, err)
	roster.Acceptance.OutputSchema = schema
	for answer, expectedValid := range map[string]bool{
		`{"verdict":"pass","note":"` + "```" + `"}`:   true,
		"Here:\n```json\n{\"verdict\":\"pass\"}\n```": true,
		`{"verdict":"other"}`:                         false,
		"It passes.":                                  false,
	} {
		if objection := FindObjection(roster, answer); (objection == nil) != expectedValid {
			t.Errorf("answer %q: got objection %+v", answer, objection)
		}
	}
	for _, invalid := range []string{"", "{", "[]", `{"type":5}`, `{"$ref":"other.json"}`, `{"$schema":"draft-03"}`} {
		if _, err := ParseSchema([]byte(invalid)); err == nil {
			t.Errorf("the schema %q was accepted", invalid)
		}
	}
}
