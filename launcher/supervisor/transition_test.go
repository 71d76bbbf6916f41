package supervisor

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"teams/backends"
	"teams/internal/agent"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

func newReport(kind runner.EventKind) AgentReported {
	return AgentReported{AgentEvent: runner.AgentEvent{Kind: kind}}
}

func newBlockedReport(reason string) AgentReported {
	return AgentReported{AgentEvent: runner.AgentEvent{Kind: runner.Blocked, Reason: reason}}
}

func newTurnEndReport(end agent.TurnEnd) AgentReported {
	return AgentReported{AgentEvent: runner.AgentEvent{Kind: runner.TurnEnded, TurnEnd: end}}
}

func newSessionReport(sessionID string) AgentReported {
	return AgentReported{AgentEvent: runner.AgentEvent{Kind: runner.SessionChanged, SessionID: sessionID}}
}

func applyEvents(state MemberState, events ...Event) MemberState {
	for _, event := range events {
		state, _ = Transition(state, event)
	}
	return state
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("%s = %+v, expected %+v", description, actual, expected)
	}
}

func TestTransitionDerivesStatus(t *testing.T) {
	ready, turnStarted, crashed := newReport(runner.Ready), newReport(runner.TurnStarted), newReport(runner.ProcessCrashed)
	starting := NewMemberState(team.Claude, backends.Tmux, team.Status{}, team.Status{})
	idle := applyEvents(starting, ready, DispatchFinished{})
	working := applyEvents(idle, turnStarted)
	introduced := applyEvents(idle, newSessionReport("s1"), TextReceived{Receipt{Route: RouteDelivery, PromptHash: "hash"}})
	endTurn := func(end agent.TurnEnd, later ...Event) []Event {
		return append([]Event{newTurnEndReport(end), TurnEndsDequeued{}, DispatchFinished{}}, later...)
	}
	for _, testCase := range []struct {
		name     string
		initial  MemberState
		events   []Event
		expected team.Status
	}{
		{"initial", starting, nil, team.Status{State: team.Starting}},
		{"ready before the first dispatch", starting, []Event{ready}, team.Status{State: team.Working, Ready: true}},
		{"ready twice", idle, []Event{ready}, team.Status{State: team.Idle, Ready: true}},
		{"dialog", starting, []Event{newBlockedReport("login")}, team.Status{State: team.Waiting, Detail: "login", Ready: true}},
		{"headless dialog", NewMemberState(team.Claude, backends.Headless, team.Status{}, team.Status{}),
			[]Event{newBlockedReport("login")}, team.Status{State: team.Waiting, Detail: "login"}},
		{"failure after a dialog", starting, []Event{newBlockedReport("login"), MemberFailed{"exit 1", "output"}},
			team.Status{State: team.Failed, Detail: "exit 1", Output: "output", Exited: true}},
		{"command", NewMemberState(team.Command, backends.Tmux, team.Status{}, team.Status{}),
			[]Event{ready}, team.Status{State: team.Working, Ready: true}},
		{"unacknowledged prompt", starting, []Event{InitialPromptBuilt{Receipt{Route: RouteInitialPrompt}}, ready, DispatchFinished{}},
			team.Status{State: team.Working, Ready: true}},
		{"turn started twice", working, []Event{turnStarted}, team.Status{State: team.Working, Ready: true, MidTurn: true, TurnCount: 1}},
		{"unhandled turn end", working, []Event{newTurnEndReport(agent.TurnEnd{}), DispatchFinished{}},
			team.Status{State: team.Working, Ready: true, TurnCount: 1}},
		{"handled turn end", working, endTurn(agent.TurnEnd{}), team.Status{State: team.Idle, Ready: true, TurnCount: 1}},
		{"interrupted turn", working, endTurn(agent.TurnEnd{Interrupted: true}),
			team.Status{State: team.Idle, Detail: "you interrupted it; send it a prompt to continue", Ready: true, Paused: true, TurnCount: 1}},
		{"failed turn", working, endTurn(agent.TurnEnd{Failure: "529"}),
			team.Status{State: team.Failed, Detail: "its model's API failed: 529", Ready: true, MidTurn: true, TurnCount: 1}},
		{"turn after a failed turn", working, endTurn(agent.TurnEnd{Failure: "529"}, turnStarted),
			team.Status{State: team.Working, Ready: true, MidTurn: true, TurnCount: 2}},
		{"stall", idle, []Event{TaskStalled{1}}, team.Status{State: team.Idle, Ready: true, Stalled: true}},
		{"claim after a stall", idle, []Event{TaskStalled{1}, TaskClaimed{"2"}}, team.Status{State: team.Idle, Ready: true}},
		{"crash during a turn", working, []Event{crashed},
			team.Status{State: team.Starting, Ready: true, MidTurn: true, TurnCount: 1, RestartCount: 1}},
		{"stop during a turn", working, []Event{MemberStopped{}},
			team.Status{State: team.Stopped, Ready: true, Exited: true, MidTurn: true, TurnCount: 1}},
		{"cleared session", introduced, []Event{newSessionReport("s2")}, team.Status{State: team.Idle, Ready: true, SessionID: "s2"}},
		{"cleared session with a context prompt", introduced, []Event{TextReceived{Receipt{Route: RouteContextPrompt}}, newSessionReport("s2")},
			team.Status{State: team.Idle, Ready: true, SessionID: "s2", InitialPromptHash: "hash"}},
		{"rejected session", introduced, []Event{newReport(runner.SessionRejected), AttemptStarted{}},
			team.Status{State: team.Starting, Ready: true}},
		{"killed supervisor", NewMemberState(team.Claude, backends.Tmux, team.Status{}, team.Status{Ready: true, RestartCount: 2}),
			[]Event{MemberStopped{}}, team.Status{State: team.Stopped, Ready: true, Exited: true, RestartCount: 2}},
		{"earlier run", NewMemberState(team.Claude, backends.Tmux, team.Status{}, team.Status{RunID: "old", RestartCount: 2, MidTurn: true}),
			nil, team.Status{State: team.Starting, MidTurn: true}},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			assertEqual(t, "status", applyEvents(testCase.initial, testCase.events...).Status(), testCase.expected)
		})
	}
}

