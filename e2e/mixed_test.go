package e2e_test

import (
	"fmt"
	"strconv"
	"testing"
)

// TestMixedTeam runs a chain of tasks through all four agents. Each task is delivered with the result
// of the previous task, and each member sends a message to the previous member.
func TestMixedTeam(t *testing.T) {
	drivers := listAgentDrivers()
	var names []string
	for _, driver := range drivers {
		names = append(names, driver.agent)
	}
	f := newFixture(t, names...)
	membersYAML, tasksYAML := "", "tasks:\n"
	for index, driver := range drivers {
		driver.install(f.Env, f.model)
		membersYAML += fmt.Sprintf("  - {name: %[1]s, agent: %[1]s, role: %[1]s, permissionMode: default}\n", driver.agent)
		dependency := ""
		if index > 0 {
			dependency = names[index-1]
		}
		tasksYAML += fmt.Sprintf(
			"  - {key: %[1]s, subject: Step %[2]d, description: %[3]s, owner: %[1]s, after: [%[4]s], check: grep -q %[1]s order.txt}\n",
			driver.agent, index+1, f.agents[driver.agent].newTrigger(), dependency)
	}
	f.startMembers(membersYAML + tasksYAML)

	for index, driver := range drivers {
		agent := f.agents[driver.agent]
		taskID := strconv.Itoa(index + 1)
		assignment := agent.waitForRequest().NewText
		if index > 0 {
			previous := f.agents[names[index-1]]
			f.assertContains(assignment, "RESULT OF "+previous.name)
			f.assertTaskStatus(strconv.Itoa(index), "completed")
			agent.sendMessage(previous.name, "Thanks "+previous.newTrigger())
			f.assertContains(previous.waitForRequest().NewText, "Thanks", agent.name)
			previous.endTurnAndWait()
		}
		agent.callAndApprove(driver.newShellCall("echo " + driver.agent + " >> order.txt"))
		agent.finishTask(fmt.Sprintf(`{"id":%q,"status":"completed","result":"RESULT OF %s"}`, taskID, driver.agent), "ok")
		f.assertTaskStatus(taskID, "completed")
	}
	const expected = "claude\ncodex\nopencode\ngemini\n"
	if actual := f.ReadFile("order.txt"); actual != expected {
		t.Errorf("order.txt: got %q, expected %q", actual, expected)
	}
	f.MustRun("teams", "down")
	f.waitForAllProcessesToExit()
}
