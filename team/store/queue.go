package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"teams/internal/logging"
	"teams/team"
)

// TopicQueue is the topic of the merge queue.
const TopicQueue Topic = "queue"

// queueLock is never held together with the task lock.
const queueLock = "queue"

// CompletionWaitTopic marks a subscription as a wait for the completion of a task. Nothing is published on it.
func CompletionWaitTopic(taskID string) Topic { return Topic("completing@" + taskID) }

// HasCompletionWaiter reports whether a process waits for the completion of the task with taskID.
func (s *Store) HasCompletionWaiter(taskID string) (found bool) {
	matches := func(topic string) bool { return Topic(topic) == CompletionWaitTopic(taskID) }
	s.visitSubscriptions(matches, func(int, []string) { found = true })
	return found
}

func (s *Store) getQueuePath() string { return s.getPath("queue.json") }

// ReadQueue returns the merge queue. A damaged file is an empty queue: its tasks are
// still in progress and their work is in the worktrees, so they can be completed again.
func (s *Store) ReadQueue() team.Queue {
	queue, err := readJSON[team.Queue](s.getQueuePath())
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			logging.WarnOnError(err, "read merge queue")
		}
		return team.Queue{}
	}
	queue.Entries = slices.DeleteFunc(queue.Entries, func(entry *team.QueueEntry) bool { return entry == nil })
	return queue
}

// UpdateQueue calls update with the queue under its lock, and stores the result if update
// succeeds. It deletes the finished entries for which no process waits.
func (s *Store) UpdateQueue(ctx context.Context, update func(*team.Queue) error) error {
	return s.withLock(ctx, queueLock, func() error {
		queue := s.ReadQueue()
		if err := update(&queue); err != nil {
			return err
		}
		queue.Entries = slices.DeleteFunc(queue.Entries, func(entry *team.QueueEntry) bool {
			return entry.State == team.Finished && !s.HasCompletionWaiter(entry.TaskID)
		})
		s.PublishChange(TopicQueue)
		return writeJSON(durable, s.getQueuePath(), queue)
	})
}

// ReadQueueAfterChange is ReadQueue for a subscriber of TopicQueue. It waits for the write that was announced.
func (s *Store) ReadQueueAfterChange(ctx context.Context) (queue team.Queue, err error) {
	err = s.withLock(ctx, queueLock, func() error {
		queue = s.ReadQueue()
		return nil
	})
	return queue, err
}

// AcquireReviewer blocks until the caller has the only review that is sent to member.
func (l Leases) AcquireReviewer(ctx context.Context, member string) (*Lease, error) {
	return l.acquire(ctx, "reviewer@"+member, exclusive)
}

// AcquireCheckSlot blocks until fewer than slotCount checks run in the team. No other
// holder has the same slotIndex.
func (l Leases) AcquireCheckSlot(ctx context.Context, slotCount int) (slotIndex int, lease *Lease, err error) {
	// Only one process at a time waits for the slots, so a new caller cannot overtake it.
	turn, err := l.acquire(ctx, "check-turn", exclusive)
	if err != nil {
		return 0, nil, err
	}
	defer turn.Release()
	getPath := func(index int) string { return l.store.getLockPath("check@" + strconv.Itoa(index)) }
	for index := range slotCount {
		lease, err := tryLock(getPath(index), exclusive)
		if lease != nil || err != nil {
			return index, lease, err
		}
	}
	type acquisition struct {
		index int
		lease *Lease
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	acquisitions := make(chan acquisition, slotCount)
	for index := range slotCount {
		go func() {
			lease, err := waitForLock(ctx, getPath(index), exclusive)
			acquisitions <- acquisition{index, lease, err}
		}()
	}
	first := <-acquisitions
	cancel()
	for range slotCount - 1 {
		if other := <-acquisitions; other.lease != nil {
			other.lease.Release()
		}
	}
	return first.index, first.lease, first.err
}

func (r RunState) getStartTreePath(taskID string) string {
	return r.store.getPath("run", "start-tree@"+taskID+".json")
}

// ReadStartTree returns the git tree of the shared checkout when the task with taskID was first claimed, or "".
func (r RunState) ReadStartTree(taskID string) string {
	return readVolatileJSON[string](r.getStartTreePath(taskID))
}

// WriteStartTree records that tree.
func (r RunState) WriteStartTree(taskID, tree string) error {
	return writeJSON(volatile, r.getStartTreePath(taskID), tree)
}
