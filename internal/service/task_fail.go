package service

import (
	"context"
	"fmt"

	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/team"
)

// failTask applies patch and fails the task, with the patch's Result as the reason.
func (s *Service) failTask(
	ctx context.Context, roster *team.Roster, actor, taskID string, patch team.TaskPatch,
) (result team.UpdateResult, err error) {
	reason := patch.GetResult()
	patch.Result = nil
	var previous team.Task
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		result.Task, err = list.ResolveForUpdate(roster, actor, taskID)
		if err != nil {
			return err
		}
		previous = *result.Task
		if err := list.Patch(roster, actor, result.Task, patch); err != nil {
			return err
		}
		if err := list.Fail(actor, result.Task, reason); err != nil {
			return err
		}
		result.Assignment, err = s.claimFollowingTask(ctx, list, roster, actor)
		return err
	})
	if err != nil {
		return team.UpdateResult{}, err
	}
	s.notifyPreviousOwner(ctx, roster, actor, previous)
	if roster.IsAgent(actor) {
		s.store.RunState().RecordTurnReport(actor, reason)
	}
	if !roster.IsPrivileged(actor) && !previous.IsFailed() {
		s.notify(ctx, roster.EscalationTarget(actor), fmt.Sprintf(
			"Task #%s (%s) has failed, and %d task(s) depend on it directly. Independent tasks continue. "+
				"To retry it, amend it if needed and set its status to pending. The reason, written by %s:\n%s",
			previous.ID, sanitize.Line(previous.Subject, 80), len(previous.Blocks), actor, team.Truncate(reason, 4<<10)))
	}
	if result.Assignment != nil {
		s.startAssignment(ctx, roster, result.Assignment)
	}
	return result, nil
}

// RetryTask reopens the failed task with taskID.
func (s *Service) RetryTask(ctx context.Context, caller identity.Caller, taskID string) (task *team.Task, err error) {
	roster, err := s.readRosterForEditor(caller)
	if err != nil {
		return nil, err
	}
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		task, err = list.Resolve(taskID)
		if err != nil {
			return err
		}
		return list.Retry(roster, caller.Name, task)
	})
	return task, err
}

// ListFailedTasks returns the failed tasks, sorted by ID.
func (s *Service) ListFailedTasks(ctx context.Context, _ identity.Caller) ([]*team.Task, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (tasks []*team.Task, err error) {
		for _, summary := range list.Summaries {
			if !summary.Failed {
				continue
			}
			task, err := list.Get(summary.ID)
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, task)
		}
		return tasks, nil
	})
}
