package supervisor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

const testBrief = "Review the parser."

func TestInitialPromptCarriesBriefAndTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.roster.Members[0].Brief = testBrief
			data.pendingTaskIDs = []string{"1"}
		})
		assertContains(t, f.startAgent(), testBrief, "Subject 1")
		f.addMessage(team.Message{From: "boss", Text: "hello"})
		f.assertNoDelivery(team.Working)
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		f.report(runner.AgentEvent{Kind: runner.InitialPromptReceived})
		text := f.acceptDelivery("hello")
		assertEqual(t, "the brief or the task is repeated", strings.Contains(text, testBrief) || strings.Contains(text, "Subject 1"), false)
	})
}

func TestBriefFromLeadWaitsForTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.roster.Members[0].Brief = testBrief
			data.roster.Members[0].AddedBy = "boss"
		})
		assertEqual(t, "initial prompt", f.startAgent(), "")
		f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
		f.acceptDelivery(testBrief, "Subject 1")
	})
}

func TestLeadGetsGoalAndNoTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.roster.Lead = "ann"
			data.pendingTaskIDs = []string{"1"}
		})
		assertEqual(t, "initial prompt", f.startAgent(), "the goal")
		f.report(runner.AgentEvent{Kind: runner.InitialPromptReceived})
		f.endTurn(agent.TurnEnd{Text: " the answer\n"})
		f.assertNoDelivery(team.Idle)
		assertEqual(t, "final message", f.getData().status.FinalMessage, "the answer")
	})
}

func TestUnfinishedTaskGetsOneReminderThenBoundedStallReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
		assertEqual(t, "the first delivery is a reminder", strings.Contains(f.acceptDelivery("Subject 1"), prompt.TaskReminder), false)
		f.endTurn(agent.TurnEnd{})
		f.acceptDelivery(prompt.TaskReminder, "Subject 1")
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Idle)
		assertEqual(t, "stalled", f.getData().status.Stalled, true)
		f.update(func(*teamData) {})
		assertEqual(t, "stall reports", f.countCalls("notice boss: ann is stuck"), 1)
		for range 2 * maxStallReports {
			f.addMessage(team.Message{From: "boss", Text: "continue"})
			f.acceptDelivery("continue")
			f.endTurn(agent.TurnEnd{})
			f.assertNoDelivery(team.Idle)
		}
		assertEqual(t, "stall reports", f.countCalls("is stuck"), maxStallReports)
	})
}

func TestTaskClaimedThroughToolGetsReminder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		f.update(func(data *teamData) { data.activeTaskID = "4" })
		f.endTurn(agent.TurnEnd{})
		f.acceptDelivery(prompt.TaskReminder, "Subject 4")
	})
}

func TestResumedSessionGetsRestartNoticeAndTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.status = team.Status{SessionID: "s1", MidTurn: true, InitialPromptHash: hashBrief(data.roster.Members[0])}
			data.activeTaskID = "1"
		})
		assertEqual(t, "initial prompt", f.startAgent(), "")
		text := f.acceptDelivery(prompt.RestartNotice, "Subject 1")
		assertEqual(t, "the task is a reminder", strings.Contains(text, prompt.TaskReminder), false)
	})
}

func TestClearedSessionGetsContextAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.roster.Members[0].Brief = testBrief
			data.pendingTaskIDs = []string{"1"}
		})
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s1"})
		f.report(runner.AgentEvent{Kind: runner.InitialPromptReceived})
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s2"})
		f.addMessage(team.Message{From: "boss", Text: "first"})
		f.acceptDelivery(testBrief, "Subject 1", "first")

		contextPrompt, err := f.session.BuildContextPrompt(t.Context())
		assertEqual(t, "error from BuildContextPrompt", err, nil)
		assertContains(t, contextPrompt, testBrief, "Subject 1")
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s3"})
		f.addMessage(team.Message{From: "boss", Text: "second"})
		assertEqual(t, "the brief is repeated", strings.Contains(f.acceptDelivery("second"), testBrief), false)
	})
}

func TestDeferredMessageWaitsForWakingMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.addMessage(team.Message{From: "bob", Text: "deferred text", Deferred: true})
		f.assertNoDelivery(team.Idle)
		f.addMessage(team.Message{From: "bob", Text: "waking text"})
		f.acceptDelivery("deferred text", "waking text")
		f.assertCalls("hooks reset", "ack while working")
		assertEqual(t, "inbox length", len(f.getData().inbox), 0)
	})
}

func TestExtendDeliveryAddsNewMessagesThatFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.addMessage(team.Message{From: "bob", Text: strings.Repeat("x", 2*maxBatchBytes)})
		delivery := f.pollDelivery()
		f.addMessage(team.Message{From: "bob", Text: "small"})
		f.addMessage(team.Message{From: "bob", Text: strings.Repeat("y", 2000)})
		assertEqual(t, "error from WaitForMessages", f.session.WaitForMessages(t.Context()), nil)
		text, err := f.session.ExtendDelivery(t.Context(), delivery.ID, 1000)
		assertEqual(t, "error from ExtendDelivery", err, nil)
		assertContains(t, text, "small")
		_, err = f.session.ExtendDelivery(t.Context(), "unknown", 1000)
		assertEqual(t, "an unknown delivery is extended", err == nil, false)
		assertEqual(t, "an unknown delivery is acknowledged", f.session.AckDelivery(t.Context(), "unknown") == nil, false)

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		assertEqual(t, "error from AckDelivery after a stop request", f.session.AckDelivery(cancelled, delivery.ID), nil)
		assertEqual(t, "inbox length", len(f.getData().inbox), 1)
	})
}

func TestRejectedDeliveryIsRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.assertNoDelivery(team.Idle)
		f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
		for failureCount := 1; failureCount <= 4; failureCount++ {
			assertEqual(t, "error from RejectDelivery", f.session.RejectDelivery(t.Context(), f.pollDelivery().ID, "no socket"), nil)
			f.assertNoDelivery(team.Working)
			time.Sleep(baseRetryDelay << failureCount)
		}
		assertEqual(t, "warnings", f.countCalls("warning ann cannot be reached"), 1)
		assertEqual(t, "the task is a reminder", strings.Contains(f.acceptDelivery("Subject 1"), prompt.TaskReminder), false)
	})
}

func TestMessageIsDeliveredAgainAfterStorageError(t *testing.T) {
	for _, operation := range []string{"list", "ack"} {
		synctest.Test(t, func(t *testing.T) {
			f := startSupervisor(t, func(data *teamData) { data.failures[operation] = errors.New("disk error") })
			f.startAgent()
			f.addMessage(team.Message{From: "bob", Text: "hello"})
			if operation == "ack" {
				f.acceptDelivery("hello")
			} else {
				f.assertNoDelivery(team.Working)
			}
			f.update(func(data *teamData) { data.failures = nil })
			f.acceptDelivery("hello")
		})
	}
}

func TestFinalMessageIsForwarded(t *testing.T) {
	diskErr := errors.New("disk error")
	for _, testCase := range []struct {
		name, sender string
		report       team.TurnReport
		end          agent.TurnEnd
		failures     map[string]error
		expected     string // the call that contains the final message, or ""
	}{
		{name: "only reply", sender: "boss", end: agent.TurnEnd{Text: "result"}, expected: "message boss: result"},
		{name: "unrequested", sender: "bob", end: agent.TurnEnd{Text: "result"}, expected: "deferred boss: result"},
		{name: "after a report", sender: "boss", report: team.TurnReport{Reported: true}, end: agent.TurnEnd{Text: "result"},
			expected: "deferred boss: result"},
		{name: "duplicate", sender: "boss", report: team.TurnReport{Reported: true, Text: "result"}, end: agent.TurnEnd{Text: "result"}},
		{name: "interrupted", sender: "boss", end: agent.TurnEnd{Text: "result", Interrupted: true}},
		{name: "undeliverable", sender: "boss", end: agent.TurnEnd{Text: "result"},
			failures: map[string]error{"message": diskErr, "deferred": diskErr}, expected: "was not forwarded (disk error): result"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startSupervisor(t, func(data *teamData) { data.failures = testCase.failures })
				f.startAgent()
				f.addMessage(team.Message{From: testCase.sender, Text: "question"})
				f.acceptDelivery("question")
				f.update(func(data *teamData) { data.turnReport = testCase.report })
				f.endTurn(testCase.end)
				f.assertNoDelivery(team.Idle)
				f.assertCalls(testCase.expected)
				assertEqual(t, "calls with the final message", f.countCalls("result"), min(len(testCase.expected), 1))
			})
		})
	}
}

func TestFailedTurnReleasesTaskUntilNextMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
		f.acceptDelivery("Subject 1")
		f.endTurn(agent.TurnEnd{Failure: "529"})
		f.assertNoDelivery(team.Failed)
		f.assertCalls("release", "notice boss: ann has failed", "529", "pending again: task #1")
		f.addMessage(team.Message{From: "boss", Text: "retry"})
		f.acceptDelivery("retry")
		f.endTurn(agent.TurnEnd{})
		f.acceptDelivery("Subject 1")
	})
}

func TestIdleHooksDelayIdleStateButNotMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) { data.roster.Hooks.TeammateIdle = []team.Hook{{Command: "check"}} })
		f.startAgent()
		f.assertNoDelivery(team.Idle)
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Working)
		f.addMessage(team.Message{From: "bob", Text: "hello"})
		f.acceptDelivery("hello")
		f.assertCalls("hooks cancelled")
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Working)
		f.idleHookFeedback <- "run the tests"
		f.acceptDelivery("run the tests")
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Working)
		f.idleHookFeedback <- ""
		f.assertNoDelivery(team.Idle)
	})
}
