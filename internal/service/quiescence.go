package service

import (
	"context"
	"slices"

	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

// DetectQuiescence returns nil while a teammate can make progress, or if the team
// changed during the call, in which case a notification follows.
func (s *Service) DetectQuiescence(ctx context.Context, caller identity.Caller, roster *team.Roster) (*team.Quiescence, error) {
	if err := requireSystem(caller, "detect quiescence"); err != nil {
		return nil, err
	}
	if len(s.store.ReadQueue().ListItems()) > 0 {
		return nil, nil
	}
	statuses := s.store.Statuses().ObserveByName(roster)
	for _, member := range roster.Members {
		if member.Name != roster.Lead && statuses[member.Name].IsBusy(member) {
			return nil, nil
		}
	}
	var quiescence *team.Quiescence
	// The waits are read under the task lock, under which a claim also ends its wait.
	err := s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		activities, err := s.readActivities(ctx, statuses)
		if err != nil {
			return err
		}
		quiescence, err = list.DetectQuiescence(roster, activities)
		return err
	})
	if err != nil || quiescence == nil {
		return nil, err
	}
	changed, err := s.hasChangedSince(roster, statuses)
	if err != nil || changed {
		return nil, err
	}
	return quiescence, nil
}

func (s *Service) readActivities(ctx context.Context, statuses team.Statuses) (map[string]team.MemberActivity, error) {
	activities := make(map[string]team.MemberActivity, len(statuses))
	for name, status := range statuses {
		activity := team.MemberActivity{ObservedStatus: status}
		if status.SupervisorRunning {
			counts, err := s.store.Inbox(name).Count(ctx)
			if err != nil {
				return nil, err
			}
			activity.Inbox = counts
		}
		activities[name] = activity
	}
	// After the inboxes, because a reader ends its wait before it empties its inbox.
	waitTopics := s.store.ListWaitTopics()
	for name, activity := range activities {
		activity.WaitsForMessage = waitTopics[store.MessageWaitTopic(name)]
		activity.WaitsForTask = waitTopics[store.TaskWaitTopic(name)]
		activities[name] = activity
	}
	return activities, nil
}

// hasChangedSince reports whether a member has joined, restarted or taken a turn.
// Such a member may have written to an inbox that was counted already.
func (s *Service) hasChangedSince(roster *team.Roster, statuses team.Statuses) (bool, error) {
	for _, member := range roster.Members {
		current := s.store.Statuses().Observe(member)
		if previous := statuses[member.Name]; current.State != previous.State || current.TurnCount != previous.TurnCount {
			return true, nil
		}
	}
	current, err := s.store.ReadRoster()
	if err != nil {
		return false, err
	}
	sameGeneration := func(first, second team.Member) bool { return first.Generation == second.Generation }
	return current.Lead != roster.Lead || !slices.EqualFunc(current.Members, roster.Members, sameGeneration), nil
}
