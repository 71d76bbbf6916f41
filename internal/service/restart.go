package service

import (
	"context"
	"slices"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

// recentJournalBytes is the part of the journal that ListRecentEvents reads.
const recentJournalBytes = 2 << 20

// RestartAgent restarts the agent of a member in its pane, or starts one that has exited. The member keeps its task, and
// continues an unfinished or failed turn. A choice that is not zero replaces its agent or model:
// another model keeps the session, and another agent gets a summary of the work. It returns the
// member as stored, before the restart has begun.
func (s *Service) RestartAgent(
	ctx context.Context, caller identity.Caller, name string, options team.RestartOptions, validate team.MemberValidator,
) (member team.Member, err error) {
	err = s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		if roster.Run.Outcome != nil {
			return nil, team.NewEndedError(s.Name())
		}
		member, err = roster.RestartAgent(caller.Name, name, options, validate)
		if err != nil {
			return nil, err
		}
		if status := s.store.Statuses().Observe(member); !status.CanRestartAgent(member) && !status.StartPending {
			member.Generation++
			member.StopRequested = false
			*roster.FindMember(member.Name) = member
		}
		return []team.Event{{Kind: team.RestartRequested, By: caller.Name, Member: member.Name}}, nil
	})
	return member, err
}

// ListRecentEvents returns the caller's latest completed tasks and the messages that it sent or
// was sent, oldest first, at most maxCount.
func (s *Service) ListRecentEvents(ctx context.Context, caller identity.Caller, maxCount int) (events []team.Event) {
	for event, err := range s.store.Journal().NewTailReader(recentJournalBytes).Events() {
		logging.WarnOnError(err, "read journal")
		isOwnMessage := event.Message != nil && (event.By == caller.Name || event.Member == caller.Name)
		if isOwnMessage || event.Kind == team.TaskCompleted && event.Task != nil && event.Task.Owner == caller.Name {
			events = append(events, event)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return slices.Clone(events[max(0, len(events)-maxCount):])
}

// addRecoveryToView sets the agent in use, the switches and the time of the next retry.
func (s *Service) addRecoveryToView(view *team.MemberView, roster *team.Roster, member team.Member, status team.Status) {
	view.Model = member.Model
	if !status.LastSwitch.At.IsZero() {
		view.Agent = status.Choice.Agent
		view.Model = status.Choice.Model
		view.Switches = s.store.Statuses().ListSwitches(member.Name)
	}
	if view.State != team.Retrying {
		return
	}
	view.RetryAt = status.Outage.RetryAt
	if status.Outage.HasResetTime {
		return
	}
	if prober := team.FindProber(status, s.store.Statuses().ObserveAll(roster)); prober != nil {
		view.RetryAt = prober.Outage.RetryAt
	}
}
