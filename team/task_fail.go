package team

import (
	"strings"

	"teams/internal/errkind"
)

// TaskFailed is the status in a TaskPatch that fails the task. The task file keeps
// Claude Code's status Pending, and has the failure in its metadata.
const TaskFailed TaskStatus = "failed"

// TaskNote is a participant's reason for failing or releasing a task.
type TaskNote struct {
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// IsFailed reports whether the task has failed and has not been retried.
func (t *Task) IsFailed() bool { return t.Status == Pending && t.Metadata.Failure != nil }

// GetDisplayStatus returns the task's status, or TaskFailed.
func (t *Task) GetDisplayStatus() TaskStatus {
	if t.IsFailed() {
		return TaskFailed
	}
	return t.Status
}

// Fail marks task, which ResolveForUpdate returned, as failed. Nobody can claim
// it, and its dependents stay blocked, until it is retried.
func (l *TaskList) Fail(actor string, task *Task, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return errkind.Usage.Errorf("failing task %s needs a reason", task.ID)
	}
	if err := CheckText("the reason", reason); err != nil {
		return err
	}
	if task.Status == Completed {
		return errkind.Denied.Errorf("task %s is already completed", task.ID)
	}
	task.Status = Pending
	task.Metadata.Failure = &TaskNote{By: actor, Reason: reason}
	task.Metadata.GateFailureCount = 0
	l.recordChange(TaskFailedEvent, actor, task)
	l.events[len(l.events)-1].Text = Truncate(reason, 1000)
	return nil
}

// Retry reopens a failed task for every member. Its next owner receives the reason of the failure.
func (l *TaskList) Retry(roster *Roster, actor string, task *Task) error {
	if !task.IsFailed() {
		return errkind.Denied.Errorf("task %s is %s, and only a failed task can be retried", task.ID, task.Status)
	}
	if !roster.IsPrivileged(actor) {
		return errkind.Denied.Errorf("task %s has failed; only the lead or the user can retry it", task.ID)
	}
	task.Metadata.Handoff = task.Metadata.Failure
	task.Metadata.Failure = nil
	task.Metadata.ExcludedOwners = nil
	task.Metadata.PreviousOwner = task.Owner
	task.Owner = ""
	l.recordChange(TaskRetried, actor, task)
	return nil
}

func checkNotFailed(task *Task) error {
	if task.IsFailed() {
		return errkind.Denied.Errorf("task %s has failed; the lead or the user can reopen it with `teams task retry %[1]s`", task.ID)
	}
	return nil
}
