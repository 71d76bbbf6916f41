package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"teams/internal/acceptance"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

// A command member gives no sign of what it will do next. A run waits commandGracePeriod for
// one that is not blocked in a wait, and firstTaskGracePeriod for a first task.
const (
	commandGracePeriod   = time.Second
	firstTaskGracePeriod = 10 * time.Second
)

// quiescenceHistory measures how long the team has been quiescent without progress.
type quiescenceHistory struct {
	counts         team.TaskCounts
	deadlockReason string
	since          time.Time // zero if the team is not quiescent
	leadIdleSince  time.Time // zero unless the lead is idle too
}

// record restarts the measurement if quiescence is nil, or shows progress since the last
// one. Two quiescent snapshots do not prove that the team was quiescent between them.
func (h *quiescenceHistory) record(quiescence *team.Quiescence) {
	if quiescence == nil {
		*h = quiescenceHistory{}
		return
	}
	if h.since.IsZero() || quiescence.Counts != h.counts || quiescence.DeadlockReason != h.deadlockReason {
		*h = quiescenceHistory{counts: quiescence.Counts, deadlockReason: quiescence.DeadlockReason, since: time.Now()}
	}
}

// evaluateTeam notifies the lead of quiescence, ends a run that is over, and updates the labels.
func (c *controller) evaluateTeam(ctx context.Context, roster *team.Roster) error {
	// Reading every status, and a process for each label, would delay the members that are starting.
	if remaining := startupDebounce - time.Since(roster.Run.StartedAt); remaining > 0 && !roster.Run.Foreground {
		c.scheduleEvaluation(remaining)
		return nil
	}
	c.trimmer.Schedule()
	view, err := c.Service.GetView(ctx, identity.System())
	if err != nil {
		return err
	}
	logging.WarnOnError(c.notifyOfOutages(ctx, roster, view), "record outage notice")
	notified := c.Store.ReadNotificationState()
	quiescence, err := c.Service.DetectQuiescence(ctx, identity.System(), roster)
	if err != nil {
		return err
	}
	c.quiescence.record(quiescence)
	var notifyErr error
	if quiescence != nil {
		var sent bool
		sent, notifyErr = c.notifyLead(ctx, roster, quiescence)
		if sent && roster.Lead != "" { // the notice starts a turn
			quiescence = nil
			c.scheduleEvaluation(evaluationDebounce)
		}
	}
	outcome := c.computeOutcome(roster, view, quiescence)
	if outcome != nil && outcome.Code == 0 && roster.Run.ExitWhenDone && notifyErr == nil {
		outcome = c.verifyAcceptance(ctx, roster, outcome)
	}
	if outcome != nil {
		logging.WarnOnError(notifyErr, "notify lead")
		if notifyErr != nil && outcome.Code == 0 && roster.Run.ExitWhenDone {
			outcome = newFailure("the results were not delivered to the lead: %v", notifyErr)
		}
		return c.endRun(ctx, roster, *outcome)
	}
	c.updateLabels(ctx, view)
	notifyErr = errors.Join(notifyErr, c.notifyUser(ctx, roster, view, quiescence, notified))
	return errors.Join(notifyErr, c.Service.WriteClaudeConfig(ctx, identity.System()))
}

// endRun stores an outcome that was computed from roster, unless a member has been started since roster was read.
func (c *controller) endRun(ctx context.Context, roster *team.Roster, outcome team.Outcome) error {
	latest, err := c.Store.ReadRoster()
	if err != nil {
		return err
	}
	if !slices.EqualFunc(roster.Members, latest.Members, func(a, b team.Member) bool { return a.Generation == b.Generation }) {
		return nil // the roster change has scheduled another evaluation
	}
	return c.Service.EndRun(ctx, identity.System(), outcome)
}

