package controller

import (
	"context"
	"time"

	"teams/internal/logging"
)

// membersPerDebounce is the team size for which a standby waits one evaluationDebounce between checks.
// A larger team waits longer, because each of its supervisors reads every member's status.
const membersPerDebounce = 8

// enforceLimitsAsStandby ends a foreground run that is past a limit, until ctx is cancelled. The
// run's controller is a process in the user's shell, which Ctrl+Z stops while the members continue.
func enforceLimitsAsStandby(ctx context.Context, config Config) {
	run := config.Roster.Run
	if !run.Foreground || !run.HasBudget() && run.Deadline.IsZero() {
		return
	}
	standby := &controller{Config: config, isStandby: true}
	_, err := standby.watchLimits(ctx)
	logging.WarnOnError(err, "watch limits")
}

// getLimitDebounce returns the minimum interval between two checks of the budgets.
func (c *controller) getLimitDebounce(memberCount int) time.Duration {
	if !c.isStandby {
		return evaluationDebounce
	}
	return evaluationDebounce * time.Duration(1+memberCount/membersPerDebounce)
}
