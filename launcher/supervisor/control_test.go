package supervisor

import (
	"testing"
	"testing/synctest"

	"teams/internal/agent"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

func TestPauseHoldsDeliveriesAndStallTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		f.update(func(data *teamData) { data.roster.Run.IsPaused = true })
		f.addMessage(team.Message{From: "boss", Text: "hello"})
		f.assertNoDelivery(team.Working)
		f.report(runner.AgentEvent{Kind: runner.StallTimeoutExpired, Activity: &runner.ActivityReport{}})
		assertEqual(t, "stall warnings", f.countCalls("stalled"), 0)
		f.update(func(data *teamData) { data.roster.Run.IsPaused = false })
		f.acceptDelivery("hello")
	})
}

func TestAppliedInterrupt(t *testing.T) {
	for name, test := range map[string]struct {
		turn, expectedTurn Turn
		failure            string
	}{
		"an idle member still accepts tasks":   {turn: TurnNone, expectedTurn: TurnNone},
		"a retry is cancelled":                 {turn: TurnRetrying, expectedTurn: TurnInterrupted},
		"a later turn continues":               {turn: TurnActive, expectedTurn: TurnActive},
		"an agent that refuses gets restarted": {turn: TurnActive, expectedTurn: TurnInterrupted, failure: "no mod"},
	} {
		control := team.Control{InterruptCount: 1}
		state := MemberState{Phase: PhaseRunning, Turn: test.turn, Dispatch: DispatchIdle}
		state, _ = Transition(state, ControlRead{control})
		assertEqual(t, name+": pending before", state.isInterruptPending(), true)
		applied := runner.AgentEvent{Kind: runner.ControlApplied, Control: control, Reason: test.failure}
		state, _ = Transition(state, AgentReported{AgentEvent: applied})
		assertEqual(t, name+": pending after", state.isInterruptPending(), false)
		assertEqual(t, name+": turn", state.Turn, test.expectedTurn)
		assertEqual(t, name+": restart", state.RestartPending, test.failure != "")
	}
}

func TestAnswerComesFromTheTurnThatReceivedTheQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		f.addMessage(team.Message{From: team.User, Text: "Which algorithm?"})
		delivery := f.pollDelivery()
		assertContains(t, delivery.Origin.UserText, "Which algorithm?", delivery.ID)
		f.report(runner.AgentEvent{Kind: runner.TurnEnded, TurnEnd: agent.TurnEnd{Text: "An earlier report."}})
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		assertEqual(t, "acknowledgement error", f.session.AckDelivery(t.Context(), delivery.ID), nil)
		f.endTurn(agent.TurnEnd{Text: "Quicksort."})
		f.assertNoDelivery(team.Idle)
		assertEqual(t, "messages to the user", f.countCalls("human: "), 1)
		f.assertCalls("boss: An earlier report.", "human: Quicksort.")
		assertEqual(t, "answers to the lead", f.countCalls("boss: Quicksort."), 0)
	})
}
