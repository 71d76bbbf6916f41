package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"teams/backends"
	"teams/team"
)

// longOutageDuration is how long a member retries before the user is notified.
const longOutageDuration = 5 * time.Minute

// conditions maps a key to its notification, which is sent once, when the key appears.
// A zero notification only keeps its key.
type conditions map[string]team.Notification

// notifyUser sends the notifications of the conditions that have begun. notified must have
// been read before quiescence, which may be nil, was detected.
func (c *controller) notifyUser(
	ctx context.Context, roster *team.Roster, view *team.View, quiescence *team.Quiescence, notified team.NotificationState,
) error {
	current := conditions{}
	current.addQuestions(roster.Run, view, notified.ConditionKeys)
	c.addLongOutages(current, view)
	hasFailedMember := false
	for _, member := range view.Members {
		if member.State == team.Failed && !roster.Run.ExitWhenDone { // the end of such a run reports it
			current["failed/"+member.Name] = team.DescribeMemberFailure(member)
			hasFailedMember = true
		}
	}
	keys := slices.Sorted(maps.Keys(current))
	var pending []team.Notification
	for _, key := range keys {
		if current[key].Kind != "" && !slices.Contains(notified.ConditionKeys, key) {
			pending = append(pending, current[key])
		}
	}
	workResult := notified.WorkResult
	if c.hasWorkSettled(roster, quiescence, notified) {
		result := quiescence.DescribeSettledWork(roster, view)
		workResult = team.FormatWorkResult(result.Kind, quiescence.Counts)
		if workResult != notified.WorkResult && (result.Kind == team.NotifyDone || !hasFailedMember) {
			pending = append(pending, result)
		}
	}
	if workResult == notified.WorkResult && slices.Equal(keys, notified.ConditionKeys) {
		return nil
	}
	err := c.updateNotificationState(func(state *team.NotificationState) {
		state.ConditionKeys = keys
		state.WorkResult = workResult
	})
	if err != nil { // sending now would repeat them at each evaluation
		return err
	}
	for _, notification := range pending {
		notification.Tasks = view.Tasks
		c.sendNotification(ctx, roster, notification)
	}
	return nil
}

func (c *controller) sendNotification(ctx context.Context, roster *team.Roster, notification team.Notification) {
	if c.Notify != nil {
		c.workers.Go(func() { c.Notify(context.WithoutCancel(ctx), roster, notification) })
	}
}

// hasWorkSettled reports whether a team that stays open has finished, or can do no more of, the work that it was given.
func (c *controller) hasWorkSettled(roster *team.Roster, quiescence *team.Quiescence, notified team.NotificationState) bool {
	if roster.Run.ExitWhenDone || quiescence == nil || !quiescence.IsSettled(roster, notified) {
		return false
	}
	if quiescence.DeadlockReason == "" {
		return quiescence.Counts.Total > 0 || roster.Goal != ""
	}
	remaining := deadlockConfirmationDelay - time.Since(c.quiescence.since)
	if remaining > 0 {
		c.scheduleEvaluation(remaining)
	}
	return remaining <= 0
}

// addQuestions adds each approval request, and each member that waits in a dialog with no
// request. A member's state changes before or after its request does, which is not a second event.
func (current conditions) addQuestions(run team.Run, view *team.View, previousKeys []string) {
	if run.Mode == backends.Headless && run.ApprovalTimeoutMillis == 0 { // every request is denied at once
		return
	}
	for _, member := range view.Members {
		dialogKey := "question/" + member.Name + "/"
		hasKey := false
		for _, request := range view.Approvals {
			if request.Member != member.Name {
				continue
			}
			var notification team.Notification
			if !slices.Contains(previousKeys, dialogKey) {
				text := member.Name + " needs your approval: " + request.Text
				notification = team.Notification{Kind: team.NotifyQuestion, Member: member.Name, ApprovalID: request.ID, Text: text}
			}
			current[dialogKey+request.ID] = notification
			hasKey = true
		}
		if hasKey || member.State != team.Waiting {
			continue
		}
		if index := slices.IndexFunc(previousKeys, func(key string) bool { return strings.HasPrefix(key, dialogKey) }); index >= 0 {
			current[previousKeys[index]] = team.Notification{}
		} else {
			text := member.Name + " is waiting for you: " + member.Detail
			current[dialogKey] = team.Notification{Kind: team.NotifyQuestion, Member: member.Name, Text: text}
		}
	}
}

// addLongOutages adds one condition for each agent whose API has been unavailable for longOutageDuration.
func (c *controller) addLongOutages(current conditions, view *team.View) {
	if c.hasNoReportedOutage && !hasRetryingMember(view) {
		return
	}
	for _, member := range view.Members {
		status := c.Store.ReadStatus(member.Name)
		if !status.Outage.IsActive() || !member.State.IsRunning() {
			continue
		}
		if remaining := longOutageDuration - time.Since(status.Outage.Since); remaining > 0 {
			c.scheduleEvaluation(remaining)
			continue
		}
		text := fmt.Sprintf("%s has been retrying since %s: %s",
			member.Name, status.Outage.Since.Local().Format(time.TimeOnly), status.Outage.Cause)
		current["retrying/"+string(status.Choice.Agent)] = team.Notification{Kind: team.NotifyRetrying, Member: member.Name, Text: text}
	}
}
