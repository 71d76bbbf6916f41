package supervisor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

func (f *fakeTeam) ObserveStatuses(*team.Roster) []team.ObservedStatus { return f.getData().peers }

func (f *fakeTeam) ListRecentEvents(context.Context, identity.Caller, int) []team.Event {
	return []team.Event{{By: "boss", Member: "ann", Message: &team.Message{Text: "earlier message"}}}
}

// startOnTask starts a supervisor whose agent is in a turn on task 1, in session s1.
func startOnTask(t *testing.T, configure func(*teamData)) *fixture {
	f := startSupervisor(t, configure)
	f.startAgent()
	f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s1"})
	f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
	f.acceptDelivery("Subject 1")
	return f
}

func (f *fixture) failTurn(class team.FailureClass, retryAt time.Time) {
	f.endTurn(agent.TurnEnd{Failure: "the cause", Cause: agent.FailureCause{Class: class, RetryAt: retryAt}, WorkLog: "edited a.go"})
	f.pollDelivery()
}

// restartAgent requires a restart request, and begins the next attempt.
func (f *fixture) restartAgent() runner.AttemptConfig {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.memberCtx, time.Second)
	defer cancel()
	assertEqual(f.t, "error from WaitForRestart", f.session.WaitForRestart(ctx), nil)
	if f.isPolling {
		f.stopPolling()
	}
	config, err := f.session.BeginAttempt(f.memberCtx)
	assertEqual(f.t, "error from BeginAttempt", err, nil)
	f.report(runner.AgentEvent{Kind: runner.Ready})
	return config
}

func TestTransientFailureIsRetriedWithTaskAndHeldMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		f.report(runner.AgentEvent{Kind: runner.RequestRetried, Reason: "529"})
		f.assertNoDelivery(team.Retrying)
		f.failTurn(team.FailureTransient, time.Time{})
		f.addMessage(team.Message{From: "bob", Text: "hello"})
		f.assertNoDelivery(team.Retrying)
		time.Sleep(time.Second)
		f.acceptDelivery(prompt.RetryNotice, "hello")
		for start := time.Now(); time.Since(start) < time.Minute; {
			f.failTurn(team.FailureTransient, time.Time{})
			time.Sleep(4 * time.Second)
			f.acceptDelivery(prompt.RetryNotice)
		}
		f.report(runner.AgentEvent{Kind: runner.ModelResponded})
		f.assertNoDelivery(team.Working)
		assertEqual(t, "releases and notices", f.countCalls("release")+f.countCalls("notice"), 0)
	})
}

func TestFollowerWaitsForProber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		synctest.Wait()
		prober := team.Status{State: team.Retrying, SupervisorPID: 7, Endpoint: f.getData().status.Endpoint}
		prober.Outage.Since = time.Now().Add(-time.Second)
		f.update(func(data *teamData) { data.peers = []team.ObservedStatus{{Status: prober, SupervisorRunning: true}} })
		f.failTurn(team.FailureTransient, time.Time{})
		time.Sleep(time.Minute)
		f.assertNoDelivery(team.Retrying)
		recovered := team.Status{State: team.Working, SupervisorPID: 7, Endpoint: prober.Endpoint, RespondedAt: time.Now()}
		f.update(func(data *teamData) { data.peers = []team.ObservedStatus{{Status: recovered, SupervisorRunning: true}} })
		f.acceptDelivery(prompt.RetryNotice)
	})
}

func TestUsageLimitIsRetriedOnceAtReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		f.failTurn(team.FailureUsageLimit, time.Now().Add(5*time.Hour))
		time.Sleep(5 * time.Hour)
		f.assertNoDelivery(team.Retrying)
		f.report(runner.AgentEvent{Kind: runner.TurnStarted}) // the agent continues by itself
		time.Sleep(time.Minute)
		f.assertNoDelivery(team.Retrying)
		f.failTurn(team.FailureUsageLimit, time.Now().Add(time.Hour))
		time.Sleep(time.Hour + time.Second)
		f.acceptDelivery(prompt.RetryNotice)
	})
}