func (c *controller) updateLabels(ctx context.Context, view *team.View) {
	if !c.Panes.IsConnected() || c.Panes.ShowView(ctx, view) {
		return
	}
	for _, alert := range []bool{true, false} { // members that need the user come first
		for _, member := range view.Members {
			label := member.Label()
			if label.Alert != alert || member.PID == 0 && member.State != team.Suspended || c.labels[member.Pane] == label {
				continue
			}
			err := c.Panes.SetLabel(ctx, member.Pane, label)
			logging.DebugOnError(err, "set label", "member", member.Name)
			if err == nil {
				c.labels[member.Pane] = label
			}
		}
	}
}

func newFailure(format string, args ...any) *team.Outcome {
	return &team.Outcome{Reason: fmt.Sprintf(format, args...), Code: errkind.Failed}
}

// computeOutcome returns the outcome of a team that has no member left, or of an
// ExitWhenDone run that has nothing left to do. Otherwise it returns nil.
func (c *controller) computeOutcome(roster *team.Roster, view *team.View, quiescence *team.Quiescence) *team.Outcome {
	hasLiveMember := slices.ContainsFunc(c.Store.ObserveStatuses(roster), func(status team.ObservedStatus) bool {
		return status.SupervisorRunning || status.StartPending || status.RunID == roster.Run.ID && !status.ExitHandled
	})
	if !roster.Run.ExitWhenDone {
		if hasLiveMember {
			return nil
		}
		return &team.Outcome{Reason: team.AllStoppedReason}
	}
	var memberFailure *team.Outcome
	for _, member := range view.Members {
		switch {
		case member.Name == roster.Lead && roster.Acceptance.IsGoalFailed() && member.State.IsIdle():
			return newFailure("%s", acceptance.FindObjection(roster, "").Reason)
		case member.Name == roster.Lead && !member.State.IsRunning():
			return newFailure("the lead is %s: %s", member.State, member.Detail)
		case member.State == team.Failed && (member.Agent != team.Command || view.Tasks.Total == 0):
			memberFailure = newFailure("%s failed: %s", member.Name, member.Detail)
		}
	}
	switch {
	case !c.hasGracePeriodPassed(roster, quiescence, hasLiveMember):
		return nil
	case memberFailure != nil:
		return memberFailure
	case quiescence.OnlyFailuresRemain:
		return newFailure("%d task(s) failed; `teams task retry ID` reopens one", quiescence.Counts.Failed)
	case quiescence.DeadlockReason != "":
		return newFailure("deadlock: tasks remain that nobody can take\n%s", quiescence.DeadlockReason)
	}
	return &team.Outcome{Reason: team.WorkDoneReason}
}

// hasGracePeriodPassed reports whether the whole team, the lead included, has been idle for
// long enough to end the run. If it is only too early, it schedules the next evaluation.
func (c *controller) hasGracePeriodPassed(roster *team.Roster, quiescence *team.Quiescence, hasLiveMember bool) bool {
	// Without a lead or a task, a running command is itself the work.
	if quiescence == nil || !quiescence.LeadIdle || quiescence.Counts.Total == 0 && quiescence.CommandMemberActive && roster.Lead == "" {
		c.quiescence.leadIdleSince = time.Time{}
		return false
	}
	if c.quiescence.leadIdleSince.IsZero() {
		c.quiescence.leadIdleSince = time.Now()
	}
	hasAgent := slices.ContainsFunc(roster.Members, func(member team.Member) bool { return member.Agent != team.Command })
	var gracePeriod time.Duration
	switch {
	case quiescence.Counts.Total == 0 && hasLiveMember && !hasAgent:
		gracePeriod = firstTaskGracePeriod
	case quiescence.CommandMemberActive || quiescence.DeadlockReason != "" && hasLiveMember:
		gracePeriod = commandGracePeriod
	}
	remaining := gracePeriod - time.Since(c.quiescence.leadIdleSince)
	if remaining > 0 {
		c.scheduleEvaluation(remaining)
	}
	return remaining <= 0
}
