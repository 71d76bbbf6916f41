// Package supervisor runs one member. This package is the team side: the state machine
// (Transition), the dispatcher, and the MemberSession that they implement. Package runner
// is the agent side.
package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

// endRunTimeout bounds the wait for the roster lock when the lead's exit ends the run.
const endRunTimeout = 30 * time.Second

// Store is the access to the team's files that a supervisor needs.
type Store interface {
	ReadRoster() (*team.Roster, error)
	WorkDir(roster *team.Roster, member team.Member) string
	ReadStatus(member string) team.Status
	ObserveStatuses(roster *team.Roster) []team.ObservedStatus
	WriteStatus(member string, previous, next team.Status) error
	// Watch returns a channel that receives a value after one or more changes to topics.
	Watch(topics ...store.Topic) (changes <-chan struct{}, stop func(), err error)
}

// Service is the part of service.Service that a supervisor calls.
type Service interface {
	EndRun(ctx context.Context, caller identity.Caller, outcome team.Outcome) error
	PrepareWorktree(ctx context.Context, caller identity.Caller, roster *team.Roster, member team.Member) error

	ListPendingMessages(ctx context.Context, caller identity.Caller) ([]team.Message, error)
	AckMessages(ctx context.Context, caller identity.Caller, messages []team.Message) error
	ConsumeTurnReport(ctx context.Context, caller identity.Caller) team.TurnReport
	SendMessage(ctx context.Context, caller identity.Caller, to, text string) ([]team.Receipt, error)
	SendDeferredMessage(ctx context.Context, caller identity.Caller, to, text string) error
	AnswerUser(ctx context.Context, caller identity.Caller, questions []team.Message, answer team.Answer) error
	SendNotice(ctx context.Context, caller identity.Caller, to, text string) error
	ListRecentEvents(ctx context.Context, caller identity.Caller, maxCount int) []team.Event
	ReportWarning(ctx context.Context, caller identity.Caller, text string)

	GetActiveTask(ctx context.Context, caller identity.Caller) (*team.Assignment, error)
	GetLastTaskEnd(ctx context.Context, caller identity.Caller) (time.Time, error)
	GetOrClaimTask(ctx context.Context, caller identity.Caller, roster *team.Roster) (*team.Assignment, bool, error)
	ReleaseMemberTasks(ctx context.Context, caller identity.Caller, member string) ([]string, error)
	RunIdleHooks(ctx context.Context, caller identity.Caller, roster *team.Roster) string
	ResetIdleHooks(ctx context.Context, caller identity.Caller)

	RecordReceivedMessages(ctx context.Context, caller identity.Caller, messages []team.Message) error
	NeedsFreshContext(ctx context.Context, caller identity.Caller, roster *team.Roster, status team.Status, taskID string) (bool, error)
	GetCarryOver(ctx context.Context, caller identity.Caller) (team.CarryOver, error)
	GetTaskOutlook(ctx context.Context, caller identity.Caller, member team.Member) (team.TaskOutlook, error)
	AcquireCacheWrite(ctx context.Context, caller identity.Caller, key string, maxAge time.Duration) (markWritten func(), err error)

	RequestApproval(ctx context.Context, caller identity.Caller, request team.ApprovalRequest) (team.ApprovalResponse, error)
	RecordDenial(ctx context.Context, caller identity.Caller, callKey string) error
	WasDenied(ctx context.Context, caller identity.Caller, callKey string) bool
	AcquireFileLease(ctx context.Context, caller identity.Caller, absolutePath string) error
	GetPostPlanMode(ctx context.Context, caller identity.Caller) team.PermissionMode
}

// Config is the member to supervise, and the supervisor's dependencies.
type Config struct {
	TeamName string
	// Roster is the roster at the supervisor's start, and Member is an entry of it.
	Roster  *team.Roster
	Member  team.Member
	PID     int
	Pane    backends.PaneID
	Store   Store
	Service Service

	// RunMember runs the agent side until the member exits or ctx is cancelled. It returns nil after a clean exit.
	RunMember func(ctx context.Context, session runner.MemberSession) error
	// RunController runs beside the member. It is cancelled, and has returned, before the final status is written.
	RunController func(ctx context.Context)
	// CaptureOutput returns the last lines that a failed member wrote.
	CaptureOutput func(ctx context.Context) string
	// LoadPolicy returns the project's current rules for the member, when it runs agentKind. It may be nil.
	LoadPolicy func(roster *team.Roster, agentKind team.Agent) (*team.Policy, error)
	// IsProjectTrusted reports whether Claude Code trusts the project. It may be nil.
	IsProjectTrusted func() bool
	// RingBell alerts the user to an approval request, in the member's own terminal.
	RingBell func()
	// RecordTranscript stores entries, which an agent of kind agentKind has reported.
	RecordTranscript func(agentKind team.Agent, entries []team.TranscriptEntry)
	// RecordTaskUsage adds usage to the task of a request at requestedAt, in the turn that began at turnStartedAt. It may be nil.
	RecordTaskUsage func(usage team.Usage, requestedAt, turnStartedAt time.Time)
}

