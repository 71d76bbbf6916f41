package service

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

// controlTimeout bounds the wait for a supervisor to apply a team.Control.
const controlTimeout = 30 * time.Second

// Interrupt ends the turn and the running command of the member that input names, or of every agent
// for "all". It returns their names once that has happened. Only the user may call it.
func (s *Service) Interrupt(ctx context.Context, caller identity.Caller, input string) (names []string, err error) {
	if err := caller.RequireUser("interrupt a member"); err != nil {
		return nil, err
	}
	var members []team.Member
	err = s.store.UpdateRoster(ctx, func(roster *team.Roster) (events []team.Event, err error) {
		if roster.Run.Outcome != nil {
			return nil, team.NewEndedError(s.Name())
		}
		members, err = roster.Interrupt(input, s.store.Statuses().ObserveByName(roster))
		names = nil
		for _, member := range members {
			names = append(names, member.Name)
			events = append(events, team.Event{Kind: team.MemberInterrupted, By: caller.Name, Member: member.Name})
		}
		return events, err
	})
	if err != nil {
		return nil, err
	}
	return names, s.waitForControl(ctx, members, func(member team.Member, applied team.Control) bool {
		return applied.InterruptCount >= member.InterruptCount
	})
}

// SetPaused pauses or continues the team, and reports whether that is a change. It returns once no
// agent of a paused team can start a tool call. Only the user may call it.
func (s *Service) SetPaused(ctx context.Context, caller identity.Caller, isPaused bool) (isChanged bool, err error) {
	if err := caller.RequireUser("pause or resume a team"); err != nil {
		return false, err
	}
	var agents []team.Member
	err = s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		if roster.Run.Outcome != nil {
			return nil, team.NewEndedError(s.Name())
		}
		agents = slices.DeleteFunc(slices.Clone(roster.Members), func(member team.Member) bool { return member.Agent == team.Command })
		isChanged = roster.Run.IsPaused != isPaused
		roster.Run.IsPaused = isPaused
		switch {
		case !isChanged:
			return nil, nil
		case isPaused:
			return []team.Event{{Kind: team.TeamPaused, By: caller.Name}}, nil
		}
		return []team.Event{{Kind: team.TeamContinued, By: caller.Name}}, nil
	})
	if err != nil || !isPaused {
		return isChanged, err
	}
	return isChanged, s.waitForControl(ctx, agents, func(member team.Member, applied team.Control) bool {
		return applied.IsPaused || !s.store.Statuses().Read(member.Name).Ready // it applies the pause before its agent starts
	})
}

// waitForControl returns once isApplied is true of each of members that is running.
func (s *Service) waitForControl(ctx context.Context, members []team.Member, isApplied func(team.Member, team.Control) bool) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	var pendingNames []string
	err := s.waitUntil(timeoutCtx, store.TopicStatus, func() (bool, error) {
		pendingNames = nil
		for _, member := range members {
			if status := s.store.Statuses().Observe(member); status.CanRestartAgent(member) && !isApplied(member, status.Control) {
				pendingNames = append(pendingNames, member.Name)
			}
		}
		return len(pendingNames) == 0, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errkind.Timeout.Errorf("%s did not respond within %s; the request stays in effect",
			strings.Join(pendingNames, ", "), controlTimeout)
	}
	return err
}

// WaitWhilePaused blocks a member while the team is paused. It does not block any other caller.
func (s *Service) WaitWhilePaused(ctx context.Context, caller identity.Caller) error {
	err := s.waitUntil(ctx, store.TopicRoster, func() (bool, error) {
		roster, err := s.store.ReadRoster()
		if err != nil || !roster.Run.IsPaused || roster.FindMember(caller.Name) == nil {
			return true, err
		}
		if roster.Run.Outcome != nil {
			return true, team.NewEndedError(s.Name())
		}
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errkind.Timeout.Errorf("timed out while team %s is paused", s.Name())
	}
	return err
}

// waitUntil evaluates condition after each change of topic, until it returns true or an error.
func (s *Service) waitUntil(ctx context.Context, topic store.Topic, condition func() (bool, error)) error {
	if isDone, err := condition(); isDone || err != nil {
		return err
	}
	subscription, err := s.store.Subscribe(topic)
	if err != nil {
		return err
	}
	defer subscription.Close()
	for {
		if isDone, err := condition(); isDone || err != nil {
			return err
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// WaitForRestart returns once the supervisor of member, a result of RestartAgent, is no longer starting its program.
func (s *Service) WaitForRestart(ctx context.Context, member team.Member) error {
	return s.waitUntil(ctx, store.TopicStatus, func() (bool, error) {
		status := s.store.Statuses().Observe(member)
		if !status.SupervisorRunning || status.Exited {
			return true, nil
		}
		return status.RestartRequestCount >= member.RestartRequestCount && status.State != team.Starting, nil
	})
}
