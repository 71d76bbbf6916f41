package supervisor

import (
	"teams/internal/logging"
	"teams/team"
)

// WorkFound means that the dispatcher has text for the agent.
type WorkFound struct{}

func (WorkFound) isEvent() {}

// canSuspend reports whether the member is idle, and a restart of its agent would restore all of its conversation.
func (s MemberState) canSuspend() bool {
	state, _ := s.describe()
	isRestorable := s.Record.SessionID != "" || s.Record.TurnCount == 0
	return state == team.Idle && !s.IsSuspended && s.Turn != TurnStalled && isRestorable
}

// suspend ends the attempt of an idle agent. The next attempt has no process.
func (s *MemberState) suspend() []Effect {
	if !s.canSuspend() {
		return nil
	}
	effects := s.requestRestart()
	s.IsSuspended = true
	return effects
}

// resume starts the agent of a suspended member.
func (s *MemberState) resume() []Effect {
	if !s.IsSuspended {
		return nil
	}
	return s.requestRestart()
}

// describeSuspension returns the state of a member that is suspended, or whose agent is exiting for that.
func (s MemberState) describeSuspension() team.State {
	if s.RestartPending {
		return team.Idle
	}
	return team.Suspended
}

// prepareDelivery reports whether the agent can be given text now. If it is suspended it is
// resumed, and the next attempt finds the same messages and task.
func (d *dispatcher) prepareDelivery() bool {
	d.machine.apply(WorkFound{})
	return !d.machine.getState().RestartPending
}

// isTeammate reads the roster, because the lead can change during an attempt.
func (s *session) isTeammate() bool {
	roster, err := s.store.ReadRoster()
	logging.WarnOnError(err, "read roster")
	return err == nil && roster.Lead != s.member.Name
}
