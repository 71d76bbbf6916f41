package controller

import (
	"context"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

const (
	// budgetWarningFraction is the share of a budget at which the lead is warned.
	budgetWarningFraction = 0.8
	// budgetNoticeTimeout and endRunTimeout bound the only waits for a lock in watchLimits.
	budgetNoticeTimeout = time.Second
	endRunTimeout       = 5 * time.Second
)

// watchLimits returns the run's outcome once it has one, and ends a run that is past its time
// limit or a budget. It returns nil if ctx is cancelled first. It runs beside the main loop and
// never reads a task, so the limits hold whatever fails or blocks there.
func (c *controller) watchLimits(ctx context.Context) (*team.Outcome, error) {
	roster := c.Roster
	topics := []store.Topic{store.TopicRoster}
	if roster.Run.HasBudget() {
		topics = append(topics, store.TopicStatus)
	}
	changes, stop, err := c.Store.Watch(topics...)
	if err != nil {
		return nil, err
	}
	defer stop()
	var deadline <-chan time.Time
	if !roster.Run.Deadline.IsZero() {
		deadline = time.After(time.Until(roster.Run.Deadline))
	}
	for {
		latest, err := c.Store.ReadRoster()
		logging.WarnOnError(err, "read roster")
		if err == nil {
			roster = latest
		}
		if roster.Run.Outcome != nil {
			return roster.Run.Outcome, nil
		}
		if outcome := c.checkLimits(ctx, roster); outcome != nil {
			forceEnd(ctx, c.Config, roster, *outcome)
			return outcome, nil
		}
		select {
		case <-changes:
		case <-deadline:
			deadline = time.After(retryInterval) // in case the wall clock was set back
		case <-ctx.Done():
			return nil, nil
		}
		if roster.Run.HasBudget() && !sleep(ctx, c.getLimitDebounce(len(roster.Members))) { // each check reads every member's status
			return nil, nil
		}
	}
}

// checkLimits returns the outcome of a run that is past a limit, and warns the lead of one that is near its budget.
func (c *controller) checkLimits(ctx context.Context, roster *team.Roster) *team.Outcome {
	if deadline := roster.Run.Deadline; !deadline.IsZero() && !time.Now().Before(deadline) {
		return &team.Outcome{Reason: "the time limit was reached; `teams resume` continues the run", Code: errkind.Limit}
	}
	return c.checkBudgets(ctx, roster)
}

// forceEnd stores outcome. If it cannot, as on a full disk, it stops the supervisors with a signal.
func forceEnd(ctx context.Context, config Config, roster *team.Roster, outcome team.Outcome) {
	endCtx, cancel := context.WithTimeout(ctx, endRunTimeout)
	defer cancel()
	err := config.Service.EndRun(endCtx, identity.System(), outcome)
	if err != nil && ctx.Err() == nil {
		logging.WarnOnError(err, "end run")
		config.Panes.StopSupervisors(roster.Members)
	}
}
