package supervisor

import (
	"context"

	"teams/launcher/supervisor/runner"
	"teams/team"
)

type (
	// ControlRead carries the user's request from the roster.
	ControlRead struct{ Control team.Control }
	// FreshSessionCountRead carries the member's FreshSessionCount from the roster, between two attempts.
	FreshSessionCountRead struct{ Count int }
	// ApplyControl is the effect that makes WaitForControl return.
	ApplyControl struct{}
)

func (ControlRead) isEvent()           {}
func (FreshSessionCountRead) isEvent() {}
func (ApplyControl) isEffect()         {}

func (s MemberState) isInterruptPending() bool {
	return s.Control.InterruptCount > s.Record.Control.InterruptCount
}

func (s *MemberState) requestControl(control team.Control) []Effect {
	s.Control = control
	if control == s.Record.Control {
		return nil
	}
	return []Effect{ApplyControl{}}
}

// recordControl records that the agent side has applied event.Control. An agent whose turn
// could not be ended is restarted, which ends it.
func (s *MemberState) recordControl(event runner.AgentEvent) []Effect {
	isInterrupt := event.Control.InterruptCount > s.Record.Control.InterruptCount
	s.Record.Control = event.Control
	effects := []Effect{WakeDispatcher{}}
	isBetweenTurns := s.Turn == TurnAborted || s.Turn == TurnRetrying || s.isWaitingForJob() ||
		s.Turn == TurnNone && s.Dispatch != DispatchIdle
	if !isInterrupt || event.Reason == "" && !isBetweenTurns {
		return effects
	}
	s.Turn = TurnInterrupted
	s.Record.Outage = team.Outage{}
	if event.Reason == "" {
		return effects
	}
	return append(s.requestRestart(), WarnUser{"is being restarted to end its turn: " + event.Reason})
}

// handleFreshSessionCount discards the session if count includes a new request.
func (s *MemberState) handleFreshSessionCount(count int) {
	if count <= s.Record.FreshSessionCount {
		return
	}
	s.Record.FreshSessionCount = count
	s.Record.SuspendedSession = team.SuspendedSession{}
	s.Record.DroppedText = ""
	s.forgetSession()
}

// WaitForControl implements runner.MemberSession.
func (s *session) WaitForControl(ctx context.Context) (team.Control, error) {
	for {
		if state := s.machine.getState(); state.Control != state.Record.Control {
			return state.Control, nil
		}
		select {
		case <-s.machine.controlRequested:
		case <-ctx.Done():
			return team.Control{}, ctx.Err()
		}
	}
}