func TestTransitionReturnsEffects(t *testing.T) {
	starting := NewMemberState(team.Claude, backends.Tmux, team.Status{}, team.Status{})
	working := applyEvents(starting, newReport(runner.Ready), newReport(runner.TurnStarted))
	processStarted := AgentReported{AgentEvent: runner.AgentEvent{Kind: runner.ProcessStarted, PID: 7}}
	end := agent.TurnEnd{Text: "result"}
	for _, testCase := range []struct {
		name     string
		initial  MemberState
		event    Event
		expected []Effect
	}{
		{"agent process", starting, processStarted, []Effect{PublishStatus{}}},
		{"command process", NewMemberState(team.Command, backends.Tmux, team.Status{}, team.Status{}), processStarted, nil},
		{"turn end", working, newTurnEndReport(end), []Effect{QueueTurnEnd{end}, WakeDispatcher{}, PublishStatus{}}},
		{"crash", working, AgentReported{AgentEvent: runner.AgentEvent{Kind: runner.ProcessCrashed, Reason: "killed"}},
			[]Effect{WarnUser{"crashed (killed) and is being restarted"}, PublishStatus{}}},
		{"unpublished change", working, TaskClaimed{"1"}, nil},
	} {
		if _, effects := Transition(testCase.initial, testCase.event); !slices.Equal(effects, testCase.expected) {
			t.Errorf("%s: effects = %#v, expected %#v", testCase.name, effects, testCase.expected)
		}
	}
}

func drawEvent(t *rapid.T) Event {
	drawText := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
	if rapid.Bool().Draw(t, "isAgentEvent") {
		return AgentReported{Time: time.Unix(rapid.Int64Range(1, 3).Draw(t, "time"), 0), AgentEvent: runner.AgentEvent{
			Kind: rapid.SampledFrom([]runner.EventKind{
				runner.Ready, runner.TurnStarted, runner.TurnEnded, runner.Blocked, runner.InitialPromptReceived, runner.ProcessStarted,
				runner.ProcessCrashed, runner.SessionChanged, runner.SessionRejected, runner.PermissionChanged, runner.UsageAdded,
			}).Draw(t, "kind"),
			PID:        7,
			Reason:     drawText("reason", "", "dialog"),
			SessionID:  drawText("session", "s1", "s2"),
			Permission: team.Plan,
			Usage:      team.Usage{Input: 1},
			TurnEnd:    agent.TurnEnd{Interrupted: rapid.Bool().Draw(t, "interrupted"), Failure: drawText("failure", "", "", "529")},
		}}
	}
	receipt := Receipt{
		Route:      rapid.SampledFrom([]Route{RouteInitialPrompt, RouteDelivery, RouteContextPrompt}).Draw(t, "route"),
		PromptHash: drawText("hash", "", "hash", leadPromptHash),
		TaskID:     drawText("task", "", "1", "2"),
		Stage:      rapid.SampledFrom([]AssignmentStage{AssignmentDelivered, AssignmentReminded}).Draw(t, "stage"),
	}
	return rapid.SampledFrom([]Event{
		DispatchFinished{}, TurnEndsDequeued{}, DispatchStarted{}, TextReceived{receipt}, InitialPromptBuilt{receipt}, TaskClaimed{"1"},
		NoTaskFound{}, TaskStalled{1}, LeadAnswered{"answer"}, AttemptStarted{}, MemberStopped{}, MemberFailed{Reason: "exit 1"},
	}).Draw(t, "event")
}

