package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

const (
	// The delay before a failed delivery is retried doubles from baseRetryDelay to maxRetryDelay.
	baseRetryDelay = 50 * time.Millisecond
	maxRetryDelay  = 10 * time.Second
	// warningFailureCount is the number of consecutive failures at which the user is warned.
	warningFailureCount = 3
	// commitGracePeriod is how long after a stop request the dispatcher may take to store
	// what has already happened: an acknowledgement, or the final message of a turn.
	commitGracePeriod = time.Second
)

// dispatcher decides what an agent of any kind is told next, and removes messages from the
// inbox once the agent has them. It has no goroutine: it runs inside NextDelivery.
type dispatcher struct {
	teamName string
	member   team.Member
	caller   identity.Caller
	store    Store
	service  Service
	machine  *stateMachine

	changes      <-chan struct{} // of the inbox, the tasks and the roster; nil before the first NextDelivery
	stopWatching func()
	progress     dispatchProgress
	retry        retrySchedule
	questions    []userQuestion // they outlast an attempt
	brief        briefSchedule
	cacheWrite   cacheWrite

	inFlightMutex sync.Mutex // ExtendDelivery runs on a goroutine of the adapter
	inFlight      *batch
}

// dispatchProgress is the dispatcher's bookkeeping for one attempt.
type dispatchProgress struct {
	failureCount int
	// replyExpected means that the escalation target wrote to the agent for its latest turn.
	replyExpected bool
	// idleHooksDue means that the TeammateIdle hooks have not passed since the last turn.
	idleHooksDue bool
	// idleHookFeedback is the undelivered text with which the hooks refused.
	idleHookFeedback string
	// turnFeedback is the undelivered agent.TurnEnd.Feedback of the last turn.
	turnFeedback string
	// failureReportedAt is the time of the last notice of a failed turn.
	failureReportedAt time.Time
}

func (d *dispatcher) close() {
	d.retry.stop()
	d.brief.stop()
	d.cacheWrite.finish()
	if d.stopWatching != nil {
		d.stopWatching()
	}
}

// NextDelivery implements runner.MemberSession.
func (d *dispatcher) NextDelivery(ctx context.Context) (runner.Delivery, error) {
	if d.changes == nil {
		changes, stop, err := d.store.Watch(store.InboxTopic(d.member.Name), store.TopicTasks, store.TopicRoster)
		if err != nil {
			return runner.Delivery{}, err
		}
		d.changes, d.stopWatching = changes, stop
	}
	var hooks idleHookRun
	defer hooks.cancel()
	if d.progress.failureCount > 0 {
		d.waitForChange(ctx, &hooks)
	}
	for ctx.Err() == nil {
		next, err := d.findWork(ctx, &hooks)
		switch {
		case err != nil:
			d.recordFailure(ctx, err)
		case next != nil && d.prepareDelivery():
			delivery := d.startDelivery(ctx, next)
			return delivery, d.WaitForPromptCache(ctx)
		default:
			d.progress.failureCount = 0
		}
		d.waitForChange(ctx, &hooks)
	}
	return runner.Delivery{}, ctx.Err()
}

// findWork handles the turns that have ended, and returns the next batch or nil.
func (d *dispatcher) findWork(ctx context.Context, hooks *idleHookRun) (*batch, error) {
	if d.machine.getState().isPromptPending() {
		return nil, nil
	}
	roster, err := d.store.ReadRoster()
	if err != nil {
		return nil, err
	}
	turnEnds, state := d.machine.dequeueTurnEnds()
	for _, end := range turnEnds {
		d.handleTurnEnd(ctx, roster, end)
	}
	if len(turnEnds) > 0 || !state.Turn.acceptsTask() {
		hooks.cancel() // their result would be about an earlier turn
	}
	if roster.Run.IsPaused || state.isInterruptPending() {
		return nil, nil
	}
	if err := d.advanceRecovery(ctx, roster, state); err != nil {
		return nil, err
	}
	switch latest := d.machine.getState(); {
	case latest.RestartPending:
		return nil, nil
	case latest.Turn == TurnAborted: // a retry is due
		state = latest
	}
	next, err := d.buildBatch(ctx, roster, state)
	if err != nil {
		return nil, err
	}
	if d.machine.getState().RestartPending { // the new session starts with the task
		return nil, nil
	}
	if next.text != "" {
		return next, nil
	}
	if next.isOutOfWork && d.progress.idleHooksDue && len(roster.GetHooks(d.member.Name).TeammateIdle) > 0 {
		hooks.start(ctx, func(ctx context.Context) string { return d.service.RunIdleHooks(ctx, d.caller, roster) })
	}
	if hooks.isRunning() || next.briefDelay == briefAwaitsPlanner {
		d.machine.apply(DispatchStarted{})
	} else {
		d.machine.apply(DispatchFinished{})
	}
	return nil, nil
}

// waitForChange returns when findWork may have a different result, or a retry is due.
func (d *dispatcher) waitForChange(ctx context.Context, hooks *idleHookRun) {
	var retry <-chan time.Time
	if count := d.progress.failureCount; count > 0 {
		retry = time.After(min(baseRetryDelay<<min(count, 10), maxRetryDelay))
	}
	select {
	case <-d.changes:
	case <-d.machine.dispatcherWakeup:
	case <-retry:
	case <-d.retry.timer:
	case <-d.retry.statusChanges:
	case <-d.brief.timer:
	case <-d.brief.statusChanges:
	case feedback := <-hooks.feedback:
		hooks.cancel()
		d.progress.idleHookFeedback = feedback
		d.progress.idleHooksDue = feedback != ""
	case <-ctx.Done():
	}
}

