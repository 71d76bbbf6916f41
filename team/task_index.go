package team

import "slices"

// TaskSummary has the fields of a task that determine who can claim it.
type TaskSummary struct {
	ID             int
	Status         TaskStatus
	Owner          string
	ExcludedOwners []string
	BlockedBy      []int
	Priority       int
	Failed         bool
	PreviousOwner  string
}

// Summarize returns the task's entry in a TaskIndex.
func (t *Task) Summarize() TaskSummary {
	summary := TaskSummary{
		ID: ParseID(t.ID), Status: t.Status, Owner: t.Owner, ExcludedOwners: t.Metadata.ExcludedOwners,
		Priority: t.Metadata.Priority, Failed: t.IsFailed(), PreviousOwner: t.Metadata.PreviousOwner,
	}
	for _, id := range t.BlockedBy {
		summary.BlockedBy = append(summary.BlockedBy, ParseID(id))
	}
	return summary
}

// Equal reports whether s and other have the same fields.
func (s TaskSummary) Equal(other TaskSummary) bool {
	return s.ID == other.ID && s.Status == other.Status && s.Owner == other.Owner &&
		s.Priority == other.Priority && s.Failed == other.Failed && s.PreviousOwner == other.PreviousOwner &&
		slices.Equal(s.ExcludedOwners, other.ExcludedOwners) && slices.Equal(s.BlockedBy, other.BlockedBy)
}

// TaskIndex summarizes every task, so that a claim does not read every task file.
type TaskIndex struct {
	LastID    int           // the highest ID ever allocated
	Summaries []TaskSummary // sorted by ID
}

func (x *TaskIndex) search(id int) (position int, found bool) {
	return slices.BinarySearchFunc(x.Summaries, id, func(summary TaskSummary, id int) int { return summary.ID - id })
}

// FindSummary returns the summary of task id, or nil.
func (x *TaskIndex) FindSummary(id int) *TaskSummary {
	position, found := x.search(id)
	if !found {
		return nil
	}
	return &x.Summaries[position]
}

// PutSummary inserts summary, or replaces the one with its ID.
func (x *TaskIndex) PutSummary(summary TaskSummary) {
	x.LastID = max(x.LastID, summary.ID)
	position, found := x.search(summary.ID)
	if found {
		x.Summaries[position] = summary
		return
	}
	x.Summaries = slices.Insert(x.Summaries, position, summary)
}

// isBlocked reports whether a prerequisite of summary is not completed.
func (x *TaskIndex) isBlocked(summary TaskSummary) bool {
	return slices.ContainsFunc(summary.BlockedBy, func(id int) bool {
		prerequisite := x.FindSummary(id)
		return prerequisite != nil && prerequisite.Status != Completed
	})
}

// Count counts the tasks by status.
func (x *TaskIndex) Count() TaskCounts {
	counts := TaskCounts{Total: len(x.Summaries)}
	for _, summary := range x.Summaries {
		switch {
		case summary.Failed:
			counts.Failed++
		case summary.Status == Pending:
			counts.Pending++
		case summary.Status == InProgress:
			counts.InProgress++
		default:
			counts.Completed++
		}
	}
	return counts
}

// ListInProgressIDs returns the IDs of the tasks that owner has in progress.
func (x *TaskIndex) ListInProgressIDs(owner string) []int {
	var ids []int
	for _, summary := range x.Summaries {
		if summary.Status == InProgress && summary.Owner == owner {
			ids = append(ids, summary.ID)
		}
	}
	return ids
}

// findClaimableID returns the next task that name may claim without naming it, or 0. It
// prefers a task that name lost, then the highest priority, then the lowest ID.
func (x *TaskIndex) findClaimableID(roster *Roster, name string) int {
	member := roster.FindMember(name)
	assignedOnly := member != nil && member.AssignedOnly
	var best *TaskSummary
	for index := range x.Summaries {
		summary := &x.Summaries[index]
		if summary.Status != Pending || summary.Failed {
			continue
		}
		wasLost := summary.Owner == "" && summary.PreviousOwner == name
		if !wasLost && best != nil && summary.Priority <= best.Priority {
			continue
		}
		isOpen := summary.Owner == "" && !assignedOnly && !slices.Contains(summary.ExcludedOwners, name)
		if !wasLost && !isOpen && summary.Owner != name || x.isBlocked(*summary) {
			continue
		}
		if wasLost {
			return summary.ID
		}
		best = summary
	}
	if best == nil {
		return 0
	}
	return best.ID
}
