package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"teams/team"
)

// finishTask calls update_task with inputJSON, and waits until the member is idle. If the agent
// cannot end its turn without a closing request, it replies to that request with finalMessage.
func (a *mockAgent) finishTask(inputJSON, finalMessage string) {
	a.T.Helper()
	call := a.newTeamToolCall("update_task", inputJSON)
	a.startToolCall(call)
	a.WaitUntil(a.name+" to finish its task", func() bool {
		if len(a.requests) == 0 {
			return a.getStatus().State == team.Idle
		}
		if strings.Contains(a.waitForRequest().NewText, deferredCallNotice) {
			call.ID += "again"
			a.startToolCall(call)
		} else {
			a.endTurn(finalMessage)
		}
		return false
	})
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.testControlled = false
}

func TestForkAndFreshContextOfOtherAgents(t *testing.T) {
	for _, agentName := range []string{"codex", "opencode"} {
		t.Run(agentName, func(t *testing.T) {
			f := newFixture(t, "ann")
			getAgentDriver(agentName).install(f.Env, f.model)
			f.MustRun("teams", "up", "THE-GOAL", "--agent", agentName, "--teammate-mode", "headless", "--detach")
			leadRequest := f.waitForDelivery("THE-GOAL")
			f.MustRun("teams", "send", "lead", "LEAD-KNOWLEDGE")
			f.waitForDelivery("LEAD-KNOWLEDGE")
			ann := f.agents["ann"]
			f.MustRun("teams", "task", "add", ann.newTrigger())
			f.MustRun("teams", "spawn", "ann", ann.getRoleMarker(), "--fork", "--context", "fresh")
			forkRequest := ann.waitForRequest()
			f.assertContains(forkRequest.Text, "LEAD-KNOWLEDGE", "You are not the lead")
			if forkRequest.System != leadRequest.System || !strings.HasPrefix(forkRequest.Text, leadRequest.Text) {
				t.Errorf("the fork's prompt does not start with the lead's:\n%s\n\n%s",
					forkRequest.System+forkRequest.Text, leadRequest.System+leadRequest.Text)
			}
			processID := ann.getStatus().PID
			completionJSON := `{"id":%q,"status":"completed","result":"THE-RESULT"}`
			ann.finishTask(fmt.Sprintf(completionJSON, "1"), "ok")

			f.MustRun("teams", "task", "add", ann.newTrigger())
			freshRequest := ann.waitForRequest()
			f.assertContains(freshRequest.Text, "THE-GOAL", "THE-RESULT")
			if strings.Contains(freshRequest.Text, "LEAD-KNOWLEDGE") || ann.getStatus().PID != processID {
				t.Errorf("expected a new context in the same process, got:\n%s", freshRequest.Text)
			}
			ann.finishTask(fmt.Sprintf(completionJSON, "2"), "ok")
			f.assertTaskStatus("2", "completed")
		})
	}
}
