package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/team"
	"teams/team/store"
)

const (
	// reviewTimeout bounds the wait for a member that is running but gives no verdict.
	reviewTimeout = time.Hour
	// reviewerGracePeriod is how long a reviewer can be idle or exited before that counts. It covers a delivery and a restart.
	reviewerGracePeriod = 3 * time.Second
)

// selectReviewer returns who must approve the job, or "".
func (j *completionJob) selectReviewer() string {
	reviewer := j.request.roster.SelectReviewer(j.validated.Task)
	if reviewer == team.User && j.request.actor == team.User {
		return "" // the request is the approval
	}
	return reviewer
}

// review blocks until the job's reviewer, if it has one, approves it. Otherwise it returns a *refusalError.
func (w *queueWorker) review(ctx context.Context, job *completionJob) error {
	reviewer := job.selectReviewer()
	if reviewer == "" {
		return nil
	}
	if job.entry.Review == nil {
		if err := w.obtainVerdict(ctx, job, reviewer); err != nil {
			return err
		}
	}
	if verdict := job.entry.Review; !verdict.Allow {
		reason := fmt.Sprintf("the reviewer %s sent it back:\n%s", reviewer, cmp.Or(verdict.Comment, noReason))
		return &refusalError{reason: reason, isFromReviewer: true}
	}
	return w.setState(ctx, team.Queued, job)
}

// obtainVerdict sets job.entry.Review.
func (w *queueWorker) obtainVerdict(ctx context.Context, job *completionJob, reviewer string) error {
	request := w.buildReviewRequest(ctx, job)
	isReviewersTask := job.request.actor == job.entry.Owner && job.request.roster.Reviewer == job.entry.Owner
	if isReviewersTask && request.Patch == "" && job.validated.Task.Metadata.Reviewer == "" {
		job.entry.Review = &team.ApprovalResponse{Allow: true} // the reviewer's own report has no change to review
		return nil
	}
	if job.request.roster.IsAgent(reviewer) {
		endReview, err := w.startAgentReview(ctx, job, reviewer, &request)
		if err != nil {
			return err
		}
		defer endReview()
	}
	subscription, err := w.store.Subscribe(store.TopicQueue, store.TopicStatus, store.TopicRoster, store.InboxTopic(reviewer))
	if err != nil {
		return err
	}
	defer subscription.Close()
	err = w.updateEntries(ctx, func(entry *team.QueueEntry) {
		entry.State = team.InReview
		entry.Reviewer = reviewer
	}, job)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if reviewer == team.User {
		go func(entry team.QueueEntry) {
			if err := w.requestUserReview(ctx, job.request.roster.Run, entry, request); err != nil {
				cancel(err)
			}
		}(job.entry)
	} else {
		timer := time.AfterFunc(reviewTimeout, func() { cancel(w.reportMissingVerdict(ctx, job, reviewer, "gave no verdict within an hour")) })
		defer timer.Stop()
		w.notify(ctx, reviewer, request.FormatForMember(job.request.roster.IsAgent(reviewer)))
	}
	job.entry.Review, err = w.waitForVerdict(ctx, subscription, job, reviewer)
	return err
}

// startAgentReview waits until reviewer has no other review, and checks the change out in its worktree if that is free.
func (w *queueWorker) startAgentReview(
	ctx context.Context, job *completionJob, reviewer string, request *prompt.ReviewRequest,
) (endReview func(), err error) {
	if err := w.setState(ctx, team.InReview, job); err != nil {
		return nil, err
	}
	lease, err := w.store.Leases().AcquireReviewer(ctx, reviewer)
	if err != nil {
		return nil, err
	}
	roster := job.request.roster
	if !roster.HasWorktree(reviewer) || request.Change.Commit == "" {
		return lease.Release, nil
	}
	isCheckedOut, err := w.getWorkspace(roster, reviewer).StartReview(ctx, request.Change.Commit)
	logging.WarnOnError(err, "check out change for review", "member", reviewer)
	if isCheckedOut {
		request.Dir = "your own worktree, where it is checked out until your verdict"
	}
	return func() {
		logging.DebugOnError(w.getWorkspace(roster, reviewer).EndReview(context.WithoutCancel(ctx)), "end review", "member", reviewer)
		lease.Release()
	}, nil
}

