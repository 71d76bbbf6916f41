package team

import (
	"errors"
	"slices"

	"teams/internal/errkind"
)

// ErrBlocked is wrapped by the error for a task with an incomplete prerequisite.
var ErrBlocked = errors.New("blocked")

// ErrNoOpenTask is wrapped by the error for a claim that finds no task.
var ErrNoOpenTask = errors.New("no task is open")

// Claim assigns a task to actor: the one that input names, or if input is empty
// the next that actor may claim.
func (l *TaskList) Claim(roster *Roster, actor, input string) (*Assignment, error) {
	if err := l.checkSingleActiveTask(roster, actor, ParseID(input)); err != nil {
		return nil, err
	}
	if input == "" {
		assignment, err := l.ClaimNext(roster, actor)
		if err != nil || assignment != nil {
			return assignment, err
		}
		counts := l.Count()
		return nil, errkind.NotFound.Errorf("%w to %s: %d completed, %d in progress, %d blocked or assigned to others",
			ErrNoOpenTask, actor, counts.Completed, counts.InProgress, counts.Pending)
	}
	task, err := l.Resolve(input)
	if err != nil {
		return nil, err
	}
	if err := checkNotFailed(task); err != nil {
		return nil, err
	}
	member := roster.FindMember(actor)
	switch {
	case task.Status == Completed:
		return nil, errkind.Denied.Errorf("task %s is already completed", task.ID)
	case task.Owner != "" && task.Owner != actor:
		return nil, errkind.Denied.Errorf("task %s belongs to %s", task.ID, task.Owner)
	case task.Owner == "" && member != nil && member.AssignedOnly && task.Metadata.PreviousOwner != actor:
		return nil, errkind.Denied.Errorf("%s takes only tasks that are assigned to it", actor)
	}
	if err := l.checkUnblocked(task); err != nil {
		return nil, err
	}
	return l.assign(task, actor)
}

// ClaimNext assigns to actor the next task that it may claim. It returns nil if there is none.
func (l *TaskList) ClaimNext(roster *Roster, actor string) (*Assignment, error) {
	id := l.findClaimableID(roster, actor)
	if id == 0 {
		return nil, nil
	}
	task, err := l.Get(id)
	if err != nil {
		return nil, err
	}
	return l.assign(task, actor)
}

// assign is the only transition of a task to InProgress.
func (l *TaskList) assign(task *Task, owner string) (*Assignment, error) {
	if task.Status == Pending {
		task.Status = InProgress
		task.Owner = owner
		task.Metadata.PreviousOwner = ""
		l.recordChange(TaskClaimed, owner, task)
	}
	return l.BuildAssignment(task)
}

// GetActiveAssignment returns the lowest task that owner has in progress, or nil.
func (l *TaskList) GetActiveAssignment(owner string) (*Assignment, error) {
	ids := l.ListInProgressIDs(owner)
	if len(ids) == 0 {
		return nil, nil
	}
	task, err := l.Get(ids[0])
	if err != nil {
		return nil, err
	}
	return l.BuildAssignment(task)
}

func (l *TaskList) checkUnblocked(task *Task) error {
	prerequisites, err := l.listPrerequisites(task)
	for _, prerequisite := range prerequisites {
		if prerequisite.Status != Completed {
			return errkind.Denied.Errorf("%w: task %s waits for task %s; finish that first, or claim with --wait",
				ErrBlocked, task.ID, prerequisite.ID)
		}
	}
	return err
}

// checkSingleActiveTask returns a Denied error if owner has a worktree and an
// in-progress task other than taskID. Completing taskID would integrate that
// task's unchecked changes too.
func (l *TaskList) checkSingleActiveTask(roster *Roster, owner string, taskID int) error {
	if !roster.HasWorktree(owner) {
		return nil
	}
	activeIDs := l.ListInProgressIDs(owner)
	if len(activeIDs) > 0 && !slices.Contains(activeIDs, taskID) {
		return errkind.Denied.Errorf("the worktree of %s contains the work on task %d; complete or release that task first", owner, activeIDs[0])
	}
	return nil
}

// ReleaseAll makes the tasks that owner has in progress pending and unassigned, and returns their IDs.
func (l *TaskList) ReleaseAll(owner string) ([]string, error) {
	ids := l.ListInProgressIDs(owner)
	for _, id := range ids {
		task, err := l.Get(id)
		if err != nil {
			return nil, err
		}
		task.Metadata.PreviousOwner = owner
		l.release(System, task)
	}
	return formatIDs(ids), nil
}

func (l *TaskList) release(actor string, task *Task) {
	previousOwner := task.Owner
	task.Status = Pending
	task.Owner = ""
	task.Metadata.GateFailureCount = 0
	l.recordChange(TaskReleased, actor, task)
	l.events[len(l.events)-1].Member = previousOwner
}
