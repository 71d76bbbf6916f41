package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/internal/identity"
	"teams/team"
)

// notifyOfOutages warns the user once for each agent's outage, when it first ends a turn. The
// outage lasts until no member with that agent is affected. The lead, which may be one, is not woken.
func (c *controller) notifyOfOutages(ctx context.Context, roster *team.Roster, view *team.View) error {
	if c.hasNoReportedOutage && !hasRetryingMember(view) {
		return nil
	}
	previous := c.Store.ReadNotificationState().ReportedOutages
	var reported []team.Agent
	for index, status := range c.Store.ObserveStatuses(roster) {
		agent := status.Choice.Agent
		switch {
		case !status.Outage.IsActive() || status.Exited || status.RunID != roster.Run.ID || slices.Contains(reported, agent):
		case slices.Contains(previous, agent):
			reported = append(reported, agent)
		case status.Outage.FailureCount > 0 && status.State == team.Retrying:
			c.Service.ReportWarning(ctx, identity.System(), describeOutage(roster.Members[index].Name, status.Status))
			reported = append(reported, agent)
		}
	}
	c.hasNoReportedOutage = len(reported) == 0
	if slices.Equal(reported, previous) {
		return nil
	}
	return c.updateNotificationState(func(state *team.NotificationState) { state.ReportedOutages = reported })
}

func hasRetryingMember(view *team.View) bool {
	return slices.ContainsFunc(view.Members, func(member team.MemberView) bool { return member.State == team.Retrying })
}

func describeOutage(member string, status team.Status) string {
	resumption := "when the API recovers"
	if status.Outage.HasResetTime {
		resumption = "at " + status.Outage.RetryAt.Local().Format(time.DateTime)
	}
	return fmt.Sprintf("%s is retrying, because %s. The affected members keep their tasks, and continue %s.",
		member, strings.TrimRight(status.Detail, "."), resumption)
}
