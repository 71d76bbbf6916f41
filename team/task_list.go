package team

import (
	"maps"
	"slices"

	"teams/internal/errkind"
)

// TaskList is a team's tasks during one transaction. It loads tasks on demand and
// records changes in memory. After a method returns an error, the list must be
// discarded, which is what makes a refused operation change nothing.
type TaskList struct {
	TaskIndex
	load     func(TaskSummary) (*Task, error)
	loaded   map[int]*Task
	modified map[int]bool
	events   []Event
}

// NewTaskList returns the list that index describes. It calls load at most once for each task.
func NewTaskList(index TaskIndex, load func(TaskSummary) (*Task, error)) *TaskList {
	return &TaskList{TaskIndex: index, load: load, loaded: map[int]*Task{}, modified: map[int]bool{}}
}

// TaskChanges is what a transaction must persist.
type TaskChanges struct {
	// Written is in the order of Events, so that a crash between two writes never
	// leaves a task claimed before its prerequisite is completed.
	Written    []*Task
	RemovedIDs []int
	Events     []Event
}

// GetChanges returns the changes made so far.
func (l *TaskList) GetChanges() TaskChanges {
	changes := TaskChanges{Events: l.events}
	remaining := maps.Clone(l.modified)
	var orderedIDs []int
	for _, event := range l.events {
		orderedIDs = append(orderedIDs, ParseID(event.Task.ID))
	}
	for _, id := range slices.AppendSeq(orderedIDs, maps.Keys(l.modified)) {
		if !remaining[id] {
			continue
		}
		delete(remaining, id)
		if task := l.loaded[id]; task != nil {
			changes.Written = append(changes.Written, task)
		} else {
			changes.RemovedIDs = append(changes.RemovedIDs, id)
		}
	}
	return changes
}

// Resolve returns the task whose ID a user or an agent gave as input.
func (l *TaskList) Resolve(input string) (*Task, error) {
	if l.FindSummary(ParseID(input)) == nil {
		return nil, errkind.Usage.Errorf("there is no task %.40q; `teams task list` shows them", input)
	}
	return l.Get(ParseID(input))
}

// Get returns the task with id, which must be in the index.
func (l *TaskList) Get(id int) (*Task, error) {
	if task := l.loaded[id]; task != nil {
		return task, nil
	}
	task, err := l.load(*l.FindSummary(id))
	if err != nil {
		return nil, err
	}
	l.loaded[id] = task
	return task, nil
}

// ListUpTo returns at most limit tasks, sorted by ID. It prefers tasks in
// progress, then pending ones.
func (l *TaskList) ListUpTo(limit int) ([]*Task, error) {
	var tasks []*Task
	for _, status := range [...]TaskStatus{InProgress, Pending, Completed} {
		for _, summary := range l.Summaries {
			if summary.Status != status || len(tasks) == limit {
				continue
			}
			task, err := l.Get(summary.ID)
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, task)
		}
	}
	slices.SortFunc(tasks, func(first, second *Task) int { return ParseID(first.ID) - ParseID(second.ID) })
	return tasks, nil
}

// BuildAssignment returns task with its prerequisites.
func (l *TaskList) BuildAssignment(task *Task) (*Assignment, error) {
	prerequisites, err := l.listPrerequisites(task)
	if err != nil {
		return nil, err
	}
	return &Assignment{Task: task, Prerequisites: prerequisites}, nil
}

func (l *TaskList) listPrerequisites(task *Task) ([]*Task, error) {
	var prerequisites []*Task
	for _, id := range task.BlockedBy {
		if l.FindSummary(ParseID(id)) == nil {
			continue
		}
		prerequisite, err := l.Get(ParseID(id))
		if err != nil {
			return nil, err
		}
		prerequisites = append(prerequisites, prerequisite)
	}
	return prerequisites, nil
}

// markModified schedules task to be written, with no journal event.
func (l *TaskList) markModified(task *Task) {
	id := ParseID(task.ID)
	l.loaded[id] = task
	l.modified[id] = true
	l.PutSummary(task.Summarize())
}

// recordChange schedules task to be written, with a journal event.
func (l *TaskList) recordChange(kind EventKind, actor string, task *Task) {
	l.markModified(task)
	l.events = append(l.events, Event{Kind: kind, By: actor, Member: task.Owner, Task: new(*task)})
}
