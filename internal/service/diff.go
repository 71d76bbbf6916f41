package service

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/internal/worktree"
	"teams/team"
)

// taskHistory relates the team's tasks to the commits of its integration branch.
type taskHistory struct {
	worktree.History

	tasksByID map[string]*team.Task
	changes   []worktree.TaskChange // those that are not reverted
	// revertedIDs has the tasks that were reverted at least once.
	revertedIDs []string
}

func (s *Service) readTaskHistory(ctx context.Context, roster *team.Roster) (*taskHistory, error) {
	repo := s.Repo(roster)
	commitRange, err := repo.ResolveHistory(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := s.store.Tasks().List(ctx)
	if err != nil {
		return nil, err
	}
	history := &taskHistory{History: commitRange, tasksByID: map[string]*team.Task{}}
	recordedTaskIDs := map[string]string{}
	for _, task := range tasks {
		history.tasksByID[task.ID] = task
		recordedTaskIDs[task.Metadata.Commit] = cmp.Or(recordedTaskIDs[task.Metadata.Commit], task.ID)
	}
	changes, err := repo.ListTaskChanges(ctx, commitRange, recordedTaskIDs)
	for _, change := range changes {
		if task := history.tasksByID[change.TaskID]; task != nil {
			change.Subject = task.Subject
			change.Member = cmp.Or(change.Member, task.Owner)
		}
		if change.IsReverted {
			history.revertedIDs = append(history.revertedIDs, change.TaskID)
		} else {
			history.changes = append(history.changes, change)
		}
	}
	return history, err
}

// resolveTask returns the ID that input names, and that task's changes. The task can have been deleted.
func (h *taskHistory) resolveTask(input string) (taskID string, changes []worktree.TaskChange, err error) {
	taskID = strconv.Itoa(team.ParseID(input))
	changes = slices.DeleteFunc(slices.Clone(h.changes), func(change worktree.TaskChange) bool { return change.TaskID != taskID })
	if len(changes) == 0 && h.tasksByID[taskID] == nil && !slices.Contains(h.revertedIDs, taskID) {
		return "", nil, errkind.NotFound.Errorf("there is no task %.40q; `teams task list` lists them", input)
	}
	return taskID, changes, nil
}

// selectChanges returns the merged changes of the member or task that target names, and the member whose pending changes belong to it.
func (h *taskHistory) selectChanges(roster *team.Roster, target string) (changes []worktree.TaskChange, worker string, err error) {
	member, memberErr := roster.ResolveMember(target)
	if memberErr == nil {
		if !member.Worktree {
			return nil, "", errkind.NotFound.Errorf("%s has no worktree; its work is in your checkout, which `git diff` shows", member.Name)
		}
		isOfOtherMember := func(change worktree.TaskChange) bool { return change.Member != member.Name }
		return slices.DeleteFunc(slices.Clone(h.changes), isOfOtherMember), member.Name, nil
	}
	if team.ParseID(target) == 0 {
		return nil, "", memberErr
	}
	taskID, changes, err := h.resolveTask(target)
	if task := h.tasksByID[taskID]; task != nil && task.Status == team.InProgress && roster.HasWorktree(task.Owner) {
		worker = task.Owner
	}
	if err == nil && len(changes) == 0 && worker == "" && slices.Contains(h.revertedIDs, taskID) {
		err = errkind.NotFound.Errorf("the change of task %s was reverted", taskID)
	}
	return changes, worker, err
}

// WriteDiff writes the team's completed changes or, if target names a member or a task, its
// completed and pending changes. Any caller may read them.
func (s *Service) WriteDiff(ctx context.Context, _ identity.Caller, output io.Writer, target string, options worktree.DiffOptions) error {
	roster, err := s.readRosterWithWorktrees()
	if err != nil {
		return err
	}
	sections, err := s.listDiffSections(ctx, roster, target)
	if err != nil {
		return err
	}
	return s.Repo(roster).WriteDiff(ctx, output, sections, options)
}

func (s *Service) listDiffSections(ctx context.Context, roster *team.Roster, target string) (sections []worktree.DiffSection, err error) {
	history, err := s.readTaskHistory(ctx, roster)
	if err != nil {
		return nil, err
	}
	if target == "" {
		return []worktree.DiffSection{{Change: worktree.Change{From: history.Base, To: history.Tip}}}, nil
	}
	changes, worker, err := history.selectChanges(roster, target)
	for _, change := range changes {
		heading := fmt.Sprintf("Task %s: %s", change.TaskID, sanitize.Line(change.Subject, 200))
		sections = append(sections, worktree.DiffSection{Change: change.Change, Heading: heading})
	}
	if worker == "" || err != nil {
		return sections, err
	}
	if roster.IsRemote(worker) {
		change, err := s.readRemotePendingChange(ctx, roster, worker)
		if change.From != change.To {
			sections = append(sections, worktree.DiffSection{Change: change, Heading: "Work in progress of " + worker})
		}
		return sections, err
	}
	pending, err := s.Repo(roster).ReadPendingFiles(ctx, worker)
	if len(pending.Files) > 0 {
		sections = append(sections, worktree.DiffSection{Change: pending.Change, Heading: "Work in progress of " + worker})
	}
	return sections, err
}
