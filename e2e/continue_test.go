package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"teams/team"
)

func TestLeadContinuesConversation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "team-lead")
	f.UseClaude(f.model)
	lead := f.agents["team-lead"]
	const sessionID = "11111111-2222-4333-8444-555555555555"
	f.assertExitCode(f.Run("teams", "up", "--continue", "--dry-run"), 5, "no conversation to continue")
	f.assertExitCode(f.Run("teams", "up", "--from-session", sessionID, "--dry-run"), 5, "no conversation "+sessionID)
	f.assertExitCode(f.Run("teams", "up", "--from-session", "*", "--dry-run"), 2, "not a session ID")
	f.assertExitCode(f.Run("teams", "up", "--continue", "--from-session", sessionID), 2, "not both")
	f.assertExitCode(f.Run("teams", "up", "--continue", "--agent", "codex"), 2, "only a Claude Code lead")

	f.MustRun("claude", "--print", "--session-id", sessionID, lead.getRoleMarker()+" The cause is in parser.go.")
	paths, err := filepath.Glob(f.Home + "/.claude/projects/*/" + sessionID + ".jsonl")
	f.RequireNoError(err)
	original := f.ReadFile(paths[0])

	f.MustRun("teams", "up", "--continue", "--teammate-mode", "tmux", "--detach", "Fix it. "+lead.newTrigger())
	request := lead.waitForRequest()
	f.assertContains(request.Text, "The cause is in parser.go.", "Fix it.")
	if count := strings.Count(request.System+request.Text, "# You lead a team"); count != 1 {
		t.Fatalf("the request has the lead's rules %d times, expected 1", count)
	}
	f.assertContains(lead.callTeamTool("team_status", "{}"), "team-lead")
	lead.endTurn("ok")
	lead.waitForState(team.Idle)
	f.MustRun("teams", "down")

	f.MustRun("teams", "resume", "--detach")
	f.assertContains(lead.startTurn().Text, "The cause is in parser.go.", "Fix it.")
	lead.endTurnAndWait()
	f.MustRun("teams", "down")
	if f.ReadFile(paths[0]) != original {
		t.Fatal("the original transcript has changed")
	}
}
