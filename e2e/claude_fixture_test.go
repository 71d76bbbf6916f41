package e2e_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

// claudeFixture is the team "solo", whose only agent is the Claude Code teammate ann.
type claudeFixture struct {
	*fixture
	ann *mockAgent
}

func newClaudeFixture(t *testing.T, userSettingsJSON string) claudeFixture {
	f := newFixture(t, "ann")
	f.UseClaude(f.model)
	f.writeUserSettings(userSettingsJSON)
	return claudeFixture{f, f.agents["ann"]}
}

// tryStartTeam runs `teams up` with a lead that only sleeps.
func (f claudeFixture) tryStartTeam(teammateMode, permissionMode string, flags ...string) testenv.Result {
	teamFile := f.writeTeamFile("name: solo\nlead: {command: [sleep, '3600']}\n" +
		"members: [{name: ann, role: ann, brief: Wait., permissionMode: " + permissionMode + "}]\n")
	return f.Run("teams", append([]string{"up", "-f", teamFile, "--teammate-mode", teammateMode, "--detach"}, flags...)...)
}

// startTeam starts the team and waits until ann has processed its brief.
func (f claudeFixture) startTeam(teammateMode, permissionMode string, flags ...string) {
	f.T.Helper()
	f.assertExitCode(f.tryStartTeam(teammateMode, permissionMode, flags...), 0)
	f.waitForDelivery("Wait.")
	f.ann.waitForState(team.Idle)
}

// sendKeys looks up ann's pane on each call, because a resume replaces the pane.
func (f claudeFixture) sendKeys(keys ...string) {
	f.T.Helper()
	f.ann.getPane().sendKeys(keys...)
}

func (f claudeFixture) waitForPaneText(text string) {
	f.T.Helper()
	f.ann.getPane().waitForText(text)
}

func (f claudeFixture) enterLine(line string) {
	f.T.Helper()
	f.sendKeys("-l", line)
	f.waitForPaneText("❯ " + line)
	f.sendKeys("Enter")
}

// interruptTurn repeats Escape until ann is idle.
func (f claudeFixture) interruptTurn() {
	f.T.Helper()
	f.ann.getPane().sendKeyUntil("Escape", "the turn to end", func() bool { return f.ann.getStatus().State == team.Idle })
}

// assertDeliveredOnce runs a turn, and requires that the session contains text exactly once.
func (f claudeFixture) assertDeliveredOnce(text string) {
	f.T.Helper()
	if count := strings.Count(f.ann.startTurn().Text, text); count != 1 {
		f.T.Fatalf("the session contains %q %d times, expected 1", text, count)
	}
	f.ann.endTurnAndWait()
}

// readTranscripts returns the concatenated transcripts of all Claude Code sessions.
func (f claudeFixture) readTranscripts() string {
	paths, err := filepath.Glob(f.Home + "/.claude/projects/*/*.jsonl")
	f.RequireNoError(err)
	var transcripts strings.Builder
	for _, path := range paths {
		transcripts.WriteString(f.ReadFile(path))
	}
	return transcripts.String()
}

// proposePlan writes plan to the plan file named in request, and calls ExitPlanMode.
// The call's own plan argument differs, because Claude Code takes the plan from the file.
func proposePlan(agent *mockAgent, request mockmodel.Request, plan string) team.ApprovalRequest {
	planPath := regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`).FindString(request.Text)
	agent.callTool(mockmodel.NewCall("Write", stringMap{"file_path": planPath, "content": plan}))
	return agent.requestApproval(mockmodel.NewCall("ExitPlanMode", stringMap{"plan": "Not the plan."}))
}

// newClaudeLeadFixture writes a team file for the team "api", with a Claude Code lead and membersYAML.
// It has mock agents for team-lead, ann and bob.
func newClaudeLeadFixture(t *testing.T, userSettingsJSON, membersYAML string) *fixture {
	f := newFixture(t, "team-lead", "ann", "bob")
	f.UseClaude(f.model)
	f.writeUserSettings(userSettingsJSON)
	f.writeTeamFile("name: api\nlead: {role: team-lead}\nmembers: " + membersYAML + "\n")
	return f
}

// startClaudeLeadTeam starts the team of newClaudeLeadFixture and waits until the lead is idle.
func (f *fixture) startClaudeLeadTeam(flags ...string) {
	f.T.Helper()
	f.MustRun("teams", append([]string{"up", "ROLE-team-lead", "-f", f.getTeamFilePath(), "--detach"}, flags...)...)
	f.agents["team-lead"].waitForState(team.Idle)
}
