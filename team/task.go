package team

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
)

// TaskStatus is the progress of a task.
type TaskStatus string

// The statuses of a task.
const (
	Pending    TaskStatus = "pending"
	InProgress TaskStatus = "in_progress"
	Completed  TaskStatus = "completed"
)

// Task is one task file, in Claude Code's format.
type Task struct {
	ID          string     `json:"id"`
	Subject     string     `json:"subject"`
	Description string     `json:"description"`
	Owner       string     `json:"owner,omitzero"`
	Status      TaskStatus `json:"status"`
	Blocks      []string   `json:"blocks"`
	BlockedBy   []string   `json:"blockedBy"`
	Metadata    Metadata   `json:"metadata,omitzero"`
	// Unknown preserves the fields that other programs wrote.
	Unknown jsontext.Value `json:",embed"`
}

// Metadata has the fields that teams adds to Claude Code's task format.
type Metadata struct {
	Key    string `json:"key,omitzero"`
	Check  string `json:"check,omitzero"` // a shell command that must succeed before completion
	Result string `json:"result,omitzero"`
	Commit string `json:"commit,omitzero"` // its commit on the integration branch
	// RevertCommit has undone Commit.
	RevertCommit string `json:"revertCommit,omitzero"`
	// Reviewer must approve the task before completion: a member, or User.
	Reviewer string `json:"reviewer,omitzero"`
	// ReviewRoundCount counts the completions that a reviewer sent back.
	ReviewRoundCount int `json:"reviewRounds,omitzero"`
	// GateFailureCount counts the completions by the current owner that a gate refused.
	GateFailureCount int `json:"refusals,omitzero"`
	// GateRefused is set by the first refusal, and is never reset.
	GateRefused bool `json:"gateRefused,omitzero"`
	// Priority orders the tasks that can be claimed: higher first, then lower ID.
	Priority int `json:"priority,omitzero"`
	// Failure is set while the task is failed.
	Failure *TaskNote `json:"failure,omitzero"`
	// Handoff is why the previous attempt ended, for the next owner.
	Handoff *TaskNote `json:"handoff,omitzero"`
	// PreviousOwner lost the task without asking to, and may claim it as if it were assigned.
	PreviousOwner string `json:"previousOwner,omitzero"`
	// ImportID identifies the entry of an imported file that the task was created from.
	ImportID string `json:"importId,omitzero"`
	// ExcludedOwners receive the task again only if it is assigned to them.
	ExcludedOwners []string       `json:"givenUpBy,omitempty"`
	Unknown        jsontext.Value `json:",embed"`
}

func (t *Task) excludeOwner(name string) {
	t.Metadata.ExcludedOwners = append(removeItem(t.Metadata.ExcludedOwners, name), name)
}

// TaskCounts counts tasks by status.
type TaskCounts struct {
	Total      int `json:"total"`
	Pending    int `json:"pending"`
	InProgress int `json:"in_progress"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed,omitzero"` // not included in Pending
}

// Assignment is a task with everything that its owner needs to start it.
type Assignment struct {
	Task          *Task
	Prerequisites []*Task
	// Note reports on the owner's worktree: changes moved to a backup branch, or a failed sync.
	Note string
}

// DependencyResult is the result of a prerequisite.
type DependencyResult struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Owner   string `json:"owner"`
	Result  string `json:"result"`
}

// TaskWithDependencies is the JSON output for an Assignment.
type TaskWithDependencies struct {
	Task
	Prerequisites []DependencyResult `json:"prerequisites,omitempty"`
}

// WithDependencies returns the assignment in its JSON output format.
func (a Assignment) WithDependencies() TaskWithDependencies {
	output := TaskWithDependencies{Task: *a.Task}
	for _, task := range a.Prerequisites {
		result := DependencyResult{ID: task.ID, Subject: task.Subject, Owner: task.Owner, Result: task.Metadata.Result}
		output.Prerequisites = append(output.Prerequisites, result)
	}
	return output
}

// ParseID parses the ID of a task or an approval request, with or without "#". It
// returns 0 for any other input.
func ParseID(input string) int {
	id, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(input), "#"))
	if err != nil || id < 0 {
		return 0
	}
	return id
}

// formatIDs returns ids sorted, without duplicates, as strings.
func formatIDs(ids []int) []string {
	var formatted []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		formatted = append(formatted, strconv.Itoa(id))
	}
	return formatted
}

// removeItem returns a copy of items without item.
func removeItem(items []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(other string) bool { return other == item })
}