func (d *dispatcher) recordFailure(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	d.progress.failureCount++
	slog.Debug("delivery failed", "failures", d.progress.failureCount, "error", err.Error())
	if d.progress.failureCount == warningFailureCount {
		d.reportWarning(ctx, "%s cannot be reached, and delivery is being retried: %v", d.member.Name, err)
	}
}

func (d *dispatcher) startDelivery(ctx context.Context, next *batch) runner.Delivery {
	if state := d.machine.getState(); state.Turn != TurnActive && !state.Record.Outage.IsActive() {
		d.progress.replyExpected = false
	}
	next.id = strings.ToLower(rand.Text()[:10])
	d.discardTurnReport(ctx, next.escalationTarget, next.messages)
	d.inFlightMutex.Lock()
	defer d.inFlightMutex.Unlock()
	d.inFlight = next
	slog.Debug("delivery started", "delivery", next.id, "messages", len(next.messages), "task", next.receipt.TaskID, "bytes", len(next.text))
	text := prompt.FormatDelivery(next.id, next.text, next.hasNonSystemSender())
	return runner.Delivery{ID: next.id, Origin: next.describeOrigin(), Text: text, ResetsContext: next.resetsContext}
}

// discardTurnReport forgets what the agent has reported in this turn if any of messages is
// from escalationTarget, because an earlier report is not a reply to that message.
func (d *dispatcher) discardTurnReport(ctx context.Context, escalationTarget string, messages []team.Message) {
	if containsSender(messages, escalationTarget) {
		d.service.ConsumeTurnReport(ctx, d.caller)
	}
}

// ExtendDelivery implements runner.MemberSession.
func (d *dispatcher) ExtendDelivery(ctx context.Context, deliveryID string, maxBytes int) (string, error) {
	inbox, err := d.service.ListPendingMessages(ctx, d.caller)
	if err != nil {
		return "", err
	}
	d.inFlightMutex.Lock()
	current := d.inFlight
	if current == nil || current.id != deliveryID {
		d.inFlightMutex.Unlock()
		return "", newUnknownDeliveryError(deliveryID)
	}
	text, added := current.addMessages(inbox, maxBytes, 0)
	d.inFlightMutex.Unlock()
	d.discardTurnReport(ctx, current.escalationTarget, added)
	return text, nil
}

// WaitForMessages implements runner.MemberSession.
func (d *dispatcher) WaitForMessages(ctx context.Context) error {
	select {
	case <-d.changes:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AckDelivery implements runner.MemberSession. If the acknowledgement cannot be stored, the messages are delivered again.
func (d *dispatcher) AckDelivery(ctx context.Context, deliveryID string) error {
	delivered, err := d.finishDelivery(deliveryID)
	if err != nil {
		return err
	}
	d.progress.idleHookFeedback = ""
	d.progress.turnFeedback = ""
	d.recordQuestions(delivered.messages)
	d.machine.apply(TextReceived{delivered.receipt})
	if err := d.ackMessages(ctx, delivered); err != nil {
		d.recordFailure(ctx, err)
		return nil
	}
	d.progress.failureCount = 0
	slog.Debug("delivery acknowledged", "delivery", deliveryID, "messages", len(delivered.messages))
	return nil
}

func (d *dispatcher) ackMessages(ctx context.Context, delivered *batch) error {
	ctx, cancel := withCommitGracePeriod(ctx)
	defer cancel()
	// The controller must never see an empty inbox together with a status that is still idle.
	if err := d.machine.flushStatus(); err != nil {
		return err
	}
	if delivered.hasNonSystemSender() {
		d.recordReceivedMessages(ctx, delivered.messages)
		d.service.ResetIdleHooks(ctx, d.caller)
	}
	return d.service.AckMessages(ctx, d.caller, delivered.messages)
}

// RejectDelivery implements runner.MemberSession.
func (d *dispatcher) RejectDelivery(ctx context.Context, deliveryID, reason string) error {
	if _, err := d.finishDelivery(deliveryID); err != nil {
		return err
	}
	d.recordFailure(ctx, errors.New(reason))
	return nil
}

// finishDelivery removes the batch in flight, and returns it.
func (d *dispatcher) finishDelivery(deliveryID string) (*batch, error) {
	d.inFlightMutex.Lock()
	defer d.inFlightMutex.Unlock()
	finished := d.inFlight
	if finished == nil || finished.id != deliveryID {
		return nil, newUnknownDeliveryError(deliveryID)
	}
	d.inFlight = nil
	if containsSender(finished.messages, finished.escalationTarget) {
		d.progress.replyExpected = true
	}
	return finished, nil
}

func newUnknownDeliveryError(deliveryID string) error {
	return fmt.Errorf("delivery %q is not in flight", deliveryID)
}

// withCommitGracePeriod returns a context that is cancelled commitGracePeriod after parent is.
func withCommitGracePeriod(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(commitGracePeriod, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// idleHookRun runs the TeammateIdle hooks in the background, so that slow hooks do not delay a message.
type idleHookRun struct {
	feedback    chan string // nil unless the hooks are running
	cancelHooks context.CancelFunc
}

func (r *idleHookRun) isRunning() bool { return r.feedback != nil }

// start has no effect if the hooks are running.
func (r *idleHookRun) start(ctx context.Context, runHooks func(context.Context) string) {
	if r.isRunning() {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	feedback := make(chan string, 1)
	r.feedback, r.cancelHooks = feedback, cancel
	go func() { feedback <- runHooks(ctx) }()
}

func (r *idleHookRun) cancel() {
	if r.isRunning() {
		r.cancelHooks()
		r.feedback = nil
	}
}
