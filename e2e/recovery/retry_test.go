package recovery_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

const commandLead = "lead: {command: [sleep, infinity]}\n"

func TestEveryAgentRecoversFromAPIErrors(t *testing.T) {
	for agent, install := range map[string]func(*testenv.Env, *mockmodel.Server){
		"claude":   useClaudeSubscription,
		"codex":    (*testenv.Env).UseCodex,
		"opencode": (*testenv.Env).UseOpenCode,
		"gemini":   (*testenv.Env).UseGemini,
	} {
		t.Run(agent, func(t *testing.T) {
			f := newFixture(t, install)
			f.startTeam("headless", commandLead+"members: [{name: ann, agent: "+agent+"}]")
			transientReplies := []mockmodel.Reply{
				mockmodel.FailureReply(mockmodel.Overloaded),
				mockmodel.FailureReply(mockmodel.DroppedConnection),
			}
			for index, reply := range transientReplies {
				f.failRequests(reply)
				f.MustRun("teams", "task", "add", "Transient")
				member := f.waitForState("ann", team.Retrying)
				f.assertEqual("it has a task, a cause and a retry time", member.Task != "" && member.Detail != "" && !member.RetryAt.IsZero(), true)
				f.setFault(nil)
				f.waitForCompletedCount(index + 1)
				f.waitForState("ann", team.Idle)
			}

			f.failRequests(mockmodel.FailureReplyUntil(mockmodel.UsageLimit, time.Now().Add(time.Hour)))
			f.MustRun("teams", "task", "add", "Limited")
			member := f.waitForMember("ann", "to reach its limit", func(member team.MemberView) bool {
				return strings.Contains(member.Detail, "reached a usage limit")
			})
			f.assertEqual("it waits for the reset", time.Until(member.RetryAt) > 50*time.Minute, agent != "gemini")
			f.assertEqual("released tasks", len(f.listEvents(team.TaskReleased)), 0)

			f.failRequests(mockmodel.FailureReply(mockmodel.Authentication))
			f.MustRun("teams", "send", "ann", "Retry now")
			f.assertContains(f.waitForState("ann", team.Failed).Detail, "correct")
			f.setFault(nil)
			f.MustRun("teams", "resume")
			f.waitForCompletedCount(3)
		})
	}
}

func TestUsageLimitInPanesEndsAtResetTime(t *testing.T) {
	f := newFixture(t, useClaudeSubscription)
	f.startTeam("tmux", commandLead+"members: [ann, bob]")
	f.setFault(func(mockmodel.Request) (mockmodel.Reply, bool) {
		return mockmodel.FailureReplyUntil(mockmodel.UsageLimit, time.Now().Add(3*time.Second)), true
	})
	for _, name := range []string{"ann", "bob"} {
		f.MustRun("teams", "task", "add", "Limited", "--owner", name)
		f.waitForState(name, team.Retrying)
	}
	f.WaitUntil("the notice", func() bool { return len(f.listEvents(team.Warning)) > 0 })
	f.setFault(nil)
	f.waitForCompletedCount(2)
	f.assertEqual("released tasks", len(f.listEvents(team.TaskReleased)), 0)
	f.assertEqual("warnings", len(f.listEvents(team.Warning)), 1)
}

func TestResumeRetriesFailedTurnOfEndedRun(t *testing.T) {
	f := newFixture(t, (*testenv.Env).UseClaude)
	f.failRequests(mockmodel.FailureReplyUntil(mockmodel.RateLimit, time.Now().Add(time.Hour)))
	result := f.Run("teams", "run", "THE-GOAL", "--retry-timeout", "1s")
	f.assertEqual("exit code", result.ExitCode, 1)
	f.assertContains(result.Stderr, "429", "--retry-timeout")
	f.setFault(nil)
	f.assertContains(f.MustRun("teams", "resume"), finalMessage)
	requests := f.model.Requests()
	f.assertContains(requests[len(requests)-1].Text, "THE-GOAL")
}

func TestSpawnRetriesFailedTeammate(t *testing.T) {
	f := newFixture(t, (*testenv.Env).UseClaude)
	f.failRequests(mockmodel.FailureReply(mockmodel.Billing))
	f.startTeam("tmux", commandLead+"members: [ann]\ntasks: [Unpaid]")
	f.assertContains(f.waitForState("ann", team.Failed).Detail, "add credit")
	f.setFault(nil)
	f.MustRun("teams", "spawn", "ann")
	f.waitForCompletedCount(1)
}

func TestFailoverAndReturn(t *testing.T) {
	f := newFixture(t, useClaudeSubscription, (*testenv.Env).UseCodex)
	var resetAt time.Time
	f.setFault(func(request mockmodel.Request) (mockmodel.Reply, bool) {
		switch {
		case !strings.HasPrefix(request.Model, "claude"):
			time.Sleep(time.Until(resetAt.Add(2 * time.Second))) // so that the task boundary follows the reset
			return mockmodel.Reply{}, false
		case request.ReplyCount == 0:
			read := mockmodel.NewCall("Read", map[string]string{"file_path": f.ResolvePath("README.md")})
			return mockmodel.Reply{Text: "EARLIER-WORK", Calls: []mockmodel.Call{read}}, true
		case findOpenTaskID(request) != "1":
			return mockmodel.Reply{}, false
		case strings.Contains(request.Model, "opus"):
			resetAt = time.Now().Add(8 * time.Second)
			return mockmodel.FailureReplyUntil(mockmodel.UsageLimit, resetAt), true
		}
		return mockmodel.FailureReplyUntil(mockmodel.UsageLimit, time.Now().Add(time.Hour)), true
	})
	f.startTeam("tmux", commandLead+`members: [{name: ann, brief: THE-BRIEF, model: opus, fallback: [{model: sonnet}, {agent: codex}]}]
tasks: [First, Second]`)
	f.waitForCompletedCount(2)
	findRequest := func(model, taskID string) mockmodel.Request {
		requests := f.model.Requests()
		index := slices.IndexFunc(requests, func(request mockmodel.Request) bool {
			return strings.Contains(request.Model, model) && findOpenTaskID(request) == taskID
		})
		f.assertEqual(model+" received task "+taskID, index >= 0, true)
		return requests[index]
	}
	f.assertContains(findRequest("sonnet", "1").Text, "EARLIER-WORK", "A scratch project.")
	f.assertContains(findRequest("gpt", "1").Text, "THE-BRIEF", "EARLIER-WORK", "README.md")
	f.assertContains(findRequest("opus", "2").Text, "EARLIER-WORK", "RESULT-1")
	for _, command := range []string{"status", "report"} {
		f.assertContains(f.MustRun("teams", command),
			"from claude:opus to claude:sonnet", "from claude:sonnet to codex", "from codex to claude:opus")
	}
}