func (w *queueWorker) buildReviewRequest(ctx context.Context, job *completionJob) prompt.ReviewRequest {
	roster, change := job.request.roster, job.entry.Change
	request := prompt.ReviewRequest{Task: job.validated.Task, Change: change, Dir: w.buildMemberCommand(roster, job.entry.Owner).Dir}
	if roster.IsRemote(job.entry.Owner) || roster.IsRemote(job.selectReviewer()) && change.Commit != "" {
		request.Dir = "a temporary checkout of the commit " + change.Commit
	}
	repo := w.Repo(roster)
	oldTree, newTree := change.Base, change.Commit
	var err error
	if change.Commit == "" {
		oldTree = cmp.Or(w.store.RunState().ReadStartTree(job.entry.TaskID), "HEAD")
		newTree, err = repo.WriteCheckoutTree(ctx)
	}
	if err == nil {
		request.Patch, err = repo.FormatPatch(ctx, oldTree, newTree)
	}
	if err != nil {
		request.Patch = "The diff is unavailable, so read the files: " + err.Error()
	}
	return request
}

// recordStartTree stores the state of the shared checkout at the start of task, for its reviewer's diff.
func (s *Service) recordStartTree(ctx context.Context, roster *team.Roster, task *team.Task) {
	if roster.SelectReviewer(task) == "" || s.store.RunState().ReadStartTree(task.ID) != "" {
		return
	}
	tree, err := s.Repo(roster).WriteCheckoutTree(ctx)
	if err == nil {
		err = s.store.RunState().WriteStartTree(task.ID, tree)
	}
	logging.DebugOnError(err, "record start tree", "task", task.ID) // the project need not be a repository
}

// requestUserReview opens an approval request, and stores the answer as the verdict on entry.
func (w *queueWorker) requestUserReview(ctx context.Context, run team.Run, entry team.QueueEntry, request prompt.ReviewRequest) error {
	requestCtx := ctx
	if run.Mode == backends.Headless && run.Foreground || run.ApprovalTimeoutMillis > 0 {
		var cancel context.CancelFunc
		requestCtx, cancel = context.WithTimeout(ctx, time.Duration(run.ApprovalTimeoutMillis)*time.Millisecond)
		defer cancel()
	}
	approval := team.ApprovalRequest{Kind: team.ReviewApproval, Text: request.FormatForUser()}
	response, err := w.RequestApproval(requestCtx, identity.Member(entry.Owner), approval)
	if errors.Is(err, context.DeadlineExceeded) {
		reason := "it needs the user's review, and no user answered (see --approval-timeout)"
		w.store.ReportWarning(ctx, fmt.Sprintf("task %s is not completed: %s", entry.TaskID, reason))
		return &refusalError{reason: reason + ". Do not retry; its work is kept"}
	}
	if err != nil {
		return err
	}
	_, err = w.recordVerdict(ctx, team.User, entry.TaskID, response)
	return err
}

// closeReviewRequests closes the approval requests of a previous worker.
func (w *queueWorker) closeReviewRequests(ctx context.Context) {
	for _, request := range w.store.Approvals().List() {
		if request.Kind == team.ReviewApproval {
			_, err := w.closeApproval(ctx, request.ID)
			logging.WarnOnError(err, "cancel approval request", "id", request.ID)
		}
	}
}

