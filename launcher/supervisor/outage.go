package supervisor

import (
	"cmp"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/team"
)

// The events of recovery from an outage.
type (
	// RetryDue means that the failed turn is to be continued now.
	RetryDue struct{}
	// RetryTimedOut means that the outage has outlasted the run's retry timeout.
	RetryTimedOut struct{ Reason string }
	// NoticeQueued holds text for the agent's next delivery. It starts no turn.
	NoticeQueued struct{ Text string }
)

func (RetryDue) isEvent()      {}
func (RetryTimedOut) isEvent() {}
func (NoticeQueued) isEvent()  {}

func describeFailure(end agent.TurnEnd) string {
	description := team.Truncate(end.Failure, maxFailureBytes)
	if end.Cause.Fix != "" {
		description = strings.TrimRight(description, ". ") + "; " + end.Cause.Fix
	}
	return description
}

func describeOutage(outage team.Outage) string {
	if outage.Class == team.FailureUsageLimit {
		return "it has reached a usage limit: " + outage.Cause
	}
	return "its model's API is unavailable: " + outage.Cause
}

// failTurn handles a turn that ended with end.Failure.
func (s *MemberState) failTurn(end agent.TurnEnd, now time.Time) {
	switch {
	case end.Cause.Class == team.FailurePermanent:
		s.markTurnFailed("its model's API failed: " + describeFailure(end))
	case s.Turn != TurnFailed: // else the retry timeout expired during the turn
		s.Turn = TurnRetrying
		s.Record.Outage = s.Record.Outage.AddFailedTurn(end.Cause.Class, describeFailure(end), end.Cause.RetryAt, now)
	}
}

func (s *MemberState) markTurnFailed(reason string) {
	s.Turn = TurnFailed
	s.Failure = reason
	s.Record.Outage = team.Outage{}
}

// recordAgentRetry handles a failed request that the agent repeats by itself at retryAt, which may be zero.
func (s *MemberState) recordAgentRetry(cause string, retryAt, now time.Time) {
	if s.Turn != TurnActive {
		return
	}
	if outage := s.Record.Outage; !outage.HasFailedRequest() {
		cause = team.Truncate(cause, maxFailureBytes)
		s.Record.Outage = team.Outage{Class: team.FailureTransient, Cause: cause, Since: cmp.Or(outage.Since, now)}
	}
	s.Record.Outage.RetryAt = cmp.Or(retryAt, now)
}

// recordResponse handles a response in the running turn, which may have outlasted the retry timeout.
func (s *MemberState) recordResponse(now time.Time) {
	if s.Turn == TurnFailed {
		s.Turn = TurnActive
		s.Failure = ""
	}
	if s.Turn == TurnActive {
		s.Record.DroppedText = ""
		s.endOutage(now)
	}
}

// endOutage records that the model responded at now.
func (s *MemberState) endOutage(now time.Time) {
	if s.Record.Outage.IsActive() {
		s.Record.RespondedAt = now
		s.Record.RecoveredAt = now
		s.Record.Outage = team.Outage{}
	}
}

// showsLimitDialog reports whether the agent asks the user what to do about its usage limit.
func (s MemberState) showsLimitDialog() bool {
	return s.BlockedReason != "" && s.Turn == TurnRetrying && s.Record.Outage.Class == team.FailureUsageLimit
}

// startRetry continues the failed turn. Nothing is typed into an agent, so a restart closes its dialog.
func (s *MemberState) startRetry() (effects []Effect) {
	if s.showsLimitDialog() {
		s.BlockedReason = ""
		effects = s.requestRestart()
	}
	s.continueTurn()
	return effects
}

// continueTurn lets the dispatcher continue a turn that has failed.
func (s *MemberState) continueTurn() {
	if s.Turn == TurnRetrying || s.Turn == TurnFailed {
		s.Turn = TurnAborted
	}
}

// isWaitingForAPI reports whether a delivery would only cause another failed request.
func (s MemberState) isWaitingForAPI() bool {
	return s.Turn == TurnRetrying || s.Turn == TurnActive && s.Record.Outage.HasFailedRequest()
}