// TestTransitionInvariants uses a fixed seed, unless -rapid.seed gives another.
func TestTransitionInvariants(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		assertEqual(t, "error from setting the seed", seed.Value.Set("20270107"), nil)
	}
	rapid.Check(t, func(t *rapid.T) {
		agentKind := rapid.SampledFrom([]team.Agent{team.Claude, team.Command}).Draw(t, "agent")
		mode := rapid.SampledFrom([]backends.Mode{backends.Tmux, backends.Headless}).Draw(t, "mode")
		stored := team.Status{RunID: "run", Ready: rapid.Bool().Draw(t, "wasReady"), MidTurn: rapid.Bool().Draw(t, "wasMidTurn")}
		initial := NewMemberState(agentKind, mode, team.Status{RunID: "run", Generation: 2}, stored)
		current, queuedTurnCount := initial, 0
		for range 200 {
			event := drawEvent(t)
			next, effects := Transition(current, event)
			if repeated, repeatedEffects := Transition(current, event); repeated != next || !slices.Equal(repeatedEffects, effects) {
				t.Fatalf("Transition is not deterministic for %#v", event)
			}
			queuedTurnCount = countQueuedTurns(queuedTurnCount, event, effects)
			for invariant, holds := range evaluateInvariants(current, next, effects, queuedTurnCount) {
				if !holds {
					t.Fatalf("violated: %s\nevent %#v\nfrom %+v\nto %+v", invariant, event, current, next)
				}
			}
			if current.Phase.isFinal() { // after one event in the final state, start again
				next, queuedTurnCount = initial, 0
			}
			current = next
		}
	})
}

// countQueuedTurns models the length of the supervisor's queue of turn ends.
func countQueuedTurns(count int, event Event, effects []Effect) int {
	reported, _ := event.(AgentReported)
	if event == (TurnEndsDequeued{}) || event == (AttemptStarted{}) || reported.Kind == runner.ProcessCrashed {
		return 0
	}
	if slices.Contains(effects, Effect(QueueTurnEnd{reported.TurnEnd})) {
		return count + 1
	}
	return count
}

func evaluateInvariants(current, next MemberState, effects []Effect, queuedTurnCount int) map[string]bool {
	before, after := current.Status(), next.Status()
	isPublished := slices.Contains(effects, Effect(PublishStatus{}))
	isCommandPID := next.Agent == team.Command && before.PID != after.PID
	hasNoWork := queuedTurnCount == 0 && next.Turn != TurnActive && !next.isPromptPending() && next.Agent != team.Command
	hasTaskStage := next.Assignment.Stage != AssignmentNone && next.Assignment.Stage != AssignmentUnknown
	return map[string]bool{
		"a final state is absorbing":           !before.Exited || next == current && len(effects) == 0,
		"exactly the changes are published":    isPublished == (before != after) || isCommandPID,
		"an idle member has no work":           after.State != team.Idle || hasNoWork,
		"an idle or working member is ready":   after.State != team.Idle && after.State != team.Working || after.Ready,
		"an exited member is not running":      !after.Exited || !after.State.IsRunning(),
		"a failed or waiting member has cause": after.State != team.Failed && after.State != team.Waiting || after.Detail != "",
		"readiness is never lost":              !current.wasEverReady() || next.wasEverReady(),
		"a paused member is given no task":     !after.Paused || !next.Turn.acceptsTask(),
		"a task stage has a task ID":           hasTaskStage == (next.Assignment.TaskID != ""),
		"the identity is constant":             after.RunID == "run" && after.Generation == 2,
		"counters never decrease": after.TurnCount >= before.TurnCount && after.RestartCount >= before.RestartCount &&
			after.Usage.Total() >= before.Usage.Total(),
	}
}
