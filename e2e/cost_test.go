package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/mockmodel"
	"teams/team"
)

func (f *fixture) readStatusView() (view team.View) {
	f.T.Helper()
	f.RequireNoError(json.Unmarshal([]byte(f.Run("teams", "status", "--json").Stdout), &view))
	return view
}

func TestTokensAreAttributedToTasks(t *testing.T) {
	f, ann := startActivityTeam(t, "claude", "headless")
	f.MustRun("teams", "task", "add", "first "+ann.newTrigger())
	ann.waitForRequest()
	ann.callTool(newJSONCall("Bash", `{"command":"true"}`))
	f.MustRun("teams", "task", "add", "second", "--after", "1")
	ann.callTeamTool("update_task", `{"id":"1","status":"completed","result":"done"}`)
	firstRequestCount := int64(ann.countRequests() - 1)
	ann.finishTask(`{"id":"2","status":"completed","result":"done"}`, "ok")
	tokensPerRequest := team.Usage{
		Input: mockmodel.ReplyUsage.Input, Output: mockmodel.ReplyUsage.Output,
		CacheRead: mockmodel.ReplyUsage.CacheRead, CacheWrite: mockmodel.ReplyUsage.CacheWrite,
	}.Total()
	f.WaitUntil("the tokens of both tasks", func() bool {
		tasks := f.readStatusView().TaskUsage
		return len(tasks) == 2 && tasks[0].Tokens.Total()+tasks[1].Tokens.Total() == int64(ann.countRequests())*tokensPerRequest
	})
	expected := firstRequestCount * tokensPerRequest
	if actual := f.readStatusView().TaskUsage[0].Tokens.Total(); actual != expected {
		t.Errorf("task 1 has %d tokens, expected %d", actual, expected)
	}
	f.waitForOutput("#2 second", "status")
	f.waitForOutput("76% hit rate", "status")
	f.waitForOutput(fmt.Sprint(expected, " tokens, 76% cache hit rate"), "report")
}

func TestCostBudgetEndsATurnThatNeverEnds(t *testing.T) {
	f := newFixture(t, "ann")
	f.UseClaude(f.model)
	f.writeUserSettings(`{"permissions": {"allow": ["Bash"]}}`)
	ann := f.agents["ann"]
	teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\nmembers: [{name: ann, role: ann, context: fresh}]\n")
	f.MustRun("teams", "up", "-f", teamFile, "--teammate-mode", "headless", "--detach", "--max-cost", "100")
	var costs []float64
	for index := range 2 { // the second task starts a new context, with its own total
		f.MustRun("teams", "task", "add", ann.newTrigger())
		ann.waitForRequest()
		ann.finishTask(fmt.Sprintf(`{"id":"%d","status":"completed","result":"done"}`, index+1), "ok")
		costs = append(costs, f.readStatusView().Tokens.CostUSD/float64(ann.countRequests()))
	}
	if costs[0] == 0 || math.Abs(costs[1]-costs[0]) > costs[0]/100 {
		t.Fatalf("expected one cost for each request, got the averages %v", costs)
	}
	spentUSD := f.readStatusView().Tokens.CostUSD
	f.MustRun("teams", "down")

	f.assertExitCode(f.Run("teams", "resume", "--detach", "--max-cost", fmt.Sprint(spentUSD/2)), int(errkind.Limit))
	f.MustRun("teams", "resume", "--detach", "--max-cost", fmt.Sprint(spentUSD+costs[0]*1.5))
	ann.startTurn()
	ann.callTool(newJSONCall("Bash", `{"command":"true"}`))
	if outcome := f.readStatusView().Outcome; outcome != nil {
		t.Fatalf("the run ended within its budget: %s", outcome.Reason)
	}
	ann.startToolCall(newJSONCall("Bash", `{"command":"true"}`))
	f.WaitUntil("the end of the run", func() bool {
		return strings.Contains(f.MustRun("teams", "report"), "is spent")
	})
}

func TestCostBudgetIsRefusedWithoutReportedCost(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct{ member, mode, maxCost, expected string }{
		{"agent: codex", "headless", "5", "codex does not report its cost"},
		{"agent: gemini", "headless", "5", "gemini does not report its cost"},
		{"agent: claude", "tmux", "5", "only in the mode headless"},
		{"command: [sleep, '1']", "headless", "5", "a team of commands"},
		{"agent: claude", "headless", "0", "greater than 0"},
		{"agent: claude", "headless", "-1", "positive amount"},
		{"agent: claude", "headless", "NaN", "positive amount"},
	} {
		teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\nmembers: [{name: ann, " + test.member + "}]\n")
		result := f.Run("teams", "up", "-f", teamFile, "--teammate-mode", test.mode, "--detach", "--max-cost="+test.maxCost)
		f.assertExitCode(result, int(errkind.Usage))
		if !strings.Contains(result.Stderr, test.expected) {
			t.Errorf("%+v: got %s", test, result.Stderr)
		}
	}
}

func TestForkIsNotChargedForTheLead(t *testing.T) {
	f := newFixture(t, "ann")
	f.UseClaude(f.model)
	f.MustRun("teams", "up", "THE-GOAL", "--teammate-mode", "headless", "--detach", "--max-cost", "100")
	waitForCostPerToken := func(memberIndex int) (costUSD float64) {
		f.WaitUntil("an idle member with a cost", func() bool {
			member := f.readStatusView().Members[memberIndex]
			costUSD = member.Tokens.CostUSD / float64(member.Tokens.Total())
			return member.State == team.Idle && member.Tokens.CostUSD > 0 && member.Tokens.Total() > 0
		})
		return costUSD
	}
	waitForCostPerToken(0)
	f.MustRun("teams", "restart", "lead") // Claude Code records a session's cost when it exits
	expected := waitForCostPerToken(0)
	f.MustRun("teams", "spawn", "ann", "Wait.", "--fork")
	if actual := waitForCostPerToken(1); math.Abs(actual-expected) > expected/100 {
		t.Errorf("the fork's cost for each token is %v, expected %v", actual, expected)
	}
}