// waitForVerdict reminds a reviewer that is idle once, and returns a *refusalError if it remains idle or has exited.
func (w *queueWorker) waitForVerdict(
	ctx context.Context, subscription *store.Subscription, job *completionJob, reviewer string,
) (*team.ApprovalResponse, error) {
	var graceTimer <-chan time.Time
	isReminded, isGraceOver := false, false
	for ctx.Err() == nil {
		queue, err := w.store.ReadQueueAfterChange(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		entry := queue.FindEntry(job.entry.ID)
		if entry == nil {
			return nil, errkind.Failed.Errorf("task %s is no longer in the merge queue; complete it again", job.entry.TaskID)
		}
		if entry.Review != nil {
			return entry.Review, nil
		}
		switch state := w.getInactiveState(ctx, reviewer); {
		case state == "":
			graceTimer = nil
		case !isGraceOver && graceTimer == nil:
			graceTimer = time.After(reviewerGracePeriod)
		case !isGraceOver:
		case state == team.Idle && !isReminded:
			isReminded = true
			graceTimer = nil
			w.notify(ctx, reviewer, prompt.FormatReviewReminder(entry.TaskID))
		default:
			return nil, w.reportMissingVerdict(ctx, job, reviewer, fmt.Sprintf("gave no verdict, and its state is %s", state))
		}
		isGraceOver = false
		select {
		case <-subscription.C:
		case <-graceTimer:
			isGraceOver = true
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// getInactiveState returns the state of a reviewer that is not about to give a verdict, or "".
func (w *queueWorker) getInactiveState(ctx context.Context, reviewer string) team.State {
	roster, err := w.store.ReadRoster()
	if err != nil || roster.FindMember(reviewer) == nil {
		return ""
	}
	status := w.store.Statuses().Observe(*roster.FindMember(reviewer))
	switch {
	case status.StartPending:
		return ""
	case !status.SupervisorRunning || status.State == team.Failed:
		return status.State
	case !status.State.IsIdle() || status.Paused || !roster.IsAgent(reviewer):
		return ""
	}
	if counts, err := w.store.Inbox(reviewer).Count(ctx); err != nil || counts.Waking > 0 {
		return ""
	}
	return team.Idle
}

func (w *queueWorker) reportMissingVerdict(ctx context.Context, job *completionJob, reviewer, cause string) error {
	taskID := job.request.taskID
	reason := fmt.Sprintf("its reviewer %s %s. The work is kept, and is not merged without a review", reviewer, cause)
	w.store.ReportWarning(ctx, fmt.Sprintf(
		"task %s is not completed: %s; restart the reviewer, or run `teams task update %[1]s --reviewer NAME`", taskID, reason))
	return &refusalError{reason: reason + "; tell the lead"}
}

// recordVerdict stores the verdict of reviewer on the task with taskID. It reports whether that task waited for it.
func (s *Service) recordVerdict(ctx context.Context, reviewer, taskID string, verdict team.ApprovalResponse) (isRecorded bool, err error) {
	if entry := s.store.ReadQueue().FindUnfinished(taskID); entry == nil || !entry.AwaitsReviewBy(reviewer) {
		return false, nil
	}
	if err := team.CheckText("the result", verdict.Comment); err != nil {
		return false, err
	}
	err = s.store.UpdateQueue(ctx, func(queue *team.Queue) error {
		if entry := queue.FindUnfinished(taskID); entry != nil && entry.AwaitsReviewBy(reviewer) {
			entry.Review = &verdict
			isRecorded = true
		}
		return nil
	})
	if isRecorded && err == nil {
		s.store.Journal().Append(team.Event{
			Kind: team.TaskReviewed, By: reviewer, Member: reviewer,
			Text: strings.TrimSpace(fmt.Sprintf("task %d is %s. %s", team.ParseID(taskID), describeVerdict(verdict), verdict.Comment)),
		})
	}
	return isRecorded, err
}

func describeVerdict(verdict team.ApprovalResponse) string {
	if verdict.Allow {
		return "approved"
	}
	return "sent back"
}

// submitReview treats a reviewer's update of the task under its review as the verdict: the
// status completed approves, and pending or failed sends the task back. Otherwise result.Task is nil.
func (s *Service) submitReview(
	ctx context.Context, roster *team.Roster, actor, taskID string, status team.TaskStatus, comment string,
) (result team.UpdateResult, err error) {
	// The user releases or fails a task as always, and sends it back with `teams deny`.
	isSentBack := (status == team.Pending || status == team.TaskFailed) && actor != team.User
	if status != team.Completed && !isSentBack {
		return result, nil
	}
	verdict := team.ApprovalResponse{Allow: !isSentBack, Comment: comment}
	isRecorded, err := s.recordVerdict(ctx, actor, taskID, verdict)
	if !isRecorded || err != nil {
		return result, err
	}
	if roster.IsAgent(actor) {
		s.store.RunState().RecordTurnReport(actor, comment)
	}
	result.Note = fmt.Sprintf("Your review is recorded: the task is %s. It needs nothing more from you.", describeVerdict(verdict))
	result.Task, err = readTasks(ctx, s, func(list *team.TaskList) (*team.Task, error) { return list.Resolve(taskID) })
	return result, err
}
