package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/internal/worktree"
	"teams/team"
)

// RevertResult describes a reverted task.
type RevertResult struct {
	TaskID string `json:"id"`
	Commit string `json:"commit"`
	// Dependents depend on the task, directly or not. They are not changed.
	Dependents []*team.Task `json:"dependents"`
}

// DescribeDependents returns a line for each of r.Dependents, each preceded by a newline, or "".
func (r RevertResult) DescribeDependents() string {
	if len(r.Dependents) == 0 {
		return ""
	}
	lines := []string{"\nThese tasks depend on it, and are unchanged:"}
	for _, task := range r.Dependents {
		lines = append(lines, fmt.Sprintf("  #%s %s (%s)", task.ID, sanitize.Line(task.Subject, 80), task.Status))
	}
	return strings.Join(lines, "\n")
}

// RevertTask adds a commit that undoes a task's change to the integration branch, if it passes
// the pre-commit hook and the team's check. The task can have been reopened or deleted.
func (s *Service) RevertTask(ctx context.Context, caller identity.Caller, input string) (result RevertResult, err error) {
	if err := caller.RequireUser("revert a task"); err != nil {
		return RevertResult{}, err
	}
	roster, err := s.readRosterWithWorktrees()
	if err != nil {
		return RevertResult{}, err
	}
	id := team.ParseID(input)
	result.Dependents, err = readTasks(ctx, s, func(list *team.TaskList) ([]*team.Task, error) { return list.ListDependents(id) })
	if err != nil {
		return RevertResult{}, err
	}
	for err = worktree.ErrTipMoved; errors.Is(err, worktree.ErrTipMoved); {
		result.TaskID, result.Commit, err = s.mergeRevert(ctx, roster, input)
	}
	if errkind.KindOf(err) == errkind.Denied {
		return RevertResult{}, errkind.Denied.Errorf("task %d was not reverted: %w%s", id, err, result.DescribeDependents())
	}
	if err != nil {
		return RevertResult{}, err
	}
	ctx = context.WithoutCancel(ctx) // the branch has moved
	if !roster.Run.IsClosed() {
		s.announceRevert(ctx, roster, result)
	}
	return result, s.store.Tasks().Update(ctx, func(list *team.TaskList) error { return list.RecordRevert(caller.Name, id, result.Commit) })
}

// mergeRevert returns worktree.ErrTipMoved if another change was merged while the gates ran.
func (s *Service) mergeRevert(ctx context.Context, roster *team.Roster, input string) (taskID, commit string, err error) {
	history, err := s.readTaskHistory(ctx, roster)
	if err != nil {
		return "", "", err
	}
	taskID, changes, err := history.resolveTask(input)
	switch {
	case err != nil:
		return "", "", err
	case len(changes) == 0 && slices.Contains(history.revertedIDs, taskID):
		return "", "", errkind.NotFound.Errorf("the change of task %s is reverted already", taskID)
	case len(changes) == 0 && history.tasksByID[taskID].Status != team.Completed:
		return "", "", errkind.Denied.Errorf("it is not completed")
	case len(changes) == 0:
		return "", "", errkind.NotFound.Errorf("task %s has no change on the integration branch", taskID)
	}
	repo := s.Repo(roster)
	commit, err = repo.CreateRevertCommit(ctx, history.Tip, changes)
	if _, isConflict := errors.AsType[*worktree.RevertConflictError](err); isConflict {
		return "", "", errkind.Denied.Errorf("%w; revert the later tasks first", err)
	}
	if err == nil {
		err = s.checkRevert(ctx, roster, history.Tip, commit)
	}
	if err != nil {
		return "", "", err
	}
	return taskID, commit, repo.Advance(ctx, history.Tip, commit)
}

func (s *Service) checkRevert(ctx context.Context, roster *team.Roster, tip, commit string) error {
	_, err := s.runPreCommitHook(ctx, roster, roster.Members[0].Name, team.Change{Base: tip, Commit: commit})
	if refusal, isRefusal := errors.AsType[*refusalError](err); isRefusal {
		return errkind.Denied.Errorf("%s", refusal.reason)
	}
	if err != nil {
		return err
	}
	failure, err := s.CheckCommit(ctx, roster, commit)
	if failure != "" {
		return errkind.Denied.Errorf("without its change, %s", failure)
	}
	return err
}

// announceRevert notifies the lead and the members that work on a dependent. It wakes none of them.
func (s *Service) announceRevert(ctx context.Context, roster *team.Roster, result RevertResult) {
	recipients := []string{roster.Lead}
	for _, task := range result.Dependents {
		if task.Status == team.InProgress && !slices.Contains(recipients, task.Owner) {
			recipients = append(recipients, task.Owner)
		}
	}
	text := fmt.Sprintf("The user reverted the change of task #%s.%s", result.TaskID, result.DescribeDependents())
	for _, recipient := range recipients {
		if roster.IsAgent(recipient) {
			logging.WarnOnError(s.SendDeferredNotice(ctx, identity.System(), recipient, text), "announce revert", "recipient", recipient)
		}
	}
}

// reportRetainedChange warns the user that the change of a task that caller has reopened or deleted is still merged.
func (s *Service) reportRetainedChange(ctx context.Context, caller identity.Caller, taskID string) {
	text := fmt.Sprintf("task %s was reopened or deleted, but its change is still on the integration branch; "+
		"`teams task revert %[1]s` takes it out", taskID)
	if caller.IsUser() && s.store.OnWarning != nil {
		s.store.OnWarning(text)
		return
	}
	s.store.ReportWarning(ctx, text)
}

// warnOfRetainedChanges calls reportRetainedChange for each merged task that is no longer completed.
func (s *Service) warnOfRetainedChanges(ctx context.Context, roster *team.Roster) {
	history, err := s.readTaskHistory(ctx, roster)
	if err != nil {
		logging.DebugOnError(err, "read task history")
		return
	}
	isReported := map[string]bool{}
	for _, change := range history.changes {
		if task := history.tasksByID[change.TaskID]; (task == nil || task.Status != team.Completed) && !isReported[change.TaskID] {
			isReported[change.TaskID] = true
			s.reportRetainedChange(ctx, identity.User(), change.TaskID)
		}
	}
}
