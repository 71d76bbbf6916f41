package e2e_test

import (
	"os"
	"regexp"
	"strings"

	"teams/internal/mockmodel"
	"teams/team"
)

// tuiTeamName is the name of the team that startTUIMembers starts.
const tuiTeamName = "tui"

// startTUIMembers is startMembers in a window that is large enough for the agents' TUIs.
func (f *fixture) startTUIMembers(membersYAML string) {
	f.T.Helper()
	f.startMembers(membersYAML + "name: " + tuiTeamName + "\n")
	f.MustRun("tmux", "resize-window", "-x", "300", "-y", "120")
}

// answerInPane waits for promptText in the member's TUI, and repeats key until the approval request closes.
func (a *mockAgent) answerInPane(promptText, key string) {
	a.T.Helper()
	tui := a.getPane()
	tui.waitForText(promptText)
	tui.sendKeyUntil(key, "the approval request to close", func() bool { return a.getStatus().approval.ID == "" })
}

// exitTUI submits command in the member's TUI and waits until the member is stopped.
func (a *mockAgent) exitTUI(command string) {
	a.T.Helper()
	a.getPane().submitLine(command, func() bool { return a.getStatus().State == team.Stopped })
}

// checkDeliveryToNewSession enters /new in the agent's TUI, which must display oldSessionText until then,
// and checks that the next message is delivered to the new session. It leaves that turn open.
func checkDeliveryToNewSession(agent *mockAgent, oldSessionText string) {
	tui := agent.getPane()
	tui.waitForText(oldSessionText)
	tui.submitLine("/new", func() bool { return !tui.containsText(oldSessionText) })
	tui.submitLine("FRESH", func() bool {
		_, found := agent.model.WaitForRequest(0, func(request mockmodel.Request) bool { return strings.Contains(request.FirstText, "FRESH") })
		return found
	})
	agent.waitForState(team.Idle)
	request := agent.startTurn()
	// A new session receives the member's earlier messages in this block.
	conversation := regexp.MustCompile(`(?s)<teams-history .*</teams-history>`).ReplaceAllString(request.Text, "")
	if !strings.Contains(request.FirstText, "FRESH") || strings.Contains(conversation, oldSessionText) {
		agent.T.Fatalf("expected delivery to the new session, got this session:\n%s", request.Text)
	}
}

// checkAcceptEdits checks that acceptEdits allows ordinary files in the working directory, and no others.
// It leaves the turn open.
func checkAcceptEdits(agent *mockAgent, driver agentDriver) {
	agent.startTurn()
	agent.callTool(driver.newWriteCall(agent.ResolvePath("plain.txt"), "text"))
	agent.assertExists("plain.txt", true)
	agent.RequireNoError(os.Symlink(agent.Home, agent.ResolvePath("link")))
	for _, path := range []string{".envrc", "link/outside.txt"} {
		agent.callAndDeny(driver.newWriteCall(agent.ResolvePath(path), "text"))
		agent.assertExists(path, false)
	}
}

// checkBypassRestrictions checks that the role and earlier denials apply in bypassPermissions mode.
// The agent's role must disallow edits, and the user must have denied `touch no`.
func checkBypassRestrictions(agent *mockAgent, driver agentDriver) {
	agent.startTurn()
	agent.callTool(driver.newShellCall("touch unprompted"))
	agent.assertExists("unprompted", true)
	agent.callTool(driver.newWriteCall(agent.ResolvePath("forbidden.txt"), "text"))
	agent.assertExists("forbidden.txt", false)
	agent.callAndDeny(driver.newShellCall("touch  no"))
	agent.assertExists("no", false)
	agent.endTurnAndWait()
}
