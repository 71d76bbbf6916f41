package team

import (
	"errors"
	"slices"
	"strings"

	"teams/internal/errkind"
)

// TaskPatch is a partial update of a task. A nil field is left unchanged.
type TaskPatch struct {
	Subject, Description, Check, Result *string
	Owner                               *string   // empty removes the owner
	Reviewer                            *string   // empty selects the team's reviewer
	After                               *[]string // replaces the prerequisites
	Priority                            *int
	// Status is "pending", "in_progress", "completed", "failed", "deleted" or empty. With
	// "failed", and with "pending", Result is the reason.
	Status string
}

// Deleted is the status in a TaskPatch that removes the task. No stored task has it.
const Deleted TaskStatus = "deleted"

// UpdateResult is the result of applying a TaskPatch.
type UpdateResult struct {
	Task *Task
	// Assignment is the caller's next task, if the update assigned one.
	Assignment *Assignment
	// Note is additional text for the caller, such as the files that were not committed.
	Note string
}

// Normalize returns the status that the patch requests, and its remaining field changes.
func (p TaskPatch) Normalize(roster *Roster, actor string) (TaskStatus, TaskPatch, error) {
	status := TaskStatus(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(p.Status)))
	if !slices.Contains([]TaskStatus{"", Pending, InProgress, Completed, TaskFailed, Deleted}, status) {
		return "", p, errkind.Usage.Errorf("unknown status %.40q; use pending, in_progress, completed, failed or deleted", p.Status)
	}
	p.Status = ""
	if p.Owner == nil || status != InProgress && status != Completed {
		return status, p, nil
	}
	owner, err := roster.ResolveParticipant(*p.Owner)
	if err == nil && owner == actor {
		p.Owner = nil // claiming and completing set the owner
	} else if status == InProgress {
		status = "" // the new owner starts the task by claiming it
	}
	return status, p, nil
}

// IsEmpty reports whether the patch changes nothing.
func (p TaskPatch) IsEmpty() bool { return p == TaskPatch{} }

// GetResult returns the patch's Result, or "".
func (p TaskPatch) GetResult() string {
	if p.Result == nil {
		return ""
	}
	return *p.Result
}

// applyFields validates and sets every field of the patch except After and Status.
func (p TaskPatch) applyFields(roster *Roster, actor string, task *Task) error {
	if p.Check != nil && actor != User {
		return errkind.Denied.Errorf("only the user or the team file can set a check")
	}
	if err := p.applyReviewer(roster, actor, task); err != nil {
		return err
	}
	if p.Subject != nil && strings.TrimSpace(*p.Subject) == "" {
		return errkind.Usage.Errorf("a task needs a subject")
	}
	if p.Priority != nil {
		task.Metadata.Priority = *p.Priority
	}
	err := errors.Join(
		setText("the subject", &task.Subject, p.Subject),
		setText("the description", &task.Description, p.Description),
		setText("the check", &task.Metadata.Check, p.Check),
		setText("the result", &task.Metadata.Result, p.Result),
	)
	if err != nil || p.Owner == nil {
		return err
	}
	owner := ""
	if *p.Owner != "" {
		owner, err = roster.ResolveParticipant(*p.Owner)
		if err != nil {
			return err
		}
	}
	if owner != task.Owner && task.Status == InProgress {
		task.Status = Pending
		task.Metadata.GateFailureCount = 0
	}
	task.Owner = owner
	return nil
}

func setText(fieldName string, field, value *string) error {
	if value == nil {
		return nil
	}
	*field = *value
	return CheckText(fieldName, *value)
}

// ResolveForUpdate is Resolve for a task that actor must be allowed to change.
func (l *TaskList) ResolveForUpdate(roster *Roster, actor, input string) (*Task, error) {
	task, err := l.Resolve(input)
	if err != nil {
		return nil, err
	}
	owner := roster.FindMember(task.Owner)
	switch {
	case roster.IsPrivileged(actor) || task.Owner == actor || owner != nil && owner.Parent == actor:
		return task, nil
	case task.Owner == "":
		return nil, errkind.Denied.Errorf("task %s is not yours; claim it first", task.ID)
	}
	return nil, errkind.Denied.Errorf("task %s belongs to %s; only its owner, the lead or the user may change it", task.ID, task.Owner)
}

// Patch applies the field changes of patch to task, which ResolveForUpdate returned.
func (l *TaskList) Patch(roster *Roster, actor string, task *Task, patch TaskPatch) error {
	if patch.IsEmpty() {
		return nil
	}
	if err := patch.applyFields(roster, actor, task); err != nil {
		return err
	}
	if patch.After != nil {
		if err := l.setPrerequisites(task, *patch.After); err != nil {
			return err
		}
	}
	l.recordChange(TaskUpdated, actor, task)
	return nil
}

// Release makes task, which ResolveForUpdate returned, pending and unassigned. Its
// next owner receives reason, which may be empty. Releasing a failed task retries it.
func (l *TaskList) Release(roster *Roster, actor string, task *Task, reason string) error {
	if task.IsFailed() {
		return l.Retry(roster, actor, task)
	}
	if task.Status == Completed && !roster.IsPrivileged(actor) {
		return errkind.Denied.Errorf("task %s is completed; only the lead or the user can reopen it", task.ID)
	}
	if roster.IsAgent(actor) && task.Owner == actor {
		task.excludeOwner(actor) // otherwise its dispatcher would claim the task again
	}
	if reason != "" {
		task.Metadata.Handoff = &TaskNote{By: actor, Reason: reason}
	}
	l.release(actor, task)
	return nil
}

// checkRemoval stops an agent from bypassing a gate, or hiding a failure, by deleting the task.
func checkRemoval(roster *Roster, actor string, task *Task) error {
	switch {
	case actor == User || task.Status == Completed:
		return nil
	case task.Metadata.Check != "":
		return errkind.Denied.Errorf("task %s has a check, so only the user can delete it", task.ID)
	case task.Metadata.GateRefused:
		return errkind.Denied.Errorf("a gate has refused task %s, so only the user can delete it; fix the cause, or fail the task", task.ID)
	case actor != roster.Lead && (task.IsFailed() || len(roster.GetHooks(task.Owner).TaskCompleted) > 0 || roster.Check != ""):
		return errkind.Denied.Errorf("only the lead or the user can delete task %s; complete, release or fail it", task.ID)
	}
	return nil
}

// Remove deletes task, which ResolveForUpdate returned, and unblocks its dependents.
func (l *TaskList) Remove(roster *Roster, actor string, task *Task) error {
	if err := checkRemoval(roster, actor, task); err != nil {
		return err
	}
	id := ParseID(task.ID)
	for _, summary := range l.Summaries {
		if !slices.Contains(summary.BlockedBy, id) {
			continue
		}
		dependent, err := l.Get(summary.ID)
		if err != nil {
			return err
		}
		dependent.BlockedBy = removeItem(dependent.BlockedBy, task.ID)
		l.recordChange(TaskUpdated, actor, dependent)
	}
	if err := l.unlinkPrerequisites(task); err != nil {
		return err
	}
	l.recordChange(TaskRemoved, actor, task)
	position, _ := l.search(id)
	l.Summaries = slices.Delete(l.Summaries, position, position+1)
	delete(l.loaded, id)
	return nil
}
