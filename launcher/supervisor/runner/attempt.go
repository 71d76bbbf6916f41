package runner

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

// attempt is one execution of the member's program. It implements agent.Supervisor by
// forwarding to the MemberSession.
type attempt struct {
	config  Config
	session MemberSession
	// ctx is cancelled when the attempt ends. It is a field because the methods of agent.Supervisor take no context.
	ctx    context.Context
	cancel context.CancelFunc
	// reportCtx is ctx without its cancellation, for the reports that outlast the attempt.
	reportCtx context.Context

	fatalErrors  chan error // a value ends the attempt
	deliveryLoop sync.WaitGroup

	activity     activityQueue
	background   backgroundJobs
	stallClock   stallClock
	suspendAfter time.Duration // set before the agent starts
	control      controlState

	mutex         sync.Mutex
	mainCommand   *exec.Cmd
	startedPIDs   []int
	ready         bool
	blockedReason string
}

func newAttempt(ctx context.Context, config Config, session MemberSession) *attempt {
	ctx, cancel := context.WithCancel(ctx)
	return &attempt{
		config: config, session: session, ctx: ctx, cancel: cancel, reportCtx: context.WithoutCancel(ctx), fatalErrors: make(chan error, 1),
		activity: activityQueue{changed: make(chan struct{}, 1)},
	}
}

// supervise calls run, and then terminates every process that the member left.
// Cancelling memberCtx, the parent of a.ctx, is the request to exit.
func (a *attempt) supervise(memberCtx context.Context, run func(context.Context) error) error {
	exited := make(chan error, 1)
	go func() { exited <- run(a.ctx) }()
	var err error
	select {
	case err = <-exited:
		if err == nil && a.config.Adapter != nil && !a.isReady() {
			err = errors.New("it exited before it was ready")
		}
	case err = <-a.fatalErrors:
	case <-memberCtx.Done():
		select {
		case err = <-exited:
		case <-time.After(ExitGracePeriod):
		}
	}
	// Under the mutex, so that ReportReady cannot start the delivery loop after the wait below.
	a.mutex.Lock()
	a.cancel()
	a.mutex.Unlock()
	gracePeriod := orphanGracePeriod
	if memberCtx.Err() != nil {
		gracePeriod = SignalGracePeriod
	}
	a.config.TerminateProcesses(gracePeriod)
	a.deliveryLoop.Wait()
	return err
}

func (a *attempt) abort(err error) {
	select {
	case a.fatalErrors <- err:
	default:
	}
}

func (a *attempt) isReady() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.ready
}

func (a *attempt) isBlocked() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.blockedReason != ""
}

// wasKilled distinguishes a program that was killed by a signal from one that cannot start.
func (a *attempt) wasKilled() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.mainCommand == nil || a.mainCommand.ProcessState == nil {
		return false
	}
	status, _ := a.mainCommand.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && (status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGTERM)
}

// reportEvent forwards an event that stays valid while the agent is being terminated.
func (a *attempt) reportEvent(event AgentEvent) {
	if event.Activity == nil { // a report of activity is sent later than the activity
		a.ReportProgress()
	}
	logging.WarnOnError(a.session.ReportEvent(a.reportCtx, event), "report event", "kind", event.Kind)
}

// reportActivity drops event once the attempt has ended. What an agent reports while it
// is being terminated would hide what it was doing, such as an unfinished turn.
func (a *attempt) reportActivity(event AgentEvent) {
	if a.ctx.Err() == nil {
		a.reportEvent(event)
	}
}

// StartProcess implements agent.Supervisor.
func (a *attempt) StartProcess(command *exec.Cmd) error {
	if command.Stdin == nil {
		command.Stdin = os.Stdin
	}
	if command.Stdout == nil {
		command.Stdout = os.Stdout
	}
	if command.Stderr == nil {
		command.Stderr = os.Stderr
	}
	if err := a.startCommand(command); err != nil {
		return err
	}
	a.mutex.Lock()
	a.mainCommand = command
	a.mutex.Unlock()
	a.reportEvent(AgentEvent{Kind: ProcessStarted, PID: command.Process.Pid})
	return nil
}

// StartBackgroundProcess implements agent.Supervisor.
func (a *attempt) StartBackgroundProcess(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return a.startCommand(command)
}

func (a *attempt) startCommand(command *exec.Cmd) error {
	command.Dir = a.config.Member.Dir
	if command.Env == nil {
		command.Env = a.config.Env
	}
	proc.SetParentDeathSignal(command)
	if err := command.Start(); err != nil {
		return err
	}
	a.recordStartedProcess(command.Process)
	return nil
}

