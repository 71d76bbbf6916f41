// Package controller performs the team-wide duties: it reconciles panes with the roster,
// enforces limits, notifies the lead of quiescence, and ends the run. One process of a team
// is the controller at a time. Its state is in the team's files, so another process can
// take over at any moment.
package controller

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"teams/backends"
	"teams/internal/acceptance"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/memtrim"
	"teams/team"
	"teams/team/store"
)

const (
	// evaluationDebounce merges a burst of changes into one evaluation, and keeps that
	// evaluation from competing with the members that the changes wake.
	evaluationDebounce = 40 * time.Millisecond
	// startupDebounce delays work that would compete with members that are starting.
	startupDebounce = 250 * time.Millisecond
	// retryInterval is the delay before an operation that failed is repeated.
	retryInterval = time.Second
)

// Store is the access to the team's files that a controller needs.
type Store interface {
	ReadRoster() (*team.Roster, error)
	ReadStatus(member string) team.Status
	WriteStatus(member string, previous, next team.Status) error
	ObserveStatuses(roster *team.Roster) []team.ObservedStatus
	ReadNotificationState() team.NotificationState
	WriteNotificationState(state team.NotificationState) error

	AcquireControllerLease(ctx context.Context) (release func(), err error)
	IsSupervisorRunning(member string) bool
	WaitForSupervisorExit(ctx context.Context, member string) error

	// Watch returns a channel that receives a value after one or more changes to topics.
	Watch(topics ...store.Topic) (changes <-chan struct{}, stop func(), err error)
	// WatchInboxFiles calls onChange after each write to an inbox, by any program, until ctx is cancelled.
	WatchInboxFiles(ctx context.Context, onChange func())
}

// Service is the part of service.Service that a controller calls.
type Service interface {
	EndRun(ctx context.Context, caller identity.Caller, outcome team.Outcome) error
	GetView(ctx context.Context, caller identity.Caller) (*team.View, error)
	GetTotalUsage(ctx context.Context, caller identity.Caller, roster *team.Roster) team.Usage
	DetectQuiescence(ctx context.Context, caller identity.Caller, roster *team.Roster) (*team.Quiescence, error)
	WriteClaudeConfig(ctx context.Context, caller identity.Caller) error

	RequestStop(ctx context.Context, caller identity.Caller, member string) ([]string, error)
	RequestRestart(ctx context.Context, caller identity.Caller, member string, generation int) error
	CancelApprovals(ctx context.Context, caller identity.Caller, member string)
	ReleaseMemberTasks(ctx context.Context, caller identity.Caller, member string) ([]string, error)
	ListTasks(ctx context.Context, caller identity.Caller) ([]*team.Task, error)

	SendNotice(ctx context.Context, caller identity.Caller, to, text string) error
	SendDeferredNotice(ctx context.Context, caller identity.Caller, to, text string) error
	ReportWarning(ctx context.Context, caller identity.Caller, text string)
}

// Panes is the part of pane.Manager that a controller calls.
type Panes interface {
	IsConnected() bool
	Open(ctx context.Context, roster *team.Roster, members []team.Member) error
	SaveSessionRef(ctx context.Context) error
	SetLabel(ctx context.Context, id backends.PaneID, label backends.Label) error
	// ShowView reports whether the panes have a panel, which shows view instead of labels.
	ShowView(ctx context.Context, view *team.View) (hasPanel bool)
	GetSpecTime(member string) (writtenAt time.Time, exists bool)
	RemoveSpec(member string)
	KillMemberProcesses(member string)
	StopSupervisors(members []team.Member)
	CompleteExecutablePin() error
}

// Config holds a controller's dependencies.
type Config struct {
	// Roster is a roster of the run to control. Only its limits and its lead are used, until it is read again.
	Roster  *team.Roster
	Store   Store
	Service Service
	Panes   Panes
	// RunMergeQueue, if set, runs the merge queue until ctx is cancelled.
	RunMergeQueue func(ctx context.Context)
	// Notify, if set, delivers a notification to the user. Run waits for it.
	Notify func(ctx context.Context, roster *team.Roster, notification team.Notification)
}

type controller struct {
	Config
	isStandby bool // it only enforces the limits; see enforceLimitsAsStandby

	supervisorExited   chan string
	watchedSupervisors map[string]bool
	openedGenerations  map[string]int // the generation for which this controller last opened a member's pane
	labels             map[backends.PaneID]backends.Label
	workers            sync.WaitGroup
	trimmer            memtrim.Trimmer

	evaluationTimer *time.Timer
	evaluationDueAt time.Time // zero if none is scheduled
	lastWarning     string
	// hasNoReportedOutage saves reading the notification state while the team is healthy.
	hasNoReportedOutage bool

	quiescence         quiescenceHistory
	acceptanceRequests map[acceptance.Kind]int // how often the lead has been asked to meet each requirement

	// notificationMutex serializes the updates of the notification state by the main loop and watchLimits.
	notificationMutex sync.Mutex
}

