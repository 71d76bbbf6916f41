package team

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"teams/internal/errkind"
	"teams/internal/sanitize"
)

// TaskSpec describes a task to create.
type TaskSpec struct {
	Key         string // a name for use in After
	Subject     string
	Description string
	Owner       string
	After       []string // keys in the same batch, or IDs of existing tasks
	Check       string
	Priority    int
	ImportID    string // see AssignImportIDs
	Reviewer    string
}

// TaskSpecError identifies the invalid spec in a batch.
type TaskSpecError struct {
	Index int
	Err   error
}

func (e *TaskSpecError) Error() string { return e.Err.Error() }
func (e *TaskSpecError) Unwrap() error { return e.Err }

// ReserveIDs allocates count consecutive task IDs, and returns the first.
func (l *TaskList) ReserveIDs(count int) (firstID int) {
	firstID = l.LastID + 1
	l.LastID += count
	return firstID
}

// Create adds a task for each of specs, with IDs from firstID, which ReserveIDs returned.
func (l *TaskList) Create(roster *Roster, actor string, specs []TaskSpec, firstID int) ([]*Task, error) {
	tasks, err := l.BuildTasks(roster, actor, specs, firstID)
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		l.recordChange(TaskCreated, actor, task)
	}
	for _, task := range tasks {
		if err := l.linkPrerequisites(task); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// BuildTasks validates specs and returns the tasks that Create would add.
func (l *TaskList) BuildTasks(roster *Roster, actor string, specs []TaskSpec, firstID int) ([]*Task, error) {
	if len(l.Summaries)+len(specs) > MaxTasks {
		return nil, errkind.Usage.Errorf("a team has at most %d tasks", MaxTasks)
	}
	idsByKey, err := indexKeys(specs, firstID)
	if err != nil {
		return nil, err
	}
	resolveID := func(input string) (id int, found bool) {
		if id, found := idsByKey[normalizeKey(input)]; found {
			return id, true
		}
		id = ParseID(input)
		// The IDs of the first batch are predictable, so a team file may use them.
		return id, l.FindSummary(id) != nil || firstID == 1 && id >= 1 && id <= len(specs)
	}
	tasks := make([]*Task, len(specs))
	newIDs := make([]int, len(specs))
	for index, spec := range specs {
		newIDs[index] = firstID + index
		tasks[index], err = buildTask(roster, actor, spec, newIDs[index], resolveID)
		if err != nil {
			return nil, &TaskSpecError{Index: index, Err: fmt.Errorf("task %q: %w", sanitize.Line(spec.Subject, 60), err)}
		}
	}
	cycle := findCycle(newIDs, func(id int) []int {
		if id < firstID || id >= firstID+len(tasks) {
			return nil // an existing task cannot depend on a new one
		}
		return tasks[id-firstID].Summarize().BlockedBy
	})
	if cycle != nil {
		getLabel := func(id int) string { return cmp.Or(specs[id-firstID].Key, strconv.Itoa(id)) }
		return nil, &TaskSpecError{Index: cycle[0] - firstID, Err: newCycleError(cycle, getLabel)}
	}
	return tasks, nil
}

func normalizeKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func indexKeys(specs []TaskSpec, firstID int) (map[string]int, error) {
	idsByKey := map[string]int{}
	for index, spec := range specs {
		key := normalizeKey(spec.Key)
		if key == "" {
			continue
		}
		if _, duplicate := idsByKey[key]; duplicate {
			return nil, errkind.Usage.Errorf("two tasks have the key %q", spec.Key)
		}
		idsByKey[key] = firstID + index
	}
	return idsByKey, nil
}

func buildTask(roster *Roster, actor string, spec TaskSpec, id int, resolveID func(string) (int, bool)) (*Task, error) {
	task := &Task{ID: strconv.Itoa(id), Status: Pending, Metadata: Metadata{Key: spec.Key, ImportID: spec.ImportID}}
	patch := TaskPatch{Subject: &spec.Subject, Description: &spec.Description, Owner: &spec.Owner, Priority: &spec.Priority}
	if spec.Reviewer != "" {
		patch.Reviewer = &spec.Reviewer
	}
	if spec.Check != "" {
		patch.Check = &spec.Check
	}
	if err := patch.applyFields(roster, actor, task); err != nil {
		return nil, err
	}
	var prerequisiteIDs []int
	for _, input := range spec.After {
		prerequisiteID, found := resolveID(input)
		if !found {
			return nil, errkind.Usage.Errorf("it comes after %.40q, which is neither a task ID nor a key in the same batch", input)
		}
		prerequisiteIDs = append(prerequisiteIDs, prerequisiteID)
	}
	task.BlockedBy = formatIDs(prerequisiteIDs)
	return task, nil
}