// ReportReady implements agent.Supervisor. receiver is nil for a command member.
func (a *attempt) ReportReady(receiver agent.Receiver) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.ready || a.ctx.Err() != nil {
		return
	}
	a.ready = true
	a.blockedReason = ""
	a.reportEvent(AgentEvent{Kind: Ready})
	if receiver != nil {
		a.control.update(func(flags *controlFlags) { flags.receiver = receiver })
		a.deliveryLoop.Go(func() { a.abort(forwardDeliveries(a.ctx, a.session, monitoredReceiver{receiver, a})) })
		a.deliveryLoop.Go(func() { a.watchForIdleTimeout(receiver) })
	}
}

// SetBlockedReason implements agent.Supervisor.
func (a *attempt) SetBlockedReason(reason string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.ctx.Err() != nil {
		return
	}
	a.blockedReason = reason
	a.reportEvent(AgentEvent{Kind: Blocked, Reason: reason})
	if reason != "" && a.config.Headless {
		a.abort(errors.New(reason + ", and it has no terminal"))
	}
}

// AckInitialPrompt implements agent.Supervisor.
func (a *attempt) AckInitialPrompt() { a.reportActivity(AgentEvent{Kind: InitialPromptReceived}) }

// ReportTurnStart implements agent.Supervisor.
func (a *attempt) ReportTurnStart() {
	a.stallClock.recordEvent(func() { a.stallClock.isInTurn = true })
	a.reportActivity(AgentEvent{Kind: TurnStarted})
	a.control.update(func(flags *controlFlags) {
		flags.isInTurn = true
		flags.expectsTurn = false
	})
}

// ReportTurnEnd implements agent.Supervisor.
func (a *attempt) ReportTurnEnd(end agent.TurnEnd) {
	a.stallClock.recordEvent(func() { a.stallClock.isInTurn = false })
	a.activity.clearRunningCalls()
	end.Interrupted = end.Interrupted || a.control.read().isInterrupting
	a.reportActivity(AgentEvent{Kind: TurnEnded, TurnEnd: end})
	a.control.update(func(flags *controlFlags) {
		flags.isInTurn = false
		flags.isInterrupting = false
		flags.endedTurnCount++
	})
}

// SetSessionID implements agent.Supervisor.
func (a *attempt) SetSessionID(id string) {
	a.reportEvent(AgentEvent{Kind: SessionChanged, SessionID: id})
}

// SetPermissionMode implements agent.Supervisor.
func (a *attempt) SetPermissionMode(mode team.PermissionMode) {
	a.reportEvent(AgentEvent{Kind: PermissionChanged, Permission: mode})
}

// AddUsage implements agent.Supervisor.
func (a *attempt) AddUsage(usage team.Usage) {
	a.reportEvent(AgentEvent{Kind: UsageAdded, Usage: usage})
}

// AddResponseUsage implements agent.Supervisor.
func (a *attempt) AddResponseUsage(usage team.Usage, respondedAt time.Time) {
	a.reportEvent(AgentEvent{Kind: UsageAdded, Usage: usage, UsageAgeMicros: max(1, time.Since(respondedAt).Microseconds())})
}

// BuildContextPrompt implements agent.Supervisor.
func (a *attempt) BuildContextPrompt() string {
	text, err := a.session.BuildContextPrompt(a.ctx)
	logging.WarnOnError(err, "build context prompt")
	return text
}

// RequestApproval implements agent.Supervisor.
func (a *attempt) RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	resume := a.stallClock.suspend()
	defer resume()
	return a.session.RequestApproval(ctx, request)
}

// RecordDenial implements agent.Supervisor.
func (a *attempt) RecordDenial(callKey string) {
	logging.WarnOnError(a.session.RecordDenial(a.reportCtx, callKey), "record denial")
}

// WasDenied implements agent.Supervisor. If the answer is unknown, the user is asked again.
func (a *attempt) WasDenied(callKey string) bool {
	denied, err := a.session.WasDenied(a.ctx, callKey)
	logging.WarnOnError(err, "read denials")
	return denied || err != nil
}

// ListAllowRules implements agent.Supervisor. If the rules are unknown, the user is asked.
func (a *attempt) ListAllowRules() []string {
	rules, err := a.session.ListAllowRules(a.ctx)
	logging.WarnOnError(err, "read allow rules")
	return rules
}

// AcquireFileLease implements agent.Supervisor.
func (a *attempt) AcquireFileLease(path string) error {
	if !filepath.IsAbs(path) {
		path = a.config.Member.Dir + "/" + path // not cleaned: ".." after a symbolic link is the parent of its target
	}
	return a.session.AcquireFileLease(a.ctx, path)
}

// GetPostPlanMode implements agent.Supervisor.
func (a *attempt) GetPostPlanMode() team.PermissionMode {
	mode, err := a.session.GetPostPlanMode(a.ctx)
	if err != nil {
		logging.WarnOnError(err, "read post-plan permission mode")
		return team.Manual
	}
	return mode
}