// RunWhenElected waits for the controller lease, and then calls Run. It is for supervisors.
// In a foreground run the launcher holds the lease, so winning it means that the launcher
// was killed, and ends the run.
func RunWhenElected(ctx context.Context, config Config) {
	standbyCtx, stopStandby := context.WithCancel(ctx)
	var standby sync.WaitGroup
	standby.Go(func() { enforceLimitsAsStandby(standbyCtx, config) })
	release, err := config.Store.AcquireControllerLease(ctx)
	stopStandby()
	standby.Wait()
	if err != nil {
		logging.DebugOnError(err, "acquire controller lease")
		return
	}
	defer release()
	if config.Roster.Run.Foreground {
		outcome := team.Outcome{Reason: "the command that ran the team has exited", Code: errkind.Failed}
		forceEnd(ctx, config, config.Roster, outcome)
		return
	}
	if _, err := Run(ctx, config); err != nil {
		config.Service.ReportWarning(ctx, identity.System(), fmt.Sprintf("the controller stopped: %v", err))
	}
}

// Run performs the duties until the run has an outcome or ctx is cancelled. The caller
// holds the controller lease. outcome is nil if ctx was cancelled first. It can differ from
// the stored outcome only if the roster could not be written.
func Run(ctx context.Context, config Config) (outcome *team.Outcome, err error) {
	c := &controller{
		Config:             config,
		supervisorExited:   make(chan string),
		watchedSupervisors: map[string]bool{},
		acceptanceRequests: map[acceptance.Kind]int{},
		openedGenerations:  map[string]int{},
		labels:             map[backends.PaneID]backends.Label{},
		evaluationTimer:    time.NewTimer(evaluationDebounce),
		evaluationDueAt:    time.Now().Add(evaluationDebounce),
	}
	defer c.evaluationTimer.Stop()
	defer c.trimmer.Stop()
	ctx, cancel := context.WithCancel(ctx)
	var limitsErr error
	c.workers.Go(func() {
		defer cancel() // which also interrupts a main loop that waits for a lock
		outcome, limitsErr = c.watchLimits(ctx)
	})
	c.workers.Go(func() {
		if sleep(ctx, startupDebounce) {
			logging.WarnOnError(c.Panes.CompleteExecutablePin(), "copy executable")
		}
	})
	if c.RunMergeQueue != nil {
		c.workers.Go(func() { c.RunMergeQueue(ctx) })
	}
	loopErr := c.runLoop(ctx)
	cancel()
	c.workers.Wait()
	return outcome, errors.Join(loopErr, limitsErr)
}

// sleep reports whether duration passed before ctx was cancelled.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// runLoop reconciles at once after a roster change or a supervisor's exit, and evaluates
// the team after any change, debounced. It returns nil when ctx is cancelled.
func (c *controller) runLoop(ctx context.Context) error {
	changes, stopChanges, err := c.Store.Watch(store.TopicStatus, store.TopicTasks, store.TopicApprovals, store.TopicQueue)
	if err != nil {
		return err
	}
	defer stopChanges()
	rosterChanges, stopRosterChanges, err := c.Store.Watch(store.TopicRoster)
	if err != nil {
		return err
	}
	defer stopRosterChanges()
	inboxChanges := make(chan struct{}, 1)
	go c.Store.WatchInboxFiles(ctx, func() { // not waited for: closing an inotify descriptor takes milliseconds
		select {
		case inboxChanges <- struct{}{}:
		default:
		}
	})
	for {
		isEvaluationDue := false
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
			c.scheduleEvaluation(evaluationDebounce)
			continue
		case <-inboxChanges:
			c.scheduleEvaluation(evaluationDebounce)
			continue
		case <-rosterChanges:
			c.scheduleEvaluation(evaluationDebounce)
		case member := <-c.supervisorExited:
			delete(c.watchedSupervisors, member)
			c.scheduleEvaluation(evaluationDebounce)
		case <-c.evaluationTimer.C:
			isEvaluationDue = true
			c.evaluationDueAt = time.Time{}
		}
		roster, err := c.Store.ReadRoster()
		switch {
		case errors.Is(err, fs.ErrNotExist) || err != nil && c.Roster.Run.Foreground:
			return err
		case err != nil:
			c.retryAfterError(ctx, err)
		case roster.Run.Outcome == nil && ctx.Err() == nil:
			c.retryAfterError(ctx, c.reconcileAndEvaluate(ctx, roster, isEvaluationDue))
		}
	}
}

func (c *controller) reconcileAndEvaluate(ctx context.Context, roster *team.Roster, isEvaluationDue bool) error {
	err := c.reconcile(ctx, roster)
	if !isEvaluationDue {
		return err
	}
	return errors.Join(err, c.evaluateTeam(ctx, roster))
}

// retryAfterError schedules an evaluation and warns the user, once for consecutive equal errors. err may be nil.
func (c *controller) retryAfterError(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	c.scheduleEvaluation(retryInterval)
	if err.Error() != c.lastWarning {
		c.lastWarning = err.Error()
		c.Service.ReportWarning(ctx, identity.System(), err.Error())
	}
}

// scheduleEvaluation ensures that an evaluation starts within delay.
func (c *controller) scheduleEvaluation(delay time.Duration) {
	dueAt := time.Now().Add(delay)
	if c.evaluationDueAt.IsZero() || dueAt.Before(c.evaluationDueAt) {
		c.evaluationDueAt = dueAt
		c.evaluationTimer.Reset(delay)
	}
}

func (c *controller) updateNotificationState(update func(*team.NotificationState)) error {
	c.notificationMutex.Lock()
	defer c.notificationMutex.Unlock()
	state := c.Store.ReadNotificationState()
	update(&state)
	return c.Store.WriteNotificationState(state)
}