func TestUsageLimitDialogIsClosedByRestartAtReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		f.failTurn(team.FailureUsageLimit, time.Now().Add(time.Hour))
		f.report(runner.AgentEvent{Kind: runner.Blocked, Reason: "dialog open"})
		time.Sleep(time.Hour)
		f.assertNoDelivery(team.Retrying)
		time.Sleep(time.Second)
		assertEqual(t, "session", f.restartAgent().SessionID, "s1")
		f.acceptDelivery(prompt.RetryNotice)
	})
}

func TestRetryTimeout(t *testing.T) {
	for exitWhenDone, expectedCall := range map[bool]string{false: "notice boss: ann has failed", true: "end ann failed"} {
		synctest.Test(t, func(t *testing.T) {
			f := startOnTask(t, func(data *teamData) {
				data.roster.Run.RetryTimeoutMillis = time.Minute.Milliseconds()
				data.roster.Run.ExitWhenDone = exitWhenDone
			})
			f.failTurn(team.FailureUsageLimit, time.Now().Add(time.Hour))
			time.Sleep(time.Minute)
			f.assertNoDelivery(team.Failed)
			f.assertCalls(expectedCall, "the cause", "--retry-timeout 1m0s")
		})
	}
}

func TestRestartRequestRetriesPermanentFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		f.failTurn(team.FailurePermanent, time.Time{})
		f.assertNoDelivery(team.Failed)
		f.update(func(data *teamData) { data.roster.Members[0].RestartRequestCount++ })
		assertEqual(t, "session", f.restartAgent().SessionID, "s1")
		f.acceptDelivery("task #1 was released", "Subject 1")
	})
}

func TestFailoverKeepsSessionOrSummarizesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, func(data *teamData) {
			data.roster.Members[0].Fallbacks = []team.AgentChoice{{Model: "sonnet"}, {Agent: team.Codex}}
		})
		f.failTurn(team.FailureTransient, time.Now().Add(time.Hour))
		time.Sleep(team.FailoverDelay - time.Second)
		f.assertNoDelivery(team.Retrying)
		time.Sleep(time.Second)
		config := f.restartAgent()
		assertEqual(t, "model and session", config.Choice.Model+" "+config.SessionID, "sonnet s1")
		f.acceptDelivery(prompt.RetryNotice)

		f.failTurn(team.FailureUsageLimit, time.Time{})
		config = f.restartAgent()
		assertEqual(t, "agent and session", config.Choice.String()+config.SessionID, "codex")
		assertEqual(t, "permission mode", config.Permission, team.Manual)
		assertContains(t, config.InitialPrompt, "Subject 1", "earlier message", "edited a.go")
		for _, kind := range []runner.EventKind{runner.TurnStarted, runner.InitialPromptReceived, runner.ModelResponded} {
			f.report(runner.AgentEvent{Kind: kind})
		}
		time.Sleep(2 * time.Hour)
		f.assertNoDelivery(team.Working)

		f.update(func(data *teamData) { data.activeTaskID = "" })
		f.endTurn(agent.TurnEnd{})
		config = f.restartAgent()
		assertEqual(t, "agent and session", config.Choice.String()+" "+config.SessionID, "claude s1")
	})
}

func TestRestartLimitExcludesEarlierTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startOnTask(t, nil)
		for index, taskID := range []string{"1", "1", "2", "2"} {
			f.update(func(data *teamData) { data.activeTaskID = taskID })
			f.report(runner.AgentEvent{Kind: runner.ProcessCrashed, Reason: "killed"})
			config, err := f.session.BeginAttempt(f.memberCtx)
			assertEqual(t, "error from BeginAttempt", err, nil)
			assertEqual(t, "restart count", config.RestartCount, 1+index%2)
		}
	})
}
