package remote

import (
	"context"
	"sync"

	"teams/internal/errkind"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// guardedSession enforces the parts of runner.MemberSession's contract that a local runner is trusted to keep.
type guardedSession struct {
	runner.MemberSession
	allowsBypass bool
	// sequence orders the methods that use the dispatcher.
	sequence sync.Mutex

	usageMutex sync.Mutex
	usage      team.Usage
}

func (s *guardedSession) ReportEvent(ctx context.Context, event runner.AgentEvent) error {
	if err := s.addUsage(event.Usage); err != nil {
		return err
	}
	if event.Permission != "" { // teammates inherit it
		mode, err := team.ParsePermissionMode(string(event.Permission))
		if err != nil || mode == team.Bypass && !s.allowsBypass {
			return errkind.Denied.Errorf("a member on another host cannot give itself the permission mode %.40q", event.Permission)
		}
		event.Permission = mode
	}
	event.Reason = team.Truncate(event.Reason, team.MaxTextBytes)
	event.SessionID = team.Truncate(event.SessionID, team.MaxTextBytes)
	return s.MemberSession.ReportEvent(ctx, event)
}

// addUsage lets a host correct its own counts, as the ACP adapter does, but not reduce those of other members.
func (s *guardedSession) addUsage(delta team.Usage) error {
	s.usageMutex.Lock()
	defer s.usageMutex.Unlock()
	sum := s.usage.Add(delta)
	if min(sum.Input, sum.Output, sum.CacheRead, sum.CacheWrite, sum.Total()) < 0 || sum.CostUSD < 0 {
		return errkind.Usage.Errorf("a token count or cost cannot be negative")
	}
	s.usage = sum
	return nil
}

// AcquireFileLease does nothing, because the path is in the member's own clone, and not on this machine.
func (*guardedSession) AcquireFileLease(context.Context, string) error { return nil }

func (s *guardedSession) PrepareWorkspace(ctx context.Context) (string, error) {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	_, err := s.MemberSession.PrepareWorkspace(ctx)
	return "", err
}

func (s *guardedSession) BeginAttempt(ctx context.Context) (runner.AttemptConfig, error) {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	return s.MemberSession.BeginAttempt(ctx)
}

func (s *guardedSession) NextDelivery(ctx context.Context) (runner.Delivery, error) {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	return s.MemberSession.NextDelivery(ctx)
}

func (s *guardedSession) ExtendDelivery(ctx context.Context, deliveryID string, maxBytes int) (string, error) {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	return s.MemberSession.ExtendDelivery(ctx, deliveryID, maxBytes)
}

func (s *guardedSession) AckDelivery(ctx context.Context, deliveryID string) error {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	return s.MemberSession.AckDelivery(ctx, deliveryID)
}

func (s *guardedSession) RejectDelivery(ctx context.Context, deliveryID, reason string) error {
	s.sequence.Lock()
	defer s.sequence.Unlock()
	return s.MemberSession.RejectDelivery(ctx, deliveryID, reason)
}
