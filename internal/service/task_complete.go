package service

import (
	"context"
	"fmt"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

// completionRequest is a caller's request to complete a task.
type completionRequest struct {
	roster *team.Roster
	actor  string
	taskID string
	patch  team.TaskPatch
}

func (r completionRequest) prepare(list *team.TaskList) (team.Completion, error) {
	return list.PrepareCompletion(r.roster, r.actor, r.taskID, r.patch)
}

// completeTask validates the request, and completes the task at once or, if it has gates, through the merge queue.
func (s *Service) completeTask(
	ctx context.Context, caller identity.Caller, taskID string, patch team.TaskPatch,
) (team.UpdateResult, error) {
	roster, err := s.readRosterForWorker(caller)
	if err != nil {
		return team.UpdateResult{}, err
	}
	request := completionRequest{roster: roster, actor: caller.Name, taskID: taskID, patch: patch}
	validated, err := readTasks(ctx, s, request.prepare)
	if err != nil {
		return team.UpdateResult{}, err
	}
	if validated.NeedsGates(roster) {
		return s.completeThroughQueue(ctx, request, validated)
	}
	return s.commitCompletion(ctx, request, validated, "")
}

// commitCompletion stores the completion if the task is still as validated. A
// teammate that is an agent claims its next task in the same transaction.
func (s *Service) commitCompletion(
	ctx context.Context, request completionRequest, validated team.Completion, commit string,
) (result team.UpdateResult, err error) {
	roster, actor := request.roster, request.actor
	var completion team.Completion
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		completion, err = request.prepare(list)
		result = team.UpdateResult{Task: completion.Task}
		if err != nil || completion.IsRepeated() {
			return err
		}
		if err := completion.CheckUnchanged(validated); err != nil {
			return err
		}
		list.Complete(actor, completion, commit)
		result.Assignment, err = s.claimFollowingTask(ctx, list, roster, actor)
		return err
	})
	if err != nil {
		return team.UpdateResult{}, err
	}
	s.announceCompletion(ctx, request, completion)
	if result.Assignment != nil {
		s.startAssignment(ctx, roster, result.Assignment)
	}
	return result, nil
}

func (s *Service) announceCompletion(ctx context.Context, request completionRequest, completion team.Completion) {
	s.store.RunState().ResetReplyCounters()
	s.notifyPreviousOwner(ctx, request.roster, request.actor, completion.Previous)
	if request.roster.IsAgent(request.actor) {
		s.store.RunState().RecordTurnReport(request.actor, completion.Task.Metadata.Result)
	}
	if member := request.roster.FindMember(request.actor); member != nil && member.Parent != "" && !completion.IsRepeated() {
		s.notify(ctx, member.Parent, fmt.Sprintf("Your helper %s completed task #%s; team_status has its result.",
			member.Name, completion.Task.ID))
	}
}

// recordGateFailure counts a refused completion, and returns the error for the caller.
func (s *Service) recordGateFailure(ctx context.Context, request completionRequest, reason string, isFromReviewer bool) error {
	taskID := team.ParseID(request.taskID)
	s.store.Journal().Append(team.Event{Kind: team.GateFailed, By: request.actor, Text: fmt.Sprintf("task %d: %s", taskID, reason)})
	var task *team.Task
	var released bool
	err := s.store.Tasks().Update(ctx, func(list *team.TaskList) (err error) {
		task, err = list.Resolve(request.taskID)
		if err == nil && isFromReviewer {
			task.RecordReviewRound(request.roster)
		}
		released = err == nil && list.RecordGateFailure(request.roster, request.actor, task, reason)
		return err
	})
	logging.WarnOnError(err, "count gate failure", "task", taskID)
	if err != nil || !released {
		return errkind.Denied.Errorf("task %d is not completed: %s", taskID, reason)
	}
	refusalCount := team.MaxGateFailures
	if isFromReviewer {
		refusalCount = team.MaxReviewRounds
	}
	target := request.roster.EscalationTarget(request.actor)
	s.notify(ctx, target, fmt.Sprintf("%s is stuck: the gates refused task #%d (%s) %d times, so it is pending again. The last refusal: %s",
		request.actor, taskID, sanitize.Line(task.Subject, 80), refusalCount, reason))
	return errkind.Denied.Errorf(
		"task %d is not completed: %s\nAfter %d refusals it is released, and %s has been notified. Stop working on it",
		taskID, reason, refusalCount, target)
}
