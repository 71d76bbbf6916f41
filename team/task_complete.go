package team

import (
	"cmp"

	"teams/internal/errkind"
)

// MaxGateFailures is the number of refused completions after which a teammate's task is released.
const MaxGateFailures = 5

// Completion is a validated request to complete a task.
type Completion struct {
	// Task has the request's changes, and its owner set.
	Task *Task
	// Previous is the task as it was stored.
	Previous Task
}

// IsRepeated reports whether the task was completed already, as when a caller retries after a crash.
func (c Completion) IsRepeated() bool { return c.Previous.Status == Completed }

// NeedsGates reports whether a check, a hook or an integration must succeed first.
func (c Completion) NeedsGates(roster *Roster) bool {
	hasGate := c.Task.Metadata.Check != "" || len(roster.GetHooks(c.Task.Owner).TaskCompleted) > 0 || roster.HasWorktree(c.Task.Owner)
	hasGate = hasGate || roster.Check != "" || roster.SelectReviewer(c.Task) != ""
	return hasGate && !c.IsRepeated()
}

// CheckUnchanged returns a Denied error if the task's owner or check differs from
// that of validated, on which the gates ran.
func (c Completion) CheckUnchanged(validated Completion) error {
	if c.Previous.Owner != validated.Previous.Owner {
		return errkind.Denied.Errorf("cannot complete task %s: its owner changed from %q to %q while its check and hooks were running",
			c.Task.ID, validated.Previous.Owner, c.Previous.Owner)
	}
	if c.Previous.Metadata.Check != validated.Previous.Metadata.Check {
		return errkind.Denied.Errorf("the check of task %s changed while it ran; complete the task again", c.Task.ID)
	}
	return nil
}

// PrepareCompletion validates actor's request to apply patch to the task that
// input names and to complete it.
func (l *TaskList) PrepareCompletion(roster *Roster, actor, input string, patch TaskPatch) (Completion, error) {
	task, err := l.ResolveForUpdate(roster, actor, input)
	if err != nil {
		return Completion{}, err
	}
	if err := checkNotFailed(task); err != nil {
		return Completion{}, err
	}
	completion := Completion{Task: task, Previous: *task}
	resultPatch := TaskPatch{Result: patch.Result} // journalled with the completion, not as an update
	patch.Result = nil
	if err := l.Patch(roster, actor, task, patch); err != nil {
		return Completion{}, err
	}
	if err := l.checkUnblocked(task); err != nil {
		return Completion{}, err
	}
	if completion.IsRepeated() {
		return completion, nil
	}
	task.Owner = cmp.Or(task.Owner, actor)
	isReassigned := patch.Owner != nil && task.Owner != completion.Previous.Owner
	if isReassigned && !roster.IsPrivileged(actor) && (completion.NeedsGates(roster) || roster.HasWorktree(completion.Previous.Owner)) {
		return Completion{}, errkind.Denied.Errorf("cannot complete task %s for another owner: its gates depend on the owner", task.ID)
	}
	if err := l.checkSingleActiveTask(roster, task.Owner, ParseID(task.ID)); err != nil {
		return Completion{}, err
	}
	return completion, resultPatch.applyFields(roster, actor, task)
}

// Complete marks the task of completion, which PrepareCompletion returned from this list, as completed.
func (l *TaskList) Complete(actor string, completion Completion, commit string) {
	task := completion.Task
	task.Status = Completed
	task.Metadata.Commit = commit
	task.Metadata.RevertCommit = ""
	task.Metadata.Handoff = nil
	task.Metadata.GateFailureCount = 0
	l.recordChange(TaskCompleted, actor, task)
}

// RecordGateFailure counts a refused completion of task by actor. It reports
// whether that reached MaxGateFailures, which releases the task.
func (l *TaskList) RecordGateFailure(roster *Roster, actor string, task *Task, reason string) (released bool) {
	task.Metadata.GateRefused = true
	l.markModified(task)
	if task.Owner != actor || roster.IsPrivileged(actor) {
		return false
	}
	task.Metadata.GateFailureCount++
	if task.Metadata.GateFailureCount < MaxGateFailures {
		return false
	}
	task.excludeOwner(actor)
	task.Metadata.Handoff = &TaskNote{By: System, Reason: Truncate(reason, 4<<10)}
	l.release(System, task)
	return true
}
