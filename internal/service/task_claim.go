package service

import (
	"context"
	"log/slog"
	"time"

	"teams/internal/identity"
	"teams/team"
)

// ClaimTask assigns to the caller the task with taskID or, if that is empty, the next that it may claim.
func (s *Service) ClaimTask(ctx context.Context, caller identity.Caller, taskID string) (*team.Assignment, error) {
	return s.claimTask(ctx, caller, taskID, team.TaskPatch{}, func() {})
}

// claimTask applies patch and claims in one transaction. It calls beforeCommit under the task lock.
func (s *Service) claimTask(
	ctx context.Context, caller identity.Caller, taskID string, patch team.TaskPatch, beforeCommit func(),
) (assignment *team.Assignment, err error) {
	roster, err := s.readRosterForWorker(caller)
	if err != nil {
		return nil, err
	}
	if roster.Run.IsPaused {
		if err := s.WaitWhilePaused(ctx, caller); err != nil {
			return nil, err
		}
	}
	if err := s.waitForInterruptedCompletion(ctx, roster, caller.Name); err != nil {
		return nil, err
	}
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		if !patch.IsEmpty() {
			task, err := list.ResolveForUpdate(roster, caller.Name, taskID)
			if err != nil {
				return err
			}
			if err := list.Patch(roster, caller.Name, task, patch); err != nil {
				return err
			}
		}
		assignment, err = list.Claim(roster, caller.Name, taskID)
		if err == nil {
			beforeCommit()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.startAssignment(ctx, roster, assignment)
	return assignment, nil
}

// GetOrClaimTask returns the task that the caller has in progress, or else claims
// the next one and sets claimed. It returns nil if there is neither.
func (s *Service) GetOrClaimTask(
	ctx context.Context, caller identity.Caller, roster *team.Roster,
) (assignment *team.Assignment, claimed bool, err error) {
	if err := authorizeParticipant(roster, caller); err != nil {
		return nil, false, err
	}
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		claimed = false
		assignment, err = list.GetActiveAssignment(caller.Name)
		if err != nil || assignment != nil {
			return err
		}
		assignment, err = list.ClaimNext(roster, caller.Name)
		claimed = assignment != nil
		return err
	})
	if err != nil {
		return nil, false, err
	}
	if claimed {
		s.startAssignment(ctx, roster, assignment)
	}
	return assignment, claimed, nil
}

// claimFollowingTask claims the next task for a teammate that is an agent and has just finished its task.
func (s *Service) claimFollowingTask(
	ctx context.Context, list *team.TaskList, roster *team.Roster, actor string,
) (*team.Assignment, error) {
	if !roster.IsAgent(actor) || actor == roster.Lead || len(list.ListInProgressIDs(actor)) > 0 {
		return nil, nil
	}
	// A member can return from a fallback only between turns.
	status := s.store.Statuses().Read(actor)
	if status.Paused || status.Failover.IsReturnDue(time.Now()) {
		return nil, nil
	}
	if s.needsFreshContext(ctx, list, roster, actor, status, list.PeekNextID(roster, actor)) {
		return nil, nil // the supervisor claims it once the turn has ended
	}
	return list.ClaimNext(roster, actor)
}

// startAssignment follows every stored claim. It prepares the owner's worktree,
// and does so even if ctx ends, since the task is claimed.
func (s *Service) startAssignment(ctx context.Context, roster *team.Roster, assignment *team.Assignment) {
	owner := assignment.Task.Owner
	slog.Debug("task assigned", "task", assignment.Task.ID, "member", owner)
	s.store.RunState().ResetIdleHookBlocks(owner)
	s.recordHistory(roster, owner, team.History{{TaskID: team.ParseID(assignment.Task.ID)}})
	if roster.HasWorktree(owner) {
		assignment.Note = s.syncWorktree(context.WithoutCancel(ctx), roster, assignment.Task)
	} else {
		s.recordStartTree(ctx, roster, assignment.Task)
	}
}

// ReleaseMemberTasks makes the tasks that member has in progress pending, and returns their IDs.
func (s *Service) ReleaseMemberTasks(ctx context.Context, caller identity.Caller, member string) (taskIDs []string, err error) {
	if err := requireSystem(caller, "release another member's tasks"); err != nil {
		return nil, err
	}
	// Usually there is none, and then the lock is not needed.
	active, err := s.GetActiveTask(ctx, identity.Member(member))
	if err != nil || active == nil || s.isCompletionPending(member) {
		return nil, err
	}
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		taskIDs, err = list.ReleaseAll(member)
		return err
	})
	return taskIDs, err
}
