package service

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/mergequeue"
	"teams/internal/worktree"
	"teams/team"
	"teams/team/store"
)

// queueWorker processes the stored merge queue. Each step can be repeated, so another
// worker can continue after a crash at any point.
type queueWorker struct {
	*Service
	mergeQueue  *mergequeue.Queue[*completionJob]
	sharedCheck *mergequeue.SharedCheck
}

// completionJob is a queue entry while it is processed.
type completionJob struct {
	entry     team.QueueEntry
	request   completionRequest
	validated team.Completion
	// testedCommit has passed the job's gates.
	testedCommit string
}

// RunMergeQueue runs the gates of the queued completions until ctx is cancelled. Only the
// controller calls it, so no gate depends on the environment or the lifetime of a member's process.
func (s *Service) RunMergeQueue(ctx context.Context, caller identity.Caller) error {
	if err := requireSystem(caller, "run the merge queue"); err != nil {
		return err
	}
	subscription, err := s.store.Subscribe(store.TopicQueue)
	if err != nil {
		return err
	}
	defer subscription.Close()
	worker := &queueWorker{Service: s}
	worker.mergeQueue = mergequeue.New(integrationBranch{worker})
	worker.sharedCheck = mergequeue.NewSharedCheck(worker.checkSharedDirectory)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() { logging.WarnOnError(worker.checkBase(ctx), "check base commit") })
	worker.closeReviewRequests(ctx)
	startedIDs := map[string]bool{}
	for ctx.Err() == nil {
		queue, err := s.store.ReadQueueAfterChange(ctx)
		logging.DebugOnError(err, "read merge queue")
		for _, entry := range queue.Entries {
			if entry.State != team.Finished && !startedIDs[entry.ID] {
				startedIDs[entry.ID] = true
				jobs.Go(func() { worker.processEntry(ctx, *entry) })
			}
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
		}
	}
	return nil
}

func (w *queueWorker) processEntry(ctx context.Context, entry team.QueueEntry) {
	roster, err := w.store.ReadRoster()
	if err != nil {
		w.storeResult(ctx, entry, team.UpdateResult{}, err)
		return
	}
	job := &completionJob{entry: entry}
	job.request = completionRequest{roster: roster, actor: entry.Actor, taskID: entry.TaskID, patch: entry.Patch}
	job.validated.Previous = team.Task{Owner: entry.PreviousOwner, Metadata: team.Metadata{Check: entry.PreviousCheck}}
	commit, err := w.runJob(ctx, job)
	if err != nil && ctx.Err() != nil {
		return // the next worker repeats it
	}
	ctx = context.WithoutCancel(ctx)
	var result team.UpdateResult
	if refusal, isRefusal := errors.AsType[*refusalError](err); isRefusal {
		err = w.refuse(ctx, job, refusal)
	} else if err == nil {
		result, err = w.complete(ctx, job, commit)
	}
	logging.WarnOnError(w.releaseTasksOfExitedOwner(ctx, job.entry), "release tasks", "member", entry.Owner)
	w.storeResult(ctx, job.entry, result, err)
}

// runJob runs the gates and merges the work. commit is "" if there is no change to merge.
func (w *queueWorker) runJob(ctx context.Context, job *completionJob) (commit string, err error) {
	roster := job.request.roster
	subscription, err := w.store.Subscribe(store.TopicTasks)
	if err != nil {
		return "", err
	}
	defer subscription.Close()
	validated, err := w.validateJob(ctx, job)
	if err == nil {
		job.validated = validated
	}
	if job.entry.Commit != "" { // the previous worker was about to move the branch
		isMerged, err := w.Repo(roster).IsIntegrated(ctx, job.entry.Commit)
		if isMerged || err != nil {
			return job.entry.Commit, err
		}
	}
	if err != nil || job.validated.IsRepeated() {
		return "", err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go w.cancelWhenInvalid(ctx, subscription, job, cancel)
	if roster.HasWorktree(job.entry.Owner) {
		commit, err = w.mergeWorktree(ctx, job)
	} else {
		err = w.runGatesInPlace(ctx, job)
	}
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return commit, err
}

// validateJob returns an error if the task has been released, reassigned or given another check since the request.
func (w *queueWorker) validateJob(ctx context.Context, job *completionJob) (team.Completion, error) {
	completion, err := readTasks(ctx, w.Service, job.request.prepare)
	if err != nil || completion.IsRepeated() {
		return completion, err
	}
	return completion, completion.CheckUnchanged(job.validated)
}

// cancelWhenInvalid stops the gates of a task that can no longer be completed, such as a check that hangs.
func (w *queueWorker) cancelWhenInvalid(
	ctx context.Context, subscription *store.Subscription, job *completionJob, cancel context.CancelCauseFunc,
) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-subscription.C:
		}
		// Update waits for the announced write, which is made under the task lock.
		logging.DebugOnError(w.store.Tasks().Update(ctx, func(*team.TaskList) error { return nil }), "wait for task lock")
		completion, validationErr := w.validateJob(ctx, job)
		if validationErr == nil && completion.Task.Metadata.Reviewer != job.validated.Task.Metadata.Reviewer {
			validationErr = errkind.Denied.Errorf("the reviewer of task %s changed; complete the task again", job.request.taskID)
		}
		if validationErr != nil {
			cancel(validationErr)
		}
	}
}

