package service

import (
	"context"
	"crypto/rand"
	"time"

	"teams/internal/errkind"
	"teams/team"
	"teams/team/store"
)

// completeThroughQueue submits the request to the merge queue, or joins the task's unfinished
// entry, and waits for the result. The entry is processed even if the caller stops waiting.
func (s *Service) completeThroughQueue(
	ctx context.Context, request completionRequest, validated team.Completion,
) (team.UpdateResult, error) {
	subscription, err := s.store.Subscribe(store.TopicQueue, store.TopicRoster, store.CompletionWaitTopic(validated.Task.ID))
	if err != nil {
		return team.UpdateResult{}, err
	}
	defer subscription.Close()
	entryID, err := s.enqueue(ctx, request, validated)
	if err != nil {
		return team.UpdateResult{}, err
	}
	entry, err := s.waitForEntry(ctx, subscription, request.roster, request.actor, entryID)
	switch {
	case err != nil:
		return team.UpdateResult{}, err
	case entry == nil:
		return team.UpdateResult{}, errkind.Failed.Errorf("task %s is no longer in the merge queue; complete it again", validated.Task.ID)
	case entry.Result.Error != "":
		return team.UpdateResult{}, entry.Result.Code.Errorf("%s", entry.Result.Error)
	}
	return readTasks(ctx, s, func(list *team.TaskList) (result team.UpdateResult, err error) {
		result.Note = entry.Change.Note
		result.Task, err = list.Resolve(entry.TaskID)
		if err != nil || entry.Result.NextTaskID == "" || entry.Actor != request.actor {
			return result, err
		}
		result.Assignment, err = list.GetActiveAssignment(request.actor)
		if result.Assignment != nil {
			result.Assignment.Note = entry.Result.NextTaskNote
		}
		return result, err
	})
}

func (s *Service) enqueue(ctx context.Context, request completionRequest, validated team.Completion) (entryID string, err error) {
	task := validated.Task
	entry := &team.QueueEntry{
		QueueItem: team.QueueItem{
			TaskID: task.ID, Subject: team.Truncate(task.Subject, 200), Owner: task.Owner, State: team.Queued, EnqueuedAt: time.Now(),
		},
		ID: rand.Text(), Actor: request.actor, Patch: request.patch,
		PreviousOwner: validated.Previous.Owner, PreviousCheck: validated.Previous.Metadata.Check,
	}
	if owner := request.roster.FindMember(task.Owner); owner != nil {
		entry.OwnerGeneration = owner.Generation
	}
	err = s.store.UpdateQueue(ctx, func(queue *team.Queue) error {
		unfinished := queue.FindUnfinished(task.ID)
		if unfinished != nil && unfinished.Owner == entry.Owner && unfinished.PreviousCheck == entry.PreviousCheck {
			entry = unfinished
			return nil
		}
		queue.Entries = append(queue.Entries, entry)
		return nil
	})
	return entry.ID, err
}

// waitForEntry returns the entry with entryID once it is finished, or nil once it is deleted.
// subscription must include TopicQueue and TopicRoster.
func (s *Service) waitForEntry(
	ctx context.Context, subscription *store.Subscription, roster *team.Roster, actor, entryID string,
) (*team.QueueEntry, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	endedErr := errkind.Failed.Errorf("team %s has ended; the completion stays in the merge queue until `teams resume --team %[1]s`", s.Name())
	if !roster.IsAgent(actor) { // an agent's call ends with the agent
		go func() {
			if s.store.Leases().WaitUntilNotLive(ctx) == nil {
				cancel(endedErr)
			}
		}()
	}
	for {
		queue, err := s.store.ReadQueueAfterChange(ctx)
		if err != nil {
			return nil, err
		}
		entry := queue.FindEntry(entryID)
		if entry == nil || entry.Result != nil {
			return entry, nil
		}
		// Two members that review each other would otherwise wait for each other.
		if review := queue.FindPendingReview(actor); review != nil && roster.IsAgent(actor) {
			return nil, errkind.Denied.Errorf("task %s is still in the merge queue, and task %s waits for your review. "+
				"Give that verdict first, then complete task %[1]s again to wait for its result", entry.TaskID, review.TaskID)
		}
		if current, err := s.store.ReadRoster(); err == nil && current.Run.Outcome != nil {
			return nil, endedErr
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// waitForInterruptedCompletion makes a restarted command member wait for the completion that its previous process requested.
func (s *Service) waitForInterruptedCompletion(ctx context.Context, roster *team.Roster, actor string) error {
	member := roster.FindMember(actor)
	if member == nil || member.Agent != team.Command {
		return nil
	}
	entry := s.store.ReadQueue().FindUnfinishedByOwner(actor)
	if entry == nil || entry.OwnerGeneration == member.Generation {
		return nil
	}
	subscription, err := s.store.Subscribe(store.TopicQueue, store.TopicRoster)
	if err != nil {
		return err
	}
	defer subscription.Close()
	_, err = s.waitForEntry(ctx, subscription, roster, actor, entry.ID)
	return err
}

// isCompletionPending reports whether the merge queue has a task of member, which has not been
// asked to stop. The queue releases such a member's tasks when it has a result.
func (s *Service) isCompletionPending(memberName string) bool {
	if s.store.ReadQueue().FindUnfinishedByOwner(memberName) == nil {
		return false
	}
	roster, err := s.store.ReadRoster()
	if err != nil {
		return true
	}
	member := roster.FindMember(memberName)
	return member != nil && !member.StopRequested
}
