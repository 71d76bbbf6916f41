package controller

import (
	"context"
	"fmt"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/numfmt"
	"teams/team"
)

// budget is a limit on tokens or on money, and how much of it is used.
type budget struct {
	limit, used         float64 // limit is 0 if the run has no such budget
	limitText, usedText string
	flagUsage           string
	// getWarnedLimit returns the field that holds the limit of which the lead was last warned.
	getWarnedLimit func(*team.NotificationState) *float64
}

func listBudgets(run team.Run, usage team.Usage) []budget {
	return []budget{{
		limit: float64(run.MaxTokens), limitText: fmt.Sprint(run.MaxTokens, " tokens"),
		used: float64(usage.Total()), usedText: fmt.Sprint(usage.Total()),
		flagUsage:      "--max-tokens N",
		getWarnedLimit: func(state *team.NotificationState) *float64 { return &state.WarnedBudget },
	}, {
		limit: run.MaxCostUSD, limitText: numfmt.FormatExactUSD(run.MaxCostUSD),
		used: usage.CostUSD, usedText: numfmt.FormatExactUSD(usage.CostUSD),
		flagUsage:      "--max-cost USD",
		getWarnedLimit: func(state *team.NotificationState) *float64 { return &state.WarnedCostBudget },
	}}
}

// checkBudgets returns the outcome of a run that has spent a budget, and warns the lead of one that is nearly spent.
func (c *controller) checkBudgets(ctx context.Context, roster *team.Roster) *team.Outcome {
	if !roster.Run.HasBudget() {
		return nil
	}
	for _, current := range listBudgets(roster.Run, c.Service.GetTotalUsage(ctx, identity.System(), roster)) {
		if current.limit == 0 {
			continue
		}
		if !c.isStandby && current.used >= budgetWarningFraction*current.limit {
			c.warnOfBudget(ctx, roster, current)
		}
		if current.used >= current.limit {
			reason := fmt.Sprintf("the budget of %s is spent (%s used); `teams resume %s` continues the run",
				current.limitText, current.usedText, current.flagUsage)
			return &team.Outcome{Reason: reason, Code: errkind.Limit}
		}
	}
	return nil
}

// warnOfBudget sends one notice for each budget.
func (c *controller) warnOfBudget(ctx context.Context, roster *team.Roster, current budget) {
	if *current.getWarnedLimit(new(c.Store.ReadNotificationState())) == current.limit {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, budgetNoticeTimeout)
	defer cancel()
	notice := fmt.Sprintf("The team has used %s of its budget of %s, which is 80%% or more, "+
		"and is stopped when the budget is spent. Finish the work.", current.usedText, current.limitText)
	logging.WarnOnError(c.Service.SendNotice(ctx, identity.System(), roster.EscalationTarget(""), notice), "send budget warning")
	err := c.updateNotificationState(func(state *team.NotificationState) { *current.getWarnedLimit(state) = current.limit })
	logging.WarnOnError(err, "record budget warning")
}
