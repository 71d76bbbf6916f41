package team

import (
	"slices"
	"time"

	"teams/internal/errkind"
)

// MaxReviewRounds is the number of times that a reviewer can send a task back to its owner.
const MaxReviewRounds = 3

// QueueState is the progress of a completion in the merge queue.
type QueueState string

// The states of a QueueEntry.
const (
	Queued   QueueState = "queued"
	Checking QueueState = "checking"
	InReview QueueState = "in_review"
	Finished QueueState = "finished"
)

// Queue is the stored merge queue.
type Queue struct {
	Entries []*QueueEntry `json:"entries,omitempty"`
	// BaseCheck is nil until the team's check has run on the base commit.
	BaseCheck *BaseCheck `json:"baseCheck,omitzero"`
}

// BaseCheck is the result of the team's check before any task was completed.
type BaseCheck struct {
	Warning string `json:"warning,omitzero"` // empty if the check passed
}

// QueueItem is the part of a QueueEntry that `status` shows.
type QueueItem struct {
	TaskID     string     `json:"task"`
	Subject    string     `json:"subject"`
	Owner      string     `json:"owner"`
	State      QueueState `json:"state"`
	Reviewer   string     `json:"reviewer,omitzero"` // set when the review is requested
	EnqueuedAt time.Time  `json:"enqueued"`
}

// QueueEntry is a request to complete a task that has gates.
type QueueEntry struct {
	QueueItem
	ID    string    `json:"id"`
	Actor string    `json:"actor"`
	Patch TaskPatch `json:"patch"`
	// PreviousOwner and PreviousCheck are the stored task's fields at the time of the request.
	PreviousOwner   string `json:"previousOwner,omitzero"`
	PreviousCheck   string `json:"previousCheck,omitzero"`
	OwnerGeneration int    `json:"ownerGeneration,omitzero"`

	Change Change `json:"change,omitzero"`
	// Review is the reviewer's verdict on Change.
	Review *ApprovalResponse `json:"review,omitzero"`
	// Commit is stored before the integration branch moves, so that a crash cannot merge the change twice.
	Commit string       `json:"commit,omitzero"`
	Result *QueueResult `json:"result,omitzero"` // set in the state Finished
}

// Change is the work in a member's worktree, as commits of the project's repository.
type Change struct {
	// Snapshot is the member's HEAD, and Commit is one commit with its changes on top of Base.
	// Commit equals Base if there are none.
	Snapshot string `json:"snapshot"`
	Commit   string `json:"commit"`
	Base     string `json:"base"`
	// PreviousBase is the integration branch's commit that the member had before the completion.
	PreviousBase string `json:"previousBase"`
	// Note names the files that were not committed.
	Note string `json:"note,omitzero"`
}

// QueueResult is the response to a QueueEntry's request.
type QueueResult struct {
	Error string       `json:"error,omitzero"` // empty if the task is completed
	Code  errkind.Kind `json:"code,omitzero"`
	// NextTaskID and NextTaskNote describe the task that the actor claimed with the completion.
	NextTaskID   string `json:"nextTask,omitzero"`
	NextTaskNote string `json:"nextTaskNote,omitzero"`
}

// FindEntry returns the entry with entryID, or nil.
func (q Queue) FindEntry(entryID string) *QueueEntry {
	return q.find(func(entry *QueueEntry) bool { return entry.ID == entryID })
}

// FindUnfinished returns the unfinished entry of the task with taskID, or nil.
func (q Queue) FindUnfinished(taskID string) *QueueEntry {
	return q.find(func(entry *QueueEntry) bool {
		return entry.State != Finished && ParseID(entry.TaskID) == ParseID(taskID)
	})
}

// FindUnfinishedByOwner returns an unfinished entry of a task of owner, or nil.
func (q Queue) FindUnfinishedByOwner(owner string) *QueueEntry {
	return q.find(func(entry *QueueEntry) bool { return entry.State != Finished && entry.Owner == owner })
}

// FindPendingReview returns an entry that waits for the verdict of reviewer, or nil.
func (q Queue) FindPendingReview(reviewer string) *QueueEntry {
	return q.find(func(entry *QueueEntry) bool { return entry.AwaitsReviewBy(reviewer) })
}

// AwaitsReviewBy reports whether the entry waits for the verdict of reviewer.
func (e *QueueEntry) AwaitsReviewBy(reviewer string) bool {
	return e.State == InReview && e.Reviewer == reviewer && e.Review == nil
}

func (q Queue) find(matches func(*QueueEntry) bool) *QueueEntry {
	if index := slices.IndexFunc(q.Entries, matches); index >= 0 {
		return q.Entries[index]
	}
	return nil
}

// ListItems returns the unfinished entries, oldest first.
func (q Queue) ListItems() []QueueItem {
	var items []QueueItem
	for _, entry := range q.Entries {
		if entry.State != Finished {
			items = append(items, entry.QueueItem)
		}
	}
	return items
}

// CompleteMerged completes the task of entry, whatever has happened to it, because commit is on the integration branch.
func (l *TaskList) CompleteMerged(entry QueueEntry, commit string) error {
	task, err := l.Resolve(entry.TaskID)
	if err != nil {
		return err
	}
	task.Owner = entry.Owner
	task.Metadata.Failure = nil
	task.Metadata.Result = entry.Patch.GetResult()
	l.Complete(entry.Actor, Completion{Task: task}, commit)
	return nil
}

// RecordReviewRound counts that the reviewer has sent task back. After MaxReviewRounds a teammate's
// task is released by the next RecordGateFailure, and the lead's is reviewed by the user.
func (t *Task) RecordReviewRound(roster *Roster) {
	t.Metadata.ReviewRoundCount++
	if t.Metadata.ReviewRoundCount >= MaxReviewRounds && !roster.IsPrivileged(t.Owner) {
		t.Metadata.ReviewRoundCount = 0
		t.Metadata.GateFailureCount = MaxGateFailures
	}
}
