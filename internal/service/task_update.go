package service

import (
	"context"
	"fmt"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/team"
)

// UpdateTask applies patch to the task with taskID. Its Status claims, completes,
// fails, releases or deletes the task. An update that is refused changes no field.
func (s *Service) UpdateTask(ctx context.Context, caller identity.Caller, taskID string, patch team.TaskPatch) (team.UpdateResult, error) {
	roster, err := s.readRosterForEditor(caller)
	if err != nil {
		return team.UpdateResult{}, err
	}
	status, patch, err := patch.Normalize(roster, caller.Name)
	if err != nil {
		return team.UpdateResult{}, err
	}
	verdict, err := s.submitReview(ctx, roster, caller.Name, taskID, status, patch.GetResult())
	switch {
	case err != nil || verdict.Task != nil:
		return verdict, err
	case status == team.Completed:
		return s.completeTask(ctx, caller, taskID, patch)
	case status == team.TaskFailed:
		return s.failTask(ctx, roster, caller.Name, taskID, patch)
	case status == team.InProgress:
		assignment, err := s.claimTask(ctx, caller, taskID, patch, func() {})
		if err != nil {
			return team.UpdateResult{}, err
		}
		return team.UpdateResult{Task: assignment.Task, Assignment: assignment}, nil
	case status == "" && patch.IsEmpty():
		return team.UpdateResult{}, errkind.Usage.Errorf("no change to task %.40s was given", taskID)
	}
	var task *team.Task
	var previous team.Task
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		task, err = list.ResolveForUpdate(roster, caller.Name, taskID)
		if err != nil {
			return err
		}
		previous = *task
		if status == team.Deleted {
			return list.Remove(roster, caller.Name, task)
		}
		if status == team.Pending {
			if err := list.Release(roster, caller.Name, task, patch.GetResult()); err != nil {
				return err
			}
		}
		return list.Patch(roster, caller.Name, task, patch)
	})
	if err != nil {
		return team.UpdateResult{}, err
	}
	if previous.Status == team.Completed && previous.HasMergedChange() && (status == team.Deleted || status == team.Pending) {
		s.reportRetainedChange(ctx, caller, previous.ID)
	}
	if status == team.Deleted || task.Status != team.InProgress {
		s.notifyPreviousOwner(ctx, roster, caller.Name, previous)
	}
	return team.UpdateResult{Task: task}, nil
}

// notifyPreviousOwner tells an agent to stop work on previous, which actor has taken from it.
func (s *Service) notifyPreviousOwner(ctx context.Context, roster *team.Roster, actor string, previous team.Task) {
	if previous.Status == team.InProgress && previous.Owner != actor && roster.IsAgent(previous.Owner) {
		s.notify(ctx, previous.Owner, fmt.Sprintf("Task #%s (%s) is no longer yours: %s changed it. Stop working on it.",
			previous.ID, sanitize.Line(previous.Subject, 80), actor))
	}
}
