package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/team"
)

// startOpenCodeWorker starts the member "worker" with the additional team file keys in memberKeys, and waits until it is idle.
// OpenCode uses much memory, so each test runs only one instance.
func startOpenCodeWorker(f *fixture, memberKeys string) *mockAgent {
	f.T.Helper()
	f.UseOpenCode(f.model)
	f.startTUIMembers("  - {name: worker, role: worker, agent: opencode, " + memberKeys + "}\n")
	worker := f.agents["worker"]
	worker.waitForState(team.Idle)
	return worker
}

// TestOpenCodeAcceptEdits also covers the TUI and the user's own permission rules.
func TestOpenCodeAcceptEdits(t *testing.T) {
	f := newFixture(t, "worker")
	f.WriteFile("opencode.json", `{"permission":{"bash":{"*":"allow","rm *":"deny","mkdir *":"allow"}}}`)
	worker := startOpenCodeWorker(f, "permissionMode: acceptEdits, model: mock/other")
	driver := getAgentDriver("opencode")
	tui := worker.getPane()
	f.runSteps(t,
		step{"edits", func() {
			checkAcceptEdits(worker, driver)
			f.assertContains(worker.pending.Model, "other")
		}},
		step{"user rules apply except a wildcard allow", func() {
			f.assertContains(worker.callTool(driver.newShellCall("rm README.md")), "forbids")
			f.assertExists("README.md", true)
			worker.callTool(driver.newShellCall("mkdir made"))
			f.assertExists("made", true)
		}},
		step{"approval in the pane", func() {
			worker.requestApproval(driver.newShellCall("mkdir more && touch yes"))
			worker.answerInPane("Allow once", "Enter")
			worker.waitForRequest()
			f.assertExists("yes", true)
			worker.waitForState(team.Working)
			worker.requestApproval(driver.newShellCall("mkdir no; touch no"))
			worker.answerInPane("Allow once", "Escape")
			worker.waitForRequest()
			f.assertExists("no", false)
		}},
		step{"a subagent needs approval", func() {
			input := stringMap{"description": "Help", "prompt": worker.getRoleMarker(), "subagent_type": "general"}
			worker.callTool(mockmodel.NewCall("task", input))
			worker.callAndDeny(driver.newShellCall("touch by-subagent"))
			f.assertExists("by-subagent", false)
			worker.replyWithText("HELPED")
			f.assertContains(worker.waitForRequest().NewText, "HELPED")
			worker.waitForState(team.Working)
		}},
		step{"interrupt", func() {
			f.WaitUntil("the turn to be interrupted", func() bool {
				tui.sendKeys("Escape")
				return worker.getStatus().State == team.Idle
			})
			worker.endTurn("too late")
		}},
		step{"delivery to a new session", func() {
			checkDeliveryToNewSession(worker, "interrupted")
			worker.endTurnAndWait()
		}},
		step{"the server requires a password", func() {
			commandLine := strings.Join(proc.ReadArgs(worker.getStatus().PID), " ")
			serverURL := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(commandLine)
			response, err := http.Get(serverURL + "/session")
			f.RequireNoError(err)
			defer response.Body.Close()
			f.assertContains(response.Status, "401")
		}},
		step{"exit", func() { worker.exitTUI("/exit") }},
	)
}

func TestOpenCodeBypassEnforcesDenialsAndRole(t *testing.T) {
	f := newFixture(t, "worker", "requester")
	f.UseOpenCode(f.model)
	f.UseCodex(f.model)
	f.disallowEditTools("worker")
	f.startTUIMembers(`
  - {name: worker, role: worker, agent: opencode, permissionMode: bypassPermissions}
  - {name: requester, role: requester, agent: codex, permissionMode: default}
`)
	requester := f.agents["requester"]
	requester.startTurn()
	f.MustRun("teams", "deny", requester.requestApproval(getAgentDriver("codex").newShellCall("touch no")).ID)
	checkBypassRestrictions(f.agents["worker"], getAgentDriver("opencode"))
}

func TestOpenCodePlanMode(t *testing.T) {
	f := newFixture(t, "worker")
	worker := startOpenCodeWorker(f, "permissionMode: plan")
	driver := getAgentDriver("opencode")
	planPath := regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(worker.startTurn().Text)
	worker.callTool(driver.newWriteCall(f.ResolvePath("early.txt"), "text"))
	f.assertExists("early.txt", false)
	question := worker.requestApproval(newJSONCall("question", `{"questions":[{"header":"Pick","question":"WHICH?",`+
		`"options":[{"label":"LEFT","description":"l"},{"label":"RIGHT","description":"r"}]}]}`))
	f.assertContains(fmt.Sprint(question.Kind, question.Prompts), "question", "WHICH?", "RIGHT")
	f.MustRun("teams", "deny", question.ID)
	worker.waitForRequest()
	worker.callTool(driver.newWriteCall(planPath, "THE PLAN"))
	for _, decision := range []string{"deny", "approve"} {
		approval := worker.requestApproval(mockmodel.NewCall("plan_exit", stringMap{}))
		f.assertContains(string(approval.Kind)+" "+approval.Text, "plan THE PLAN")
		f.MustRun("teams", decision, approval.ID)
		worker.waitForRequest()
	}
	worker.callAndApprove(driver.newWriteCall(f.ResolvePath("planned.txt"), "text"))
	f.assertExists("planned.txt", true)
	worker.endTurnAndWait()
}