// Supervisor runs one generation of one member. The caller holds the member's lease.
type Supervisor struct {
	config  Config
	machine *stateMachine
}

// New returns a Supervisor, after it has published the member's first status.
func New(config Config) (*Supervisor, error) {
	run := config.Roster.Run
	previous := config.Store.ReadStatus(config.Member.Name)
	initial := NewMemberState(config.Member.Agent, run.Mode, team.Status{
		Generation: config.Member.Generation, RunID: run.ID, SupervisorPID: config.PID, Pane: config.Pane, LastActiveAt: time.Now(),
		RestartRequestCount: config.Member.RestartRequestCount, Control: team.Control{InterruptCount: config.Member.InterruptCount},
	}, previous)
	machine := newStateMachine(config.Member.Name, config.Store, initial, previous)
	if err := machine.flushStatus(); err != nil {
		return nil, err
	}
	return &Supervisor{config: config, machine: machine}, nil
}

// Run runs the member until it exits, it is asked to stop, the run ends or ctx is
// cancelled. The member's failure is published in its status, and is not an error of Run.
func (s *Supervisor) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rosterChanges, stopWatching, err := s.config.Store.Watch(store.TopicRoster)
	if err != nil {
		return err
	}
	defer stopWatching()
	var workers sync.WaitGroup
	workers.Go(func() {
		s.waitForStopRequest(ctx, rosterChanges)
		cancel()
	})
	workers.Go(func() { s.machine.publishStatus(ctx) })
	workers.Go(func() { s.config.RunController(ctx) })

	session := newSession(s.config, s.machine)
	exitErr := s.config.RunMember(ctx, session)
	session.close()

	var exit Event = MemberStopped{}
	var startErr *StartError
	switch {
	case ctx.Err() != nil:
	case exitErr != nil:
		failure := MemberFailed{Reason: exitErr.Error(), Output: s.config.CaptureOutput(ctx)}
		exit = failure
		if !s.machine.getState().wasEverReady() {
			startErr = &StartError{Member: s.config.Member.Name, Reason: failure.Reason, Output: failure.Output}
		}
	default:
		// Before the status is written, or the controller would report a stopped lead as a failure.
		s.endRunIfLead(ctx, team.Outcome{Reason: "the lead has exited"})
	}
	cancel()
	workers.Wait()
	s.machine.apply(exit)
	err = s.machine.flushStatus()
	if startErr != nil { // after the status is written, because `teams up` reads the cause from it
		s.endRunIfLead(ctx, team.Outcome{Reason: startErr.Error(), Code: errkind.Failed})
	}
	return err
}

// waitForStopRequest applies each request to pause, interrupt or restart. It
// returns when the member is asked to stop, the run ends, the team is deleted or ctx is cancelled.
func (s *Supervisor) waitForStopRequest(ctx context.Context, rosterChanges <-chan struct{}) {
	for {
		roster, err := s.config.Store.ReadRoster()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return
		case err != nil:
			logging.WarnOnError(err, "read roster")
		default:
			member := roster.FindMember(s.config.Member.Name)
			if roster.Run.Outcome != nil || member == nil || member.StopRequested {
				return
			}
			s.machine.apply(ControlRead{roster.GetControl(*member)})
			s.machine.apply(RestartCountRead{member.RestartRequestCount})
		}
		select {
		case <-rosterChanges:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Supervisor) endRunIfLead(ctx context.Context, outcome team.Outcome) {
	roster, err := s.config.Store.ReadRoster()
	if err == nil && roster.Lead == s.config.Member.Name {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endRunTimeout)
		defer cancel()
		err = s.config.Service.EndRun(ctx, identity.Member(roster.Lead), outcome)
	}
	logging.WarnOnError(err, "end run after the lead's exit")
}
