package supervisor

import (
	"testing"
	"testing/synctest"

	"teams/internal/agent"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// startIdleAgent returns the fixture of an agent that has a session, and has ended one turn.
func startIdleAgent(t *testing.T, configure func(*teamData)) *fixture {
	f := startSupervisor(t, configure)
	f.startAgent()
	f.report(runner.AgentEvent{Kind: runner.InitialPromptReceived})
	f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "session"})
	f.report(runner.AgentEvent{Kind: runner.TurnStarted})
	f.endTurn(agent.TurnEnd{})
	f.assertNoDelivery(team.Idle)
	return f
}

func TestSuspendedMemberResumes(t *testing.T) {
	for name, wake := range map[string]func(*fixture){
		"message": func(f *fixture) { f.addMessage(team.Message{From: "boss", Text: "hello"}) },
		"task":    func(f *fixture) { f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} }) },
		"key":     func(f *fixture) { f.report(runner.AgentEvent{Kind: runner.KeyPressed}) },
		"restart": func(f *fixture) {
			f.update(func(data *teamData) {
				data.roster.Members = []team.Member{{Name: "ann", Agent: team.Claude, Generation: 1, RestartRequestCount: 1}}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startIdleAgent(t, nil)
				f.report(runner.AgentEvent{Kind: runner.IdleTimeoutExpired})
				config, err := f.session.BeginAttempt(f.memberCtx)
				assertEqual(t, "error from BeginAttempt", err, nil)
				assertEqual(t, "IsSuspended", config.IsSuspended, true)
				f.addMessage(team.Message{From: "boss", Text: "later", Deferred: true})
				f.assertNoDelivery(team.Suspended)

				wake(f)
				f.assertNoDelivery(team.Starting)
				config, err = f.session.BeginAttempt(f.memberCtx)
				assertEqual(t, "error from BeginAttempt", err, nil)
				assertEqual(t, "IsSuspended", config.IsSuspended, false)
				assertEqual(t, "session", config.SessionID, "session")
				assertEqual(t, "restart count", config.RestartCount, 0)
				f.report(runner.AgentEvent{Kind: runner.Ready})
				if expected := map[string]string{"message": "hello", "task": "Subject 1"}[name]; expected != "" {
					f.acceptDelivery(expected)
				}
			})
		})
	}
}

func TestMemberThatIsNotSuspended(t *testing.T) {
	for name, prepare := range map[string]func(*fixture){
		"lead":       func(f *fixture) { f.update(func(data *teamData) { data.roster.Lead = "ann" }) },
		"in a turn":  func(f *fixture) { f.report(runner.AgentEvent{Kind: runner.TurnStarted}) },
		"in dialog":  func(f *fixture) { f.report(runner.AgentEvent{Kind: runner.Blocked, Reason: "login"}) },
		"no session": func(f *fixture) { f.report(runner.AgentEvent{Kind: runner.SessionRejected}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startIdleAgent(t, nil)
				prepare(f)
				f.report(runner.AgentEvent{Kind: runner.IdleTimeoutExpired})
				config, err := f.session.BeginAttempt(f.memberCtx)
				assertEqual(t, "error from BeginAttempt", err, nil)
				assertEqual(t, "IsSuspended", config.IsSuspended, false)
			})
		})
	}
}
