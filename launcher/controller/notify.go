package controller

import (
	"context"
	"time"

	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/team"
)

// deadlockConfirmationDelay is how long a deadlock must last before it is reported. A
// command member that is between two commands is neither working nor waiting.
const deadlockConfirmationDelay = 250 * time.Millisecond

// notifyLead sends one summary when all work is done, or one notice of a deadlock. In a team
// without a lead, the user gets the latter. It reports whether it sent a notice.
func (c *controller) notifyLead(ctx context.Context, roster *team.Roster, quiescence *team.Quiescence) (sent bool, err error) {
	if quiescence.DeadlockReason != "" {
		return c.notifyOfDeadlock(ctx, roster, quiescence)
	}
	return c.notifyOfCompletion(ctx, roster, quiescence)
}

func (c *controller) notifyOfDeadlock(ctx context.Context, roster *team.Roster, quiescence *team.Quiescence) (sent bool, err error) {
	notified := c.Store.ReadNotificationState()
	isReported := notified.DeadlockReason == quiescence.DeadlockReason && notified.CompletedCount == quiescence.Counts.Completed
	isLeadWorking := !quiescence.LeadIdle && roster.IsAgent(roster.Lead) // it may be about to spawn the tasks' owners
	if quiescence.OwnerStalled || isReported || isLeadWorking {
		return false, nil
	}
	if remaining := deadlockConfirmationDelay - time.Since(c.quiescence.since); remaining > 0 {
		c.scheduleEvaluation(remaining)
		return false, nil
	}
	notice := "Deadlock: every teammate is idle, and tasks remain that nobody can take.\n" + quiescence.DeadlockReason
	reportedIDs := notified.ReportedTaskIDs
	if quiescence.OnlyFailuresRemain {
		var unreported []*team.Task
		unreported, reportedIDs, err = c.listUnreportedResults(ctx, roster, notified)
		if err != nil {
			return false, err
		}
		notice = prompt.FailureSummary(quiescence.DeadlockReason, unreported)
	}
	if err := c.Service.SendNotice(ctx, identity.System(), roster.EscalationTarget(""), notice); err != nil {
		return false, err
	}
	return true, c.updateNotificationState(func(state *team.NotificationState) {
		state.CompletedCount = quiescence.Counts.Completed
		state.DeadlockReason = quiescence.DeadlockReason
		state.ReportedTaskIDs = reportedIDs
	})
}

func (c *controller) notifyOfCompletion(ctx context.Context, roster *team.Roster, quiescence *team.Quiescence) (sent bool, err error) {
	notified := c.Store.ReadNotificationState()
	isReported := notified.CompletedCount == quiescence.Counts.Completed && notified.DeadlockReason == ""
	if roster.Lead == "" || isReported && !quiescence.HasDeferredReports {
		return false, nil
	}
	unreported, taskIDs, err := c.listUnreportedResults(ctx, roster, notified)
	if err != nil {
		return false, err
	}
	notice := ""
	if len(unreported) > 0 {
		notice = prompt.CompletionSummary(quiescence.Counts.Total, unreported)
	} else if quiescence.HasDeferredReports { // the notice wakes the lead to read them
		notice = prompt.CompletionSummary(0, nil)
	}
	if notice != "" {
		if err := c.Service.SendNotice(ctx, identity.System(), roster.Lead, notice); err != nil {
			return false, err
		}
	}
	return notice != "", c.updateNotificationState(func(state *team.NotificationState) {
		state.CompletedCount = quiescence.Counts.Completed
		state.DeadlockReason = ""
		state.ReportedTaskIDs = taskIDs
	})
}

// listUnreportedResults returns the completed tasks whose results the lead has not received, and the IDs of all completed tasks.
func (c *controller) listUnreportedResults(
	ctx context.Context, roster *team.Roster, notified team.NotificationState,
) (unreported []*team.Task, completedIDs []string, err error) {
	tasks, err := c.Service.ListTasks(ctx, identity.System())
	wasReported := make(map[string]bool, len(notified.ReportedTaskIDs))
	for _, taskID := range notified.ReportedTaskIDs {
		wasReported[taskID] = true
	}
	for _, task := range tasks {
		if task.Status != team.Completed {
			continue
		}
		completedIDs = append(completedIDs, task.ID)
		if !wasReported[task.ID] && task.Owner != roster.Lead {
			unreported = append(unreported, task)
		}
	}
	return unreported, completedIDs, err
}
