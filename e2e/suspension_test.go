package e2e_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

// waitForSuspension requires that the agent's process has exited, and that this was not counted as a crash.
func (a *mockAgent) waitForSuspension(agentPID int) {
	a.T.Helper()
	a.waitForState(team.Suspended)
	if view := a.getMemberView(); view.PID != 0 || view.RestartCount != 0 || proc.IsAlive(agentPID) {
		a.T.Fatalf("expected no process %d and no restart, got %+v", agentPID, view)
	}
}

func TestSuspendedTeammateResumesWithItsConversation(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			f, ann := startActivityTeam(t, agent, "headless", "--suspend-after", "1s")
			f.MustRun("teams", "send", "ann", "Remember the word quartz. "+ann.newTrigger())
			before := ann.waitForRequest()
			agentPID := ann.getStatus().PID
			ann.endTurn("Noted.")
			ann.waitForSuspension(agentPID)

			f.MustRun("teams", "task", "add", ann.newTrigger())
			after := ann.waitForRequest()
			if !strings.Contains(after.Text, "quartz") || agent == "claude" && after.System != before.System {
				t.Fatalf("expected the same system prompt and conversation, got:\n%s\n%s", after.System, after.Text)
			}
		})
	}
}

// waitForDebugLog waits until a log file under the fixture's home directory contains text.
func (f *fixture) waitForDebugLog(text string) {
	f.T.Helper()
	f.WaitUntil("the log line "+text, func() (found bool) {
		f.RequireNoError(filepath.WalkDir(f.Home, func(path string, entry fs.DirEntry, err error) error {
			found = found || err == nil && entry.Type().IsRegular() && entry.Name() == logging.FileName && strings.Contains(f.ReadFile(path), text)
			return nil
		}))
		return found
	})
}

func TestSuspensionKeepsKeysDraftsAndBackgroundProcesses(t *testing.T) {
	f := newClaudeFixture(t, `{"permissions": {"allow": ["Bash"]}}`)
	f.Setenv(logging.LevelVar + "=debug")
	f.assertExitCode(f.tryStartTeam("tmux", "default", "--suspend-after", "2s"), 0)
	ann := f.ann
	ann.startTurn()
	agentPID := ann.getStatus().PID
	ann.callTool(newJSONCall("Bash", `{"command":"sh -c '`+formatBlockingCommand("release")+`' >/dev/null 2>&1 &"}`))
	ann.endTurn("Started.")
	f.waitForDebugLog("it has a background process")
	f.WriteFile("release", "")
	ann.waitForSuspension(agentPID)
	f.waitForPaneText("ann is suspended")

	f.sendKeys("-l", "half a thought")
	f.waitForPaneText("❯ half a thought")
	f.waitForDebugLog("the prompt box has a draft")
	agentPID = ann.getStatus().PID
	f.sendKeys("Enter")
	if request := f.waitForDelivery("half a thought"); !strings.Contains(request.Text, "Started.") {
		t.Fatalf("expected the earlier conversation, got:\n%s", request.Text)
	}
	ann.waitForSuspension(agentPID)

	f.MustRun("teams", "restart", "ann")
	ann.waitForRestart(0, team.Idle)
}