// runGatesInPlace runs the gates of an owner that has no worktree.
func (w *queueWorker) runGatesInPlace(ctx context.Context, job *completionJob) error {
	roster := job.request.roster
	if job.entry.State != team.InReview {
		if err := w.setState(ctx, team.Checking, job); err != nil {
			return err
		}
		if roster.Check != "" {
			if err := w.sharedCheck.Run(ctx, job.entry.Owner); err != nil {
				return err
			}
		}
		if err := w.runTaskGates(ctx, roster, job.validated.Task, ""); err != nil {
			return err
		}
	}
	return w.review(ctx, job)
}

// checkSharedDirectory runs the team's check on the user's checkout.
func (w *queueWorker) checkSharedDirectory(ctx context.Context, owner string) error {
	roster, err := w.store.ReadRoster()
	if err != nil {
		return err
	}
	target := gateTarget{roster: roster, owner: owner}
	if roster.HasWorktrees() { // the checkout alone lacks the completed tasks
		target.commit, err = w.Repo(roster).MergeCheckout(ctx, owner)
		if err != nil && !errors.Is(err, worktree.ErrConflict) {
			return err
		}
	}
	return w.runTeamCheck(ctx, target)
}

// updateEntries applies update to the stored entries of jobs.
func (w *queueWorker) updateEntries(ctx context.Context, update func(*team.QueueEntry), jobs ...*completionJob) error {
	return w.store.UpdateQueue(ctx, func(queue *team.Queue) error {
		for _, job := range jobs {
			update(&job.entry)
			if entry := queue.FindEntry(job.entry.ID); entry != nil {
				update(entry)
			}
		}
		return nil
	})
}

func (w *queueWorker) setState(ctx context.Context, state team.QueueState, jobs ...*completionJob) error {
	return w.updateEntries(ctx, func(entry *team.QueueEntry) { entry.State = state }, jobs...)
}

// complete stores the completion of a job that has passed its gates.
func (w *queueWorker) complete(ctx context.Context, job *completionJob, commit string) (team.UpdateResult, error) {
	w.resetWorktree(ctx, job, commit)
	result, err := w.commitCompletion(ctx, job.request, job.validated, commit)
	if err == nil || commit == "" {
		return result, err
	}
	// The task changed after its last validation, but its work is on the integration branch.
	logging.DebugOnError(err, "complete merged task", "task", job.entry.TaskID)
	err = w.store.Tasks().Update(ctx, func(list *team.TaskList) error { return list.CompleteMerged(job.entry, commit) })
	return team.UpdateResult{}, err
}

// releaseTasksOfExitedOwner does what ReleaseMemberTasks deferred while entry was in the queue.
func (w *queueWorker) releaseTasksOfExitedOwner(ctx context.Context, entry team.QueueEntry) error {
	roster, err := w.store.ReadRoster()
	if err != nil {
		return err
	}
	owner := roster.FindMember(entry.Owner)
	if owner == nil {
		return nil
	}
	status := w.store.Statuses().Observe(*owner)
	hasExited := !status.SupervisorRunning && !status.StartPending && roster.Run.Outcome == nil
	if isRestarted := owner.Agent == team.Command && owner.Generation != entry.OwnerGeneration; !hasExited && !isRestarted {
		return nil
	}
	return w.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		_, err := list.ReleaseAll(entry.Owner)
		return err
	})
}

// storeResult finishes entry. If the actor no longer waits for a failure, it gets a message.
func (w *queueWorker) storeResult(ctx context.Context, entry team.QueueEntry, update team.UpdateResult, resultErr error) {
	result := &team.QueueResult{}
	if update.Assignment != nil {
		result.NextTaskID = update.Assignment.Task.ID
		result.NextTaskNote = update.Assignment.Note
	}
	if resultErr != nil {
		result.Error = resultErr.Error()
		result.Code = errkind.KindOf(resultErr)
		if !w.store.HasCompletionWaiter(entry.TaskID) {
			w.notify(ctx, entry.Actor, fmt.Sprintf("The merge queue did not complete task #%s: %v", entry.TaskID, resultErr))
		}
	}
	finish := func(stored *team.QueueEntry) {
		stored.State = team.Finished
		stored.Result = result
	}
	logging.WarnOnError(w.updateEntries(ctx, finish, &completionJob{entry: entry}), "store queue result", "task", entry.TaskID)
}
