package team

import (
	"slices"
	"strings"
)

// revertedResultPrefix starts the result of a reverted task, which the owners of its dependents receive.
const revertedResultPrefix = "The user reverted this task's change."

// RecordRevert notes on the task with id, if it still exists, that commit has reverted its change.
func (l *TaskList) RecordRevert(actor string, id int, commit string) error {
	if l.FindSummary(id) == nil {
		return nil
	}
	task, err := l.Get(id)
	if err != nil {
		return err
	}
	task.Metadata.RevertCommit = commit
	if task.Status == Completed {
		task.Metadata.Result = strings.TrimSpace(revertedResultPrefix + "\n" + task.Metadata.Result)
	}
	l.recordChange(TaskReverted, actor, task)
	return nil
}

// ListDependents returns the tasks that depend on the task with id, directly or through others, sorted by ID.
func (l *TaskList) ListDependents(id int) (dependents []*Task, err error) {
	directDependents := map[int][]int{}
	for _, summary := range l.Summaries {
		for _, prerequisiteID := range summary.BlockedBy {
			directDependents[prerequisiteID] = append(directDependents[prerequisiteID], summary.ID)
		}
	}
	isVisited := map[int]bool{id: true}
	for queue := slices.Clone(directDependents[id]); len(queue) > 0; queue = queue[1:] {
		if isVisited[queue[0]] {
			continue
		}
		isVisited[queue[0]] = true
		task, err := l.Get(queue[0])
		if err != nil {
			return nil, err
		}
		dependents = append(dependents, task)
		queue = append(queue, directDependents[queue[0]]...)
	}
	slices.SortFunc(dependents, func(first, second *Task) int { return ParseID(first.ID) - ParseID(second.ID) })
	return dependents, nil
}

// HasMergedChange reports whether the task's recorded commit is on the integration branch, and not reverted.
func (t *Task) HasMergedChange() bool {
	return t.Metadata.Commit != "" && t.Metadata.RevertCommit == ""
}
