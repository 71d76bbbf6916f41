package supervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/team"
	"teams/team/store"
)

// maxRetryTimerDuration bounds one timer, because timers stop while the machine is suspended.
const maxRetryTimerDuration = time.Minute

// retrySchedule wakes the dispatcher during an outage. Its channels are nil at other times.
type retrySchedule struct {
	timer         <-chan time.Time
	statusChanges <-chan struct{} // of the other members, whose probes it follows
	stopWatching  func()
}

// isDue reports whether dueAt has passed, and reduces wait to the time until then.
func isDue(dueAt time.Time, wait *time.Duration) bool {
	remaining := time.Until(dueAt)
	*wait = min(*wait, remaining)
	return remaining <= 0
}

func (r *retrySchedule) stop() {
	if r.stopWatching != nil {
		r.stopWatching()
	}
	*r = retrySchedule{}
}

// advanceRecovery applies the failover, the retry timeout or the retry that is due, and schedules the others.
func (d *dispatcher) advanceRecovery(ctx context.Context, roster *team.Roster, state MemberState) error {
	d.retry.timer = nil
	member := roster.FindMember(d.member.Name)
	if member == nil || !state.isWaitingForAPI() {
		d.retry.stop()
		return d.returnToFirstChoice(ctx, state)
	}
	status := state.Record
	wait := maxRetryTimerDuration
	if failover, dueAt, ok := team.PlanFailover(*member, status); ok && isDue(dueAt, &wait) {
		d.machine.apply(FailoverStarted{Failover: failover, Reason: describeOutage(status.Outage)})
		return nil
	}
	timeout := time.Duration(roster.Run.RetryTimeoutMillis) * time.Millisecond
	if timeout > 0 && isDue(status.Outage.Since.Add(timeout), &wait) {
		d.stopRetrying(ctx, roster, status, timeout)
		return nil
	}
	if state.Turn == TurnRetrying {
		if err := d.watchStatuses(); err != nil {
			return err
		}
		if isDue(team.ScheduleRetry(status, d.store.ObserveStatuses(roster)), &wait) {
			d.machine.apply(RetryDue{})
			return nil
		}
	}
	d.retry.timer = time.After(wait)
	return nil
}

func (d *dispatcher) watchStatuses() (err error) {
	if d.retry.statusChanges == nil {
		d.retry.statusChanges, d.retry.stopWatching, err = d.store.Watch(store.TopicStatus)
	}
	return err
}

// returnToFirstChoice ends a failover if its reset time has passed and the member is between tasks.
func (d *dispatcher) returnToFirstChoice(ctx context.Context, state MemberState) error {
	if state.Turn != TurnNone || state.isWaitingForJob() || !state.Record.Failover.IsReturnDue(time.Now()) {
		return nil
	}
	assignment, err := d.service.GetActiveTask(ctx, d.caller)
	if err == nil && assignment == nil {
		d.machine.apply(FailoverStarted{Reason: "its first choice is due to be available again"})
	}
	return err
}

// stopRetrying fails the member. It also ends an ExitWhenDone run in which no other member could
// take over, because each would wait for timeout again.
func (d *dispatcher) stopRetrying(ctx context.Context, roster *team.Roster, status team.Status, timeout time.Duration) {
	reason := fmt.Sprintf("%s; the wait exceeded --retry-timeout %s", describeOutage(status.Outage), timeout)
	d.machine.apply(RetryTimedOut{Reason: reason})
	canTakeOver := func(peer team.ObservedStatus) bool {
		isUnaffected := peer.Choice.Agent != status.Choice.Agent || peer.RespondedAt.After(status.Outage.FailedAt)
		return peer.State.IsRunning() && peer.State != team.Retrying && isUnaffected
	}
	if !roster.Run.ExitWhenDone || slices.ContainsFunc(d.store.ObserveStatuses(roster), canTakeOver) {
		d.reportTurnFailure(ctx, roster, reason)
		return
	}
	outcome := team.Outcome{Reason: fmt.Sprintf("%s failed: %s; `teams resume` retries", d.member.Name, reason), Code: errkind.Failed}
	logging.WarnOnError(d.service.EndRun(ctx, identity.System(), outcome), "end run after the retry timeout")
}

// shouldHoldMessages reports whether inbox waits for the end of an outage. A message from the user does not.
func shouldHoldMessages(state MemberState, inbox []team.Message) bool {
	return state.isWaitingForAPI() && !containsSender(inbox, team.User)
}

// getContinuationNotice returns the text that continues an aborted turn.
func getContinuationNotice(state MemberState) string {
	if state.Record.Outage.IsActive() {
		return prompt.RetryNotice
	}
	return prompt.RestartNotice
}
