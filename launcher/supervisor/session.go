package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"teams/backends"
	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// maxDeniedTextBytes bounds the text of an unanswered approval request in a warning.
const maxDeniedTextBytes = 500

// session implements runner.MemberSession. The embedded dispatcher provides the delivery methods.
type session struct {
	*dispatcher
	startRoster      *team.Roster
	recordTranscript func(team.Agent, []team.TranscriptEntry)
	ringBell         func()
	loadPolicy       func(*team.Roster, team.Agent) (*team.Policy, error)
	isProjectTrusted func() bool
	usageClock       usageClock
}

var _ runner.MemberSession = (*session)(nil)

func newSession(config Config, machine *stateMachine) *session {
	return &session{
		dispatcher: &dispatcher{
			teamName: config.TeamName,
			member:   config.Member,
			caller:   identity.Member(config.Member.Name),
			store:    config.Store,
			service:  config.Service,
			machine:  machine,
		},
		startRoster:      config.Roster,
		ringBell:         config.RingBell,
		recordTranscript: config.RecordTranscript,
		loadPolicy:       config.LoadPolicy,
		isProjectTrusted: config.IsProjectTrusted,
		usageClock:       usageClock{record: config.RecordTaskUsage},
	}
}

// PrepareWorkspace implements runner.MemberSession.
func (s *session) PrepareWorkspace(ctx context.Context) (string, error) {
	if err := s.service.PrepareWorktree(ctx, identity.System(), s.startRoster, s.member); err != nil {
		return "", err
	}
	s.member.Dir = s.store.WorkDir(s.startRoster, s.member)
	if !s.member.Worktree || s.member.IsRemote() {
		return s.member.Dir, nil
	}
	return s.member.Dir, os.MkdirAll(s.member.Dir, 0o700) // git does not check out an empty directory
}

// BeginAttempt implements runner.MemberSession.
func (s *session) BeginAttempt(ctx context.Context) (runner.AttemptConfig, error) {
	if err := s.waitForTrustDialog(ctx); err != nil {
		return runner.AttemptConfig{}, err
	}
	isSuspended := s.machine.startAttempt().IsSuspended
	if s.member.Agent == team.Command {
		return runner.AttemptConfig{}, nil
	}
	s.progress = dispatchProgress{}
	if isSuspended {
		return runner.AttemptConfig{IsSuspended: true, Control: s.machine.getState().Record.Control}, nil
	}
	roster, err := s.store.ReadRoster()
	if err != nil {
		return runner.AttemptConfig{}, err
	}
	s.updateCrashLimit(ctx)
	state := s.selectAgent(ctx, roster)
	config := runner.AttemptConfig{
		IsLead:       s.member.Name == roster.Lead,
		SessionID:    state.Record.SessionID,
		SystemPrompt: prompt.SystemPrompt(s.teamName, roster, s.member),
		Permission:   cmp.Or(state.Record.Permission, s.member.Permission),
		RestartCount: state.Record.CountRecentRestarts(),
		Choice:       state.Record.Choice,
	}
	if s.loadPolicy != nil {
		if config.Policy, err = s.loadPolicy(roster, cmp.Or(config.Choice.Agent, s.member.Agent)); err != nil {
			return runner.AttemptConfig{}, err
		}
	}
	config.Control = state.Record.Control
	config.StallTimeoutMillis = roster.Run.GetStallTimeout().Milliseconds()
	config.SuspendAfterMillis = roster.Run.GetSuspendAfter().Milliseconds()
	config.HasCostBudget = roster.Run.MaxCostUSD > 0
	if !config.IsLead {
		config.CacheTTL = roster.CacheTTL
	}
	if err := s.configureFork(ctx, roster, state, &config); err != nil {
		return runner.AttemptConfig{}, err
	}
	if config.SessionID != "" {
		config.DroppedText = state.Record.DroppedText
		return config, nil
	}
	initial, err := s.buildInitialPrompt(ctx, roster)
	if err != nil {
		return runner.AttemptConfig{}, err
	}
	if initial.text != "" {
		config.InitialPrompt = initial.text
		s.machine.apply(InitialPromptBuilt{initial.receipt})
	}
	return config, nil
}

// ReportEvent implements runner.MemberSession.
func (s *session) ReportEvent(ctx context.Context, event runner.AgentEvent) error {
	if event.Kind == runner.IdleTimeoutExpired && !s.isTeammate() {
		return nil
	}
	if event.Activity != nil && len(event.Activity.Entries) > 0 {
		s.recordTranscript(s.machine.getState().Agent, event.Activity.Entries)
	}
	reported := AgentReported{AgentEvent: event, Time: time.Now()}
	s.usageClock.handleEvent(reported)
	s.applyBlockingEffects(ctx, s.machine.apply(reported))
	s.handleContextEvent(ctx, event)
	return nil
}

// HasActiveTask implements runner.MemberSession.
func (s *session) HasActiveTask(ctx context.Context) (bool, error) {
	assignment, err := s.service.GetActiveTask(ctx, s.caller)
	return assignment != nil, err
}

// RequestApproval implements runner.MemberSession. A headless run with no approval timeout denies at once.
func (s *session) RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	run := s.startRoster.Run
	errTimeout := errors.New("approval timeout expired")
	requestCtx := ctx
	if run.Mode == backends.Headless || run.ApprovalTimeoutMillis > 0 {
		var cancel context.CancelFunc
		requestCtx, cancel = context.WithTimeoutCause(ctx, time.Duration(run.ApprovalTimeoutMillis)*time.Millisecond, errTimeout)
		defer cancel()
	}
	if run.Mode == backends.Tmux || run.Mode == backends.ITerm2 { // the in-process backend rings its own bell
		go s.ringBell()
	}
	response, err := s.service.RequestApproval(requestCtx, s.caller, request)
	if err != nil && errors.Is(context.Cause(requestCtx), errTimeout) {
		s.reportWarning(ctx, "%s was denied, because no user answered (see --approval-timeout): %s",
			s.member.Name, team.Truncate(request.Text, maxDeniedTextBytes))
		return team.ApprovalResponse{Comment: prompt.NoApproverDenial}, nil
	}
	return response, err
}

// RecordDenial implements runner.MemberSession.
func (s *session) RecordDenial(ctx context.Context, callKey string) error {
	err := s.service.RecordDenial(ctx, s.caller, callKey)
	if err != nil {
		s.reportWarning(ctx, "a denial for %s was not recorded: %v", s.member.Name, err)
	}
	return err
}

// WasDenied implements runner.MemberSession.
func (s *session) WasDenied(ctx context.Context, callKey string) (bool, error) {
	return s.service.WasDenied(ctx, s.caller, callKey), nil
}

// ListAllowRules implements runner.MemberSession.
func (s *session) ListAllowRules(context.Context) ([]string, error) {
	roster, err := s.store.ReadRoster()
	if err != nil {
		return nil, err
	}
	return roster.Allow, nil
}

// AcquireFileLease implements runner.MemberSession.
func (s *session) AcquireFileLease(ctx context.Context, absolutePath string) error {
	return s.service.AcquireFileLease(ctx, s.caller, absolutePath)
}

// GetPostPlanMode implements runner.MemberSession.
func (s *session) GetPostPlanMode(ctx context.Context) (team.PermissionMode, error) {
	return s.service.GetPostPlanMode(ctx, s.caller), nil
}

func (d *dispatcher) reportWarning(ctx context.Context, format string, args ...any) {
	d.service.ReportWarning(ctx, identity.System(), fmt.Sprintf(format, args...))
}
