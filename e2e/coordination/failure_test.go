package coordination_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/team"
)

func TestLeadIsNotifiedOfStalledTask(t *testing.T) {
	f := newTeamFixture(t, func(_ string, request mockmodel.Request) mockmodel.Reply {
		if strings.Contains(request.NewText, "RELEASE-TASK") {
			return mockmodel.ToolCallReply(newTeamToolCall("update_task", `{"id":1,"status":"pending"}`))
		}
		return mockmodel.TextReply("ok")
	})
	f.startTeam("--member", "ann")
	f.MustRun("teams", "task", "add", "Hard")
	f.MustRun("teams", "task", "add", "Dependent", "--after", "1")
	f.waitForDelivery("team-lead", "ann is stuck", "#1 (Hard)")
	f.waitUntilQuiescent()
	f.assertEqual("reminder count", len(f.listRequests("ann", "still in progress")), 1)
	f.assertEqual("request count of the lead", f.countRequests("team-lead"), 1)

	f.MustRun("teams", "send", "ann", "RELEASE-TASK")
	f.waitForDelivery("team-lead", "Deadlock", "released by ann")
	f.waitUntilQuiescent()
	f.assertEqual("request count of the lead", f.countRequests("team-lead"), 2)
}

func TestCrashRecoveryWithLeadTransferAndHelper(t *testing.T) {
	testDone := make(chan struct{})
	defer close(testDone)
	f := newTeamFixture(t, func(member string, request mockmodel.Request) mockmodel.Reply {
		switch {
		case parseAssignedTaskID(request) != "" && member == "ann":
			<-testDone
		case strings.Contains(request.NewText, "SPAWN-HELPER"):
			return mockmodel.ToolCallReply(newTeamToolCall("spawn_teammates", `{"teammates":[{"name":"helper","brief":"Count the files"}]}`))
		case member == "helper":
			return mockmodel.TextReply("There are three.")
		}
		return mockmodel.TextReply("ok")
	})
	f.startTeam("-f", f.writeTeamFile("members: [{name: ann, brief: REMEMBER-ME, maySpawn: true}, {name: bob, claim: false}]"), "LEAD-GOAL")
	f.waitUntilQuiescent()

	f.MustRun("teams", "send", "bob", "SPAWN-HELPER")
	f.waitForDelivery("bob", "only the lead")
	f.MustRun("teams", "send", "ann", "SPAWN-HELPER")
	f.waitForDelivery("ann", `from="helper"`, "There are three.")
	f.waitUntilQuiescent()

	leadPID := f.getMember("team-lead").PID
	f.Signal(leadPID, syscall.SIGKILL)
	f.WaitUntil("the lead to restart", func() bool {
		lead := f.getMember("team-lead")
		return lead.State == team.Idle && lead.PID != leadPID
	})
	f.MustRun("teams", "send", "lead", "AFTER-RESTART")
	leadRequest := f.waitForDelivery("team-lead", "AFTER-RESTART")
	f.assertEqual("the lead resumed its session", strings.Contains(leadRequest.FirstText, "LEAD-GOAL"), true)

	f.MustRun("teams", "lead", "bob")
	f.waitForDelivery("bob", "You are the lead from now on")
	f.MustRun("teams", "task", "add", "Fatal", "--owner", "ann")
	for crashCount := range 4 {
		f.WaitUntil("ann to receive its task", func() bool { return len(f.listRequests("ann", "Fatal")) > crashCount })
		targetPID := f.getMember("ann").PID
		if crashCount%2 == 1 {
			targetPID = proc.ListAncestors(targetPID)[0] // the supervisor
		}
		f.Signal(targetPID, syscall.SIGKILL)
	}
	for _, request := range f.listRequests("ann", "Fatal") {
		f.assertEqual("ann resumed its session", strings.Contains(request.FirstText, "REMEMBER-ME"), true)
	}
	f.waitForDelivery("bob", "ann has failed", "pending again: task #1")
	f.assertEqual("state of ann", f.getMember("ann").State, team.Failed)
	f.WaitUntil("ann's helper to stop", func() bool { return f.getMember("helper").State == team.Stopped })
}

func TestTokenLimitStopsTeamAndAllowsResume(t *testing.T) {
	f := newTeamFixture(t, func(_ string, request mockmodel.Request) mockmodel.Reply {
		if taskID := parseAssignedTaskID(request); taskID != "" {
			sleepCall := mockmodel.NewCall("Bash", map[string]string{"command": "sleep 0.3"})
			return mockmodel.ToolCallReply(newCompleteTaskCall(taskID, "RESULT"), sleepCall)
		}
		return mockmodel.TextReply("ok")
	})
	teamFile := f.writeTeamFile("lead: {}\nmembers: [{name: ann}]\ntasks:\n" + strings.Repeat("  - {subject: Step}\n", 30))
	usage := mockmodel.ReplyUsage
	tokensPerReply := usage.Input + usage.Output + usage.CacheRead + usage.CacheWrite
	maxTokens := strconv.FormatInt(20*tokensPerReply, 10)
	f.assertExitCode(f.Run("teams", "run", "-f", teamFile, "--permission-mode", "default", "--max-tokens", maxTokens), 6)
	f.assertEqual("count of warnings to the lead", strings.Count(f.MustRun("teams", "log"), "teams → team-lead: The team has used"), 1)
	f.assertExitCode(f.Run("teams", "resume", "--max-tokens", "100"), 6) // a limit that is already exceeded
	f.assertExitCode(f.Run("teams", "resume", "--max-tokens", "1000000"), 0)
	f.assertEqual("completed task count", f.countCompletedTasks(), 30)
}
