package service

import (
	"cmp"
	"context"
	"errors"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/internal/worktree"
	"teams/team"
)

// SpawnMembers adds members to a running team, all or none, and returns them as
// stored. The controller opens their panes.
func (s *Service) SpawnMembers(
	ctx context.Context, caller identity.Caller, members []team.Member, validate team.MemberValidator,
) (spawned []team.Member, err error) {
	err = s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		if roster.Run.Outcome != nil {
			return nil, team.NewEndedError(s.Name())
		}
		hadWorktrees := roster.HasWorktrees()
		spawned, err = roster.Spawn(caller.Name, members, s.store.Statuses().ObserveByName(roster), validate)
		if err != nil {
			return nil, err
		}
		if !hadWorktrees && roster.HasWorktrees() {
			roster.BranchPrefix = worktree.SelectBranchPrefix(ctx, roster.Project, roster.BranchPrefix)
		}
		var events []team.Event
		for _, member := range spawned {
			events = append(events, team.Event{Kind: team.MemberJoined, By: caller.Name, Member: member.Name})
		}
		return events, s.store.CreateInboxes(spawned)
	})
	return spawned, err
}

// RequestStop asks member and its helpers to stop, and returns their names.
func (s *Service) RequestStop(ctx context.Context, caller identity.Caller, member string) (names []string, err error) {
	err = s.store.UpdateRoster(ctx, func(roster *team.Roster) (events []team.Event, err error) {
		names, events, err = roster.RequestStop(caller.Name, member)
		return events, err
	})
	return names, err
}

// RequestRestart asks for a new supervisor for the member name, unless its
// generation has changed or it is stopping.
func (s *Service) RequestRestart(ctx context.Context, caller identity.Caller, name string, generation int) error {
	if err := requireSystem(caller, "restart a supervisor"); err != nil {
		return err
	}
	return s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		member := roster.FindMember(name)
		if member == nil || member.Generation != generation || member.StopRequested || roster.Run.Outcome != nil {
			return nil, nil
		}
		member.Generation++
		return []team.Event{{Kind: team.MemberJoined, By: team.System, Member: name}}, nil
	})
}

// TransferLead makes member the lead, notifies both leads, and returns the new lead's name.
func (s *Service) TransferLead(ctx context.Context, caller identity.Caller, member string) (lead string, err error) {
	if !s.store.IsLive(ctx) {
		return "", team.NewEndedError(s.Name())
	}
	var roster *team.Roster
	var previousLead string
	err = s.store.UpdateRoster(ctx, func(stored *team.Roster) ([]team.Event, error) {
		roster = stored
		previousLead = stored.Lead
		return stored.TransferLead(caller.Name, member, s.store.Statuses().ObserveByName(stored))
	})
	if err != nil {
		return "", err
	}
	if roster.Lead == previousLead {
		return roster.Lead, nil
	}
	if roster.IsAgent(roster.Lead) {
		err = s.store.Inbox(roster.Lead).AppendNotice(ctx, team.Message{Text: prompt.PromotionNotice(roster.Goal)})
	}
	if roster.IsAgent(previousLead) {
		notice := team.Message{Text: prompt.DemotionNotice(roster.Lead), Deferred: true}
		err = errors.Join(err, s.store.Inbox(previousLead).AppendNotice(ctx, notice))
	}
	return roster.Lead, errors.Join(err, s.store.WriteClaudeConfig(ctx))
}

// GetPostPlanMode returns the mode in which a member continues after its plan is approved.
func (s *Service) GetPostPlanMode(_ context.Context, caller identity.Caller) team.PermissionMode {
	roster, err := s.readRosterFor(caller)
	if err != nil {
		logging.WarnOnError(err, "read roster")
		return team.Manual
	}
	statuses := team.Statuses{roster.Lead: {Status: s.store.Statuses().Read(roster.Lead)}}
	if mode := roster.MaxPermissionMode(team.User, statuses); mode != team.Plan {
		return cmp.Or(mode, team.Manual)
	}
	return team.Manual
}

// WriteClaudeConfig updates Claude Code's config.json for the team. Any caller may, since it is derived data.
func (s *Service) WriteClaudeConfig(ctx context.Context, _ identity.Caller) error {
	return s.store.WriteClaudeConfig(ctx)
}
