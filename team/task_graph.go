package team

import (
	"slices"
	"strconv"
	"strings"

	"teams/internal/errkind"
)

// findCycle returns a dependency cycle that is reachable from startIDs, with its
// first ID repeated at the end, or nil.
func findCycle(startIDs []int, getPrerequisiteIDs func(id int) []int) []int {
	var path []int
	onPath := map[int]bool{}
	acyclic := map[int]bool{}
	var reachesCycle func(id int) bool
	reachesCycle = func(id int) bool {
		if acyclic[id] {
			return false
		}
		path = append(path, id)
		if onPath[id] {
			return true
		}
		onPath[id] = true
		if slices.ContainsFunc(getPrerequisiteIDs(id), reachesCycle) {
			return true
		}
		path = path[:len(path)-1]
		acyclic[id] = true
		return false
	}
	if !slices.ContainsFunc(startIDs, reachesCycle) {
		return nil
	}
	return path[slices.Index(path, path[len(path)-1]):]
}

func newCycleError(cycle []int, getLabel func(id int) string) error {
	labels := make([]string, len(cycle))
	for index, id := range cycle {
		labels[index] = getLabel(id)
	}
	return errkind.Usage.Errorf("the task dependencies would form a cycle: %s", strings.Join(labels, " -> "))
}

// linkPrerequisites adds task to the Blocks of its prerequisites.
func (l *TaskList) linkPrerequisites(task *Task) error {
	prerequisites, err := l.listPrerequisites(task)
	for _, prerequisite := range prerequisites {
		prerequisite.Blocks = append(prerequisite.Blocks, task.ID)
		l.markModified(prerequisite)
	}
	return err
}

// unlinkPrerequisites removes task from the Blocks of its prerequisites.
func (l *TaskList) unlinkPrerequisites(task *Task) error {
	prerequisites, err := l.listPrerequisites(task)
	for _, prerequisite := range prerequisites {
		prerequisite.Blocks = removeItem(prerequisite.Blocks, task.ID)
		l.markModified(prerequisite)
	}
	return err
}

// setPrerequisites replaces the prerequisites of task by the tasks that inputs name.
func (l *TaskList) setPrerequisites(task *Task, inputs []string) error {
	var prerequisiteIDs []int
	for _, input := range inputs {
		prerequisite, err := l.Resolve(input)
		if err != nil {
			return err
		}
		prerequisiteIDs = append(prerequisiteIDs, ParseID(prerequisite.ID))
	}
	taskID := ParseID(task.ID)
	cycle := findCycle([]int{taskID}, func(id int) []int {
		if id == taskID {
			return prerequisiteIDs
		}
		if summary := l.FindSummary(id); summary != nil {
			return summary.BlockedBy
		}
		return nil
	})
	if cycle != nil {
		return newCycleError(cycle, strconv.Itoa)
	}
	if err := l.unlinkPrerequisites(task); err != nil {
		return err
	}
	task.BlockedBy = formatIDs(prerequisiteIDs)
	if task.Status == InProgress && l.isBlocked(task.Summarize()) {
		task.Status = Pending // it returns to its owner when it is unblocked
	}
	return l.linkPrerequisites(task)
}
