package supervisor

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/internal/identity"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// contextData is the part of teamData that determines a member's context and first request.
type contextData struct {
	needsFreshContext bool
	history           team.History
	outlook           team.TaskOutlook
	leadStatus        team.Status
	// cacheWritten, unless it is nil, blocks AcquireCacheWrite until it is closed.
	cacheWritten chan struct{}
}

func (f *fakeTeam) RecordReceivedMessages(_ context.Context, _ identity.Caller, messages []team.Message) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.data.history = append(f.data.history, team.NewReceivedEntries(messages)...)
	return nil
}

func (f *fakeTeam) NeedsFreshContext(_ context.Context, _ identity.Caller, _ *team.Roster, status team.Status, _ string) (bool, error) {
	return f.getData().needsFreshContext && status.InitialPromptHash != "", nil
}

func (f *fakeTeam) GetCarryOver(context.Context, identity.Caller) (team.CarryOver, error) {
	return team.CarryOver{Messages: f.getData().history}, nil
}

func (f *fakeTeam) GetTaskOutlook(context.Context, identity.Caller, team.Member) (team.TaskOutlook, error) {
	return f.getData().outlook, nil
}

func (f *fakeTeam) AcquireCacheWrite(ctx context.Context, _ identity.Caller, _ string, _ time.Duration) (func(), error) {
	written := f.getData().cacheWritten
	if written == nil {
		return nil, nil
	}
	select {
	case <-written:
		return func() { _ = f.recordCall("cache written", nil) }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// finishFirstTask has ann receive task 1 and an instruction from the user, and end its turn with task 2 pending.
func finishFirstTask(t *testing.T, canReset bool, end agent.TurnEnd) *fixture {
	f := startSupervisor(t, func(data *teamData) {
		data.roster.Members[0].Brief = "BRIEF"
		data.pendingTaskIDs = []string{"1", "2"}
		data.needsFreshContext = true
	})
	f.startAgent()
	for _, event := range []runner.AgentEvent{
		{Kind: runner.TurnStarted}, {Kind: runner.InitialPromptReceived}, {Kind: runner.SessionChanged, SessionID: "old"},
		{Kind: runner.UserPrompted, Prompt: "USE TABS"},
		{Kind: runner.ContextSampled, Sample: team.ContextSample{PromptTokens: 9000, CanReset: canReset}},
	} {
		f.report(event)
	}
	f.update(func(data *teamData) { data.activeTaskID = "" })
	f.endTurn(end)
	return f
}

func TestFreshContextReceivesBriefInstructionsAndTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := finishFirstTask(t, true, agent.TurnEnd{})
		delivery := f.pollDelivery()
		assertEqual(t, "ResetsContext", delivery.ResetsContext, true)
		f.report(runner.AgentEvent{Kind: runner.ContextReset, SessionID: "new"})
		assertEqual(t, "session", f.getData().status.SessionID, "new")
		assertEqual(t, "request count", f.getData().status.Context.RequestCount, 0)
		assertEqual(t, "error from RejectDelivery", f.session.RejectDelivery(f.memberCtx, delivery.ID, "lost"), nil)
		f.update(func(*teamData) {})
		retried := f.pollDelivery()
		assertEqual(t, "ResetsContext of the retry", retried.ResetsContext, false)
		for _, text := range []string{delivery.Text, retried.Text} {
			assertContains(t, text, "You are ann", "BRIEF", "USE TABS", "Subject 2")
		}
	})
}

func TestFreshContextRestartsAgentThatCannotReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := finishFirstTask(t, false, agent.TurnEnd{})
		pollCtx, cancel := context.WithTimeout(f.memberCtx, time.Second)
		defer cancel()
		delivery, _ := f.session.NextDelivery(pollCtx)
		assertEqual(t, "delivery", delivery.Text, "")
		assertEqual(t, "error from WaitForRestart", f.session.WaitForRestart(f.memberCtx), nil)
		config, err := f.session.BeginAttempt(f.memberCtx)
		assertEqual(t, "error from BeginAttempt", err, nil)
		assertEqual(t, "session", config.SessionID, "")
		assertContains(t, config.InitialPrompt, "BRIEF", "USE TABS", "Subject 2")
	})
}

func TestTurnFeedbackPrecedesNextTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := finishFirstTask(t, true, agent.TurnEnd{Feedback: "FIX THE LINT"})
		assertEqual(t, "task in the feedback", strings.Contains(f.acceptDelivery("FIX THE LINT"), "Subject 2"), false)
		f.endTurn(agent.TurnEnd{})
		f.acceptDelivery("Subject 2")
	})
}

func TestBriefWaitsForExpectedTask(t *testing.T) {
	busyLead := contextData{leadStatus: team.Status{State: team.Working, MidTurn: true}}
	for name, testCase := range map[string]struct {
		initial contextData
		state   team.State
		change  func(*teamData)
		delay   time.Duration
		text    string
	}{
		"task is created":     {busyLead, team.Working, func(data *teamData) { data.pendingTaskIDs = []string{"1"} }, 0, "Subject 1"},
		"lead ends its turn":  {busyLead, team.Working, func(data *teamData) { data.leadStatus.MidTurn = false }, 0, "BRIEF"},
		"lead keeps working":  {busyLead, team.Working, func(*teamData) {}, maxBriefDelay, "BRIEF"},
		"open task is remote": {contextData{outlook: team.OpenTaskExpected}, team.Idle, func(*teamData) {}, maxBriefDelay, "BRIEF"},
		"a peer is stalled": {contextData{outlook: team.OwnTaskExpected}, team.Idle, func(data *teamData) {
			data.peers = []team.ObservedStatus{{Status: team.Status{Stalled: true}}}
		}, 0, "BRIEF"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startSupervisor(t, func(data *teamData) {
					data.roster.Members[0].Brief = "BRIEF"
					data.roster.Members[0].AddedBy = "boss"
					data.contextData = testCase.initial
				})
				f.startAgent()
				f.assertNoDelivery(testCase.state)
				f.update(testCase.change)
				time.Sleep(testCase.delay)
				assertContains(t, f.acceptDelivery("BRIEF"), testCase.text)
			})
		})
	}
}

func TestFirstRequestWaitsForCacheWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := make(chan struct{})
		f := startSupervisor(t, func(data *teamData) { data.cacheWritten = written })
		f.startAgent()
		f.addMessage(team.Message{From: "boss", Text: "HELLO"})
		f.assertNoDelivery(team.Working)
		close(written)
		f.acceptDelivery("HELLO")
		f.report(runner.AgentEvent{Kind: runner.ModelResponded})
		assertContains(t, strings.Join(f.getData().calls, "\n"), "cache written")
	})
}

func TestForkStartsFromLeadSessionOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) {
			data.roster.Members[0].Fork = true
			data.pendingTaskIDs = []string{"1"}
			data.leadStatus = team.Status{SessionID: "lead-session", Choice: team.AgentChoice{Agent: team.Claude}}
		})
		config, err := f.session.BeginAttempt(f.memberCtx)
		assertEqual(t, "error from BeginAttempt", err, nil)
		assertEqual(t, "forked session", config.ForkedSessionID, "lead-session")
		assertContains(t, config.InitialPrompt, "You are not the lead", "Subject 1")
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "own"})
		config, err = f.session.BeginAttempt(f.memberCtx)
		assertEqual(t, "error from BeginAttempt", err, nil)
		assertEqual(t, "forked session after a restart", config.ForkedSessionID, "")
	})
}
