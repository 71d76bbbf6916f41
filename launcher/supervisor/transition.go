package supervisor

import (
	"cmp"
	"fmt"
	"time"

	"teams/backends"
	"teams/internal/agent"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// maxFailureBytes bounds the API error text in a status or a notice.
const maxFailureBytes = 1000

// Transition returns the member's next state, and the effects that the supervisor must
// apply. It is pure. A final state ignores every event.
func Transition(current MemberState, event Event) (next MemberState, effects []Effect) {
	if current.Phase.isFinal() {
		return current, nil
	}
	next = current
	switch event := event.(type) {
	case AgentReported:
		effects = next.applyAgentEvent(event)
		if event.Kind == runner.ProcessStarted && next.Agent == team.Command {
			return next, effects // Ready follows within milliseconds, and one write serves both
		}
	case AttemptStarted:
		next.RestartPending = false
		if next.IsSuspended {
			next.Record.PID = 0
		}
		next.resetAttempt()
		if next.Record.SessionID == "" || next.DiscardsSession {
			next.DiscardsSession = false
			next.forgetSession()
		}
	case InitialPromptBuilt:
		next.PendingPrompt = event.Receipt
	case TextReceived:
		next.recordReceipt(event.Receipt)
	case TurnEndsDequeued:
		next.advanceDispatch(DispatchQueued, DispatchActive)
	case DispatchStarted:
		next.advanceDispatch(DispatchIdle, DispatchActive)
	case WorkFound:
		effects = next.resume()
		next.advanceDispatch(DispatchIdle, DispatchActive)
	case DispatchFinished:
		next.advanceDispatch(DispatchActive, DispatchIdle)
	case TaskClaimed:
		next.Assignment = AssignmentRecord{TaskID: event.TaskID, Stage: AssignmentClaimed}
		if next.Turn == TurnStalled {
			next.Turn = TurnNone
		}
	case NoTaskFound:
		next.Assignment = AssignmentRecord{Stage: AssignmentNone}
	case TaskStalled:
		next.Assignment.StallReportCount = event.ReportCount
		if next.Turn == TurnNone {
			next.Turn = TurnStalled
		}
	case LeadAnswered:
		next.Record.FinalMessage = event.Text
	case RetryDue:
		effects = next.startRetry()
	case RetryTimedOut:
		next.markTurnFailed(event.Reason)
		next.advanceDispatch(DispatchIdle, DispatchActive) // until its tasks are released
	case NoticeQueued:
		next.Record.PendingNotice += event.Text
	case RestartRequested:
		effects = next.requestRestart()
	case FreshSessionRequested:
		next.DiscardsSession = true
		effects = next.requestRestart()
	case RestartCountRead:
		effects = next.handleRestartCount(event.Count)
	case ControlRead:
		effects = next.requestControl(event.Control)
	case FreshSessionCountRead:
		next.handleFreshSessionCount(event.Count)
	case FailoverStarted:
		effects = next.startFailover(event)
	case RestartedOnTask:
		next.recordRestartTask(event.TaskID)
	case AgentSelected:
		next.selectAgent(event)
	case TaskEndRead:
		next.Activity.TaskEndedAt = event.Time
	case MemberStopped:
		next.Phase = PhaseStopped
	case MemberFailed:
		next.Phase = PhaseFailed
		next.Failure = event.Reason
		next.Record.Output = event.Output
	}
	if next.Status() != current.Status() {
		effects = append(effects, PublishStatus{})
	}
	return next, effects
}

func (s *MemberState) applyAgentEvent(event AgentReported) []Effect {
	switch event.Kind {
	case runner.ProcessStarted:
		s.Record.PID = event.PID
	case runner.ProcessCrashed:
		s.resetAttempt()
		s.Record.PID = 0
		s.Record.RestartCount++
		return []Effect{WarnUser{fmt.Sprintf("crashed (%s) and is being restarted", event.Reason)}}
	case runner.SessionRejected:
		warning := WarnUser{fmt.Sprintf("could not resume its session %s, and starts a new one", s.Record.SessionID)}
		s.forgetSession()
		return []Effect{warning}
	case runner.SessionChanged:
		s.changeSession(event.SessionID)
	case runner.ControlApplied:
		return s.recordControl(event.AgentEvent)
	case runner.ContextReset:
		s.startContext(event.SessionID)
	case runner.ContextSampled:
		s.Record.Context = s.Record.Context.Add(event.Sample, event.Time)
	case runner.UserPrompted:
	case runner.PermissionChanged:
		s.Record.Permission = event.Permission
	case runner.ActivityReported:
		s.applyActivityReport(event.Activity)
	case runner.BackgroundChanged:
		return s.changeBackground(event.Background)
	case runner.StallTimeoutExpired:
		return s.handleStallTimeout(event)
	case runner.IdleTimeoutExpired:
		return s.suspend()
	case runner.KeyPressed:
		return s.resume()
	case runner.UsageAdded:
		s.Record.Usage = s.Record.Usage.Add(event.Usage)
		s.Record.LastActiveAt = event.Time
		if event.Usage.Total() > 0 && !s.Record.Outage.IsActive() {
			s.Record.RespondedAt = event.Time
		}
	default:
		s.Record.LastActiveAt = event.Time
		return append(s.applyActivity(event), WakeDispatcher{})
	}
	return nil
}

// applyActivity handles the events after which the agent may need a delivery.
func (s *MemberState) applyActivity(event AgentReported) []Effect {
	switch event.Kind {
	case runner.Ready:
		s.becomeReady()
	case runner.Blocked:
		s.block(event.Reason)
	case runner.InitialPromptReceived:
		s.recordReceipt(s.PendingPrompt)
		s.PendingPrompt = Receipt{}
	case runner.TurnStarted:
		s.Activity.EndedJob = team.Activity{}
		if s.Turn != TurnActive {
			s.Record.TurnCount++
		}
		s.Turn = TurnActive
		s.Failure = ""
	case runner.RequestRetried:
		s.recordAgentRetry(event.Reason, event.RetryAt, event.Time)
	case runner.ModelResponded:
		s.StallCount = 0
		s.recordResponse(event.Time)
	case runner.TurnEnded:
		s.StallCount = 0
		s.Activity.RunningCall = team.Activity{}
		s.endTurn(event.TurnEnd, event.Time)
		return []Effect{QueueTurnEnd{event.TurnEnd}}
	default:
	}
	return nil
}

// resetAttempt discards what was true only of the previous process.
func (s *MemberState) resetAttempt() {
	s.Phase = PhaseStarting
	s.Dispatch = DispatchIdle
	s.Recovery = RecoveryByDispatcher
	s.Assignment = AssignmentRecord{Stage: AssignmentNone}
	s.PendingPrompt = Receipt{}
	s.Activity = ActivityState{}
	if !s.IsSuspended {
		s.Record.Model = ""
	}
	s.BlockedReason = ""
	s.Failure = ""
	switch s.Turn {
	case TurnActive, TurnFailed:
		s.Turn = TurnAborted
	case TurnStalled:
		s.Turn = TurnNone
	default:
	}
}

// forgetSession prepares for a new session, which has had no prompt and has no turn to continue.
func (s *MemberState) forgetSession() {
	s.Record.Context = s.Record.Context.Restart()
	s.Record.SessionID = ""
	s.Record.InitialPromptHash = ""
	if s.Turn == TurnAborted || s.Turn == TurnRetrying {
		s.Turn = TurnNone
	}
}

func (s *MemberState) changeSession(sessionID string) {
	clearedByUser := s.Phase == PhaseRunning && s.Record.SessionID != "" && s.Record.SessionID != sessionID
	if clearedByUser {
		s.Record.Context = s.Record.Context.Restart()
	}
	if clearedByUser && s.Recovery == RecoveryByDispatcher && s.Record.InitialPromptHash != leadPromptHash {
		s.Record.InitialPromptHash = "" // so the next delivery repeats the introduction
	}
	s.Record.SessionID = sessionID
}

func (s *MemberState) becomeReady() {
	if s.Phase == PhaseRunning {
		return
	}
	s.Phase = PhaseRunning
	s.Startup = StartupComplete
	s.BlockedReason = ""
	if s.Agent != team.Command {
		s.advanceDispatch(DispatchIdle, DispatchActive) // it is not idle before the dispatcher has looked for work
	}
}

func (s *MemberState) block(reason string) {
	s.BlockedReason = reason
	if reason == "" || s.Mode == backends.Headless { // without a terminal, a dialog is a failure
		return
	}
	if s.wasEverReady() {
		s.Startup = StartupComplete
	} else {
		s.Startup = StartupDialog
	}
}

func (s *MemberState) endTurn(end agent.TurnEnd, now time.Time) {
	s.Record.DroppedText = end.DroppedText
	s.WorkLog = cmp.Or(end.WorkLog, team.Truncate(end.Text, maxFailureBytes), s.WorkLog)
	s.Dispatch = DispatchQueued
	if s.Assignment.Stage == AssignmentNone {
		s.Assignment.Stage = AssignmentUnknown
	}
	switch {
	case end.Failure != "":
		s.failTurn(end, now)
	case s.Turn == TurnFailed || s.Turn == TurnRetrying: // only a new turn clears a failure
	case end.Interrupted:
		s.Turn = TurnInterrupted
		s.Record.Outage = team.Outage{}
	default:
		s.Turn = TurnNone
		s.endOutage(now)
	}
}

func (s *MemberState) advanceDispatch(from, to Dispatch) {
	if s.Dispatch == from {
		s.Dispatch = to
	}
}

// recordReceipt is the only place that records what the agent has been told.
func (s *MemberState) recordReceipt(receipt Receipt) {
	if receipt.HasNotice {
		s.Record.PendingNotice = ""
	}
	if receipt.PromptHash != "" && s.Record.InitialPromptHash != leadPromptHash {
		s.Record.InitialPromptHash = receipt.PromptHash
	}
	switch {
	case receipt.Route == RouteContextPrompt:
		s.Recovery = RecoveryByAgent
		if s.Turn != TurnActive {
			return // a context prompt starts no turn, so its task still needs a delivery
		}
	case receipt.Route == RouteDelivery && s.Turn == TurnAborted:
		s.Turn = TurnNone
	}
	switch {
	case receipt.TaskID == "":
	case receipt.TaskID != s.Assignment.TaskID:
		s.Assignment = AssignmentRecord{TaskID: receipt.TaskID, Stage: receipt.Stage}
	case s.Assignment.Stage != AssignmentReminded:
		s.Assignment.Stage = receipt.Stage
	}
}
