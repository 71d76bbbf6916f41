package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"teams/internal/proc"
	"teams/team"
)

func TestSteering(t *testing.T) {
	for _, test := range []struct{ agent, mode string }{
		{"claude", "tmux"}, {"claude", "headless"}, {"codex", "headless"}, {"opencode", "headless"}, {"gemini", "headless"},
	} {
		t.Run(test.agent+"/"+test.mode, func(t *testing.T) {
			f, ann := startActivityTeam(t, test.agent, test.mode)
			suite := steeringSuite{fixture: f, ann: ann, driver: getAgentDriver(test.agent), workDir: f.Project}
			f.MustRun("teams", "task", "add", "SUBJECT "+ann.newTrigger())
			ann.waitForRequest()
			f.runSteps(t,
				step{"interrupt a command", suite.checkCommandInterrupt},
				step{"interrupt a request", suite.checkRequestInterrupt},
				step{"pause", suite.checkPause},
			)
			if test.agent == "claude" {
				f.runSteps(t, step{"restart", suite.checkRestart})
			}
		})
	}
}

// steeringSuite's steps each start and end with a pending request of ann, who has task 1.
type steeringSuite struct {
	*fixture
	ann     *mockAgent
	driver  agentDriver
	workDir string
}

func (s steeringSuite) checkCommandInterrupt() {
	agentPID := s.ann.getStatus().PID
	s.ann.startToolCall(s.driver.newShellCall("sh -c 'echo $$ > shell.pid; exec sleep 500'; touch finished"))
	s.ann.waitForActivity("sleep 500", false)
	pidPath := s.workDir + "/shell.pid"
	s.WaitUntil("the command to start", func() bool { return s.pathExists(pidPath) && s.ReadFile(pidPath) != "" })
	commandPID, err := strconv.Atoi(strings.TrimSpace(s.ReadFile(pidPath)))
	s.RequireNoError(err)

	s.MustRun("teams", "interrupt", "ann")
	s.WaitUntil("the command to exit", func() bool { return !proc.IsAlive(commandPID) })
	s.ann.waitForState(team.Idle)
	s.assertContains(s.ann.getMemberView().Detail, "you interrupted it")
	if status := s.ann.getStatus(); status.PID != agentPID || status.TaskID != "1" || len(s.ann.requests) > 0 {
		s.T.Fatalf("got %+v and %d requests, expected pid %d, task 1 and no request", status, len(s.ann.requests), agentPID)
	}
	s.MustRun("teams", "send", "ann", "Use another approach.")
	s.assertContains(s.ann.waitForRequest().NewText, "Use another approach.")
	s.assertExists(s.workDir+"/finished", false)
}

func (s steeringSuite) checkRequestInterrupt() {
	agentPID := s.ann.getStatus().PID
	s.MustRun("teams", "send", "--interrupt", "ann", "Stop thinking.")
	s.assertContains(s.ann.waitForRequest().NewText, "Stop thinking.")
	if pid := s.ann.getStatus().PID; pid != agentPID {
		s.T.Fatalf("pid: got %d, expected %d", pid, agentPID)
	}
}

func (s steeringSuite) checkPause() {
	s.MustRun("teams", "pause")
	s.startHeldCall("touch interrupted-call")
	s.MustRun("teams", "send", "--interrupt", "ann", "Do not run that.")
	s.MustRun("teams", "resume")
	s.assertContains(s.ann.waitForRequest().NewText, "Do not run that.")
	s.assertExists(s.workDir+"/interrupted-call", false)

	s.MustRun("teams", "pause")
	s.startHeldCall("test -e resumed && touch ran-after-resume")
	s.WriteFile(s.workDir+"/resumed", "")
	s.MustRun("teams", "resume")
	s.ann.waitForRequest()
	s.assertExists(s.workDir+"/ran-after-resume", true)
}

func (s steeringSuite) startHeldCall(command string) {
	s.ann.startToolCall(s.driver.newShellCall(command))
	s.WaitUntil("the call to be held", func() bool {
		// Codex reports a call only after its hook has returned.
		isToolHook := func(pid int) bool { return strings.Contains(strings.Join(proc.ReadArgs(pid), " "), " hook wait ") }
		return strings.Contains(s.MustRun("teams", "peek", "ann"), command) || slices.ContainsFunc(s.ListProcesses(), isToolHook)
	})
	s.ann.waitForState(team.Paused)
}

func (s steeringSuite) checkRestart() {
	s.MustRun("teams", "restart", "ann", "--model", "claude-haiku-4-5")
	request := s.ann.waitForRequest()
	s.assertContains(request.Model, "haiku")
	s.assertContains(request.Text, "Stop thinking.")

	s.MustRun("teams", "restart", "ann", "--fresh")
	request = s.ann.waitForRequest()
	s.assertContains(request.Text, "SUBJECT")
	if request.ReplyCount != 0 || s.ann.getStatus().TaskID != "1" {
		s.T.Fatalf("got %d earlier replies and %+v, expected none and task 1", request.ReplyCount, s.ann.getStatus())
	}
}
