package supervisor

import (
	"context"
	"fmt"
	"time"

	"teams/internal/agent"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// maxStallWarnings is the number of consecutive stalls after which the API counts as unavailable.
const maxStallWarnings = 2

// ActivityState is the part of a MemberState that describes the tools and jobs of the current attempt.
type ActivityState struct {
	RunningCall team.Activity
	Background  runner.BackgroundWork
	// TaskEndedAt is when the member last completed or gave up a task. It does not wait for an older command.
	TaskEndedAt time.Time
	// EndedJob is an awaited job that ended between turns. The agent has yet to be told.
	EndedJob team.Activity
	// ReportedStart is the StartedAt of the last call or job that was reported as long-running.
	ReportedStart time.Time
}

type (
	// TaskEndRead is the event that carries ActivityState.TaskEndedAt.
	TaskEndRead struct{ Time time.Time }
	// ReportLongActivity is the effect that tells the lead and the user that Activity is still running.
	ReportLongActivity struct{ Activity team.Activity }
)

func (TaskEndRead) isEvent()         {}
func (ReportLongActivity) isEffect() {}

// getAwaitedJob returns the background job whose result the member needs, or zero.
func (a ActivityState) getAwaitedJob() team.Activity {
	if a.Background.IsSubagent || a.Background.Job.StartedAt.After(a.TaskEndedAt) {
		return a.Background.Job
	}
	return team.Activity{}
}

// isWaitingForJob reports whether the agent has ended its turn to wait for background work.
func (s MemberState) isWaitingForJob() bool {
	return s.Turn.acceptsTask() && !s.Activity.getAwaitedJob().IsZero()
}

// getCurrentActivity returns what the member is doing, or zero.
func (s MemberState) getCurrentActivity() team.Activity {
	switch {
	case s.Phase.isFinal():
		return team.Activity{}
	case s.isWaitingForJob():
		return s.Activity.getAwaitedJob()
	case s.Turn == TurnActive:
		return s.Activity.RunningCall
	}
	return team.Activity{}
}

func (s *MemberState) applyActivityReport(report *runner.ActivityReport) {
	s.Activity.RunningCall = report.RunningCall
	if report.Model != "" {
		s.Record.Model = report.Model
	}
}

func (s *MemberState) changeBackground(work runner.BackgroundWork) []Effect {
	if s.isWaitingForJob() && (s.Activity.Background.IsSubagent || work.EndedJob.StartedAt.After(s.Activity.TaskEndedAt)) {
		s.Activity.EndedJob = work.EndedJob
	}
	s.Activity.Background = work
	if s.Turn == TurnActive {
		return nil
	}
	s.Dispatch = DispatchQueued // it is not idle before the dispatcher has looked for work
	return []Effect{WakeDispatcher{}}
}

// handleStallTimeout restarts an agent that owes an event, unless that would kill a tool or a job.
func (s *MemberState) handleStallTimeout(event AgentReported) []Effect {
	s.applyActivityReport(event.Activity)
	isEventDue := s.Turn == TurnActive || s.isPromptPending() || event.IsDelivering
	isHeld := s.BlockedReason != "" || s.RestartPending || s.Control.IsPaused || s.Record.Outage.RetryAt.After(event.Time)
	if s.Phase != PhaseRunning || isHeld || !isEventDue && !s.isWaitingForJob() {
		return nil
	}
	running := s.getCurrentActivity()
	if running.IsZero() {
		running = s.Activity.getAwaitedJob()
	}
	switch {
	case running.IsZero():
		return s.restartAfterStall(event.Time)
	case running.StartedAt.Equal(s.Activity.ReportedStart):
		return nil
	}
	s.Activity.ReportedStart = running.StartedAt
	return []Effect{ReportLongActivity{running}}
}

// restartAfterStall treats repeated stalls as an outage, so that the retry timeout and the fallbacks apply.
func (s *MemberState) restartAfterStall(now time.Time) []Effect {
	s.StallCount++
	if s.StallCount <= maxStallWarnings {
		return append(s.requestRestart(), WarnUser{"stalled, with no event for --stall-timeout and no tool running, and is being restarted"})
	}
	failure := agent.TurnEnd{Failure: "no response within --stall-timeout", Cause: agent.FailureCause{Class: team.FailureTransient}}
	s.failTurn(failure, now)
	return s.requestRestart()
}

// applyBlockingEffects applies the effects that stateMachine.apply leaves to its caller.
func (s *session) applyBlockingEffects(ctx context.Context, effects []Effect) {
	for _, effect := range effects {
		switch effect := effect.(type) {
		case WarnUser:
			s.reportWarning(ctx, "%s %s", s.member.Name, effect.Predicate)
		case ReportLongActivity:
			s.reportLongActivity(ctx, effect.Activity)
		}
	}
}

// refreshAwaitedJob returns state, without a command that is left over from a task that has ended.
func (d *dispatcher) refreshAwaitedJob(ctx context.Context, state MemberState) MemberState {
	if !state.isWaitingForJob() || state.Activity.Background.IsSubagent {
		return state
	}
	endedAt, err := d.service.GetLastTaskEnd(ctx, d.caller)
	logging.WarnOnError(err, "read the end of the last task")
	if endedAt.After(state.Activity.TaskEndedAt) {
		d.machine.apply(TaskEndRead{endedAt})
		state.Activity.TaskEndedAt = endedAt
	}
	return state
}

// reportLongActivity notifies the user and the member's escalation target. A lead that waits
// for its own background job is notified itself, because only it can stop that job.
func (d *dispatcher) reportLongActivity(ctx context.Context, activity team.Activity) {
	name := d.member.Name
	notice := fmt.Sprintf("%s has had no event for --stall-timeout, and is still running %s %s. It has not been stopped.",
		name, activity.Describe(), activity.FormatElapsed(time.Now()))
	d.reportWarning(ctx, "%s", notice)
	roster, err := d.store.ReadRoster()
	if err != nil {
		logging.WarnOnError(err, "read roster")
		return
	}
	recipient := roster.EscalationTarget(name)
	if name == roster.Lead && activity.Background {
		recipient = name
		notice += " The team waits for it. Stop it if you do not need its result."
	}
	if recipient != team.User {
		logging.WarnOnError(d.service.SendNotice(ctx, identity.System(), recipient, notice), "report long-running tool")
	}
}
