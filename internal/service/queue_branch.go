package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"teams/internal/logging"
	"teams/internal/mergequeue"
	"teams/internal/sanitize"
	"teams/internal/worktree"
	"teams/team"
)

// mergeWorktree takes the work in the owner's worktree through the gates and the review to the integration branch.
func (w *queueWorker) mergeWorktree(ctx context.Context, job *completionJob) (commit string, err error) {
	if job.selectReviewer() == "" {
		cancel := w.mergeQueue.Expect(job)
		defer cancel()
	}
	for {
		if job.entry.Change.Commit == "" {
			if err := w.createChange(ctx, job); err != nil {
				return "", err
			}
		}
		if err := w.testAndReview(ctx, job); err != nil {
			return "", err
		}
		commit, err := w.mergeQueue.Submit(ctx, job)
		if !errors.Is(err, worktree.ErrConflict) {
			return commit, err
		}
		// The next snapshot merges in the worktree, which leaves the conflict there for the owner.
		job.entry.Change = team.Change{PreviousBase: job.entry.Change.PreviousBase}
	}
}

// createChange stores the owner's work as one commit that the pre-commit hook has accepted.
func (w *queueWorker) createChange(ctx context.Context, job *completionJob) error {
	roster, owner := job.request.roster, job.entry.Owner
	if err := w.startUnclaimedTask(ctx, job); err != nil {
		return err
	}
	snapshot, err := w.getWorkspace(roster, owner).Snapshot(ctx, sanitize.Line(job.entry.Subject, 72))
	job.entry.Change.PreviousBase = cmp.Or(job.entry.Change.PreviousBase, snapshot.PreviousBase)
	if conflict, isConflict := errors.AsType[*worktree.ConflictError](err); isConflict {
		return &refusalError{reason: conflict.Error()}
	}
	if err != nil {
		return err
	}
	change := team.Change{Snapshot: snapshot.Commit, Base: snapshot.Base, PreviousBase: job.entry.Change.PreviousBase, Note: snapshot.Note}
	repo := w.Repo(roster)
	change.Commit, err = repo.CommitTree(ctx, change.Snapshot, change.Base, owner, job.formatCommitMessage())
	if err != nil {
		return err
	}
	job.entry.Change = change
	revision, err := w.runPreCommitHook(ctx, roster, owner, change)
	if err == nil && revision != change.Commit {
		change.Commit, err = repo.CommitTree(ctx, revision, change.Base, owner, job.formatCommitMessage())
	}
	if err != nil {
		return err
	}
	return w.updateEntries(ctx, func(entry *team.QueueEntry) {
		entry.Change = change
		entry.State = team.Queued
		entry.Review = nil
	}, job)
}

// startUnclaimedTask refuses a task that is completed without a claim, if the worktree has the work of a released task.
func (w *queueWorker) startUnclaimedTask(ctx context.Context, job *completionJob) error {
	if job.validated.Previous.Status == team.InProgress && job.entry.PreviousOwner == job.entry.Owner {
		return nil
	}
	backupBranch, err := w.getWorkspace(job.request.roster, job.entry.Owner).StartTask(ctx, job.entry.TaskID)
	if backupBranch == "" {
		return err
	}
	return &refusalError{reason: "the worktree had the changes of an earlier task that was not completed. They were moved to the branch " +
		backupBranch + "; restore those that belong to this task, and complete it again"}
}

func (j *completionJob) formatCommitMessage() string {
	task := j.validated.Task
	return worktree.FormatCommitMessage(task.ID, task.Subject, task.Metadata.Result, task.Owner)
}

// testAndReview obtains the reviewer's approval, if the task needs one, of a change that passes its gates.
func (w *queueWorker) testAndReview(ctx context.Context, job *completionJob) error {
	change := job.entry.Change
	if job.selectReviewer() != "" && job.entry.Review == nil && job.entry.State != team.InReview {
		if err := w.testCommit(ctx, change.Commit, job); err != nil {
			return err
		}
		job.testedCommit = change.Commit
	}
	return w.review(ctx, job)
}

// testCommit runs the team's check once on commit, and then the gates of each of jobs.
func (w *queueWorker) testCommit(ctx context.Context, commit string, jobs ...*completionJob) error {
	if err := w.setState(ctx, team.Checking, jobs...); err != nil {
		return err
	}
	if err := w.runTeamCheck(ctx, gateTarget{roster: jobs[0].request.roster, owner: selectCheckOwner(jobs), commit: commit}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, job := range jobs {
		group.Go(func() error { return w.runTaskGates(ctx, job.request.roster, job.validated.Task, commit) })
	}
	return group.Wait()
}

// resetWorktree moves the owner's branch to the integration branch, after its change was merged as commit.
func (w *queueWorker) resetWorktree(ctx context.Context, job *completionJob, commit string) {
	change := job.entry.Change
	if change.Snapshot == "" || job.validated.IsRepeated() {
		return
	}
	err := w.getWorkspace(job.request.roster, job.entry.Owner).Reset(ctx, change.Snapshot, cmp.Or(commit, change.Base))
	logging.WarnOnError(err, "reset worktree", "member", job.entry.Owner)
	if change.Note != "" {
		w.store.Journal().Append(team.Event{Kind: team.Warning, By: team.System, Text: "task " + job.entry.TaskID + ": " + change.Note})
	}
}

// refuse counts the refusal, and returns the error for the actor.
func (w *queueWorker) refuse(ctx context.Context, job *completionJob, refusal *refusalError) error {
	paragraphs := []string{refusal.reason}
	roster, change := job.request.roster, job.entry.Change
	if change.PreviousBase != "" {
		mergedTasks, err := w.Repo(roster).ListTasksSince(ctx, change.PreviousBase)
		logging.WarnOnError(err, "list merged tasks")
		if len(mergedTasks) > 0 {
			paragraphs = append(paragraphs, "These tasks were merged meanwhile, and are now in your worktree: "+strings.Join(mergedTasks, "; "))
		}
	}
	if change.Commit != "" {
		if err := w.getWorkspace(roster, job.entry.Owner).Sync(ctx); err != nil {
			paragraphs = append(paragraphs, err.Error())
		}
		if !refusal.isFromReviewer {
			paragraphs = append(paragraphs, "Gates run in a clean checkout of your work merged with the team's branch. "+
				"Its only ignored files are those of the team's setup command and of .worktreeinclude.")
		}
		paragraphs = append(paragraphs, change.Note)
	}
	if baseCheck := w.store.ReadQueue().BaseCheck; baseCheck != nil && baseCheck.Warning != "" && !refusal.isFromReviewer {
		paragraphs = append(paragraphs, "The team's check already failed before the first task.")
	}
	return w.recordGateFailure(ctx, job.request, strings.TrimSpace(strings.Join(paragraphs, "\n")), refusal.isFromReviewer)
}

// integrationBranch implements mergequeue.Branch.
type integrationBranch struct{ *queueWorker }

func (b integrationBranch) ReadHead(ctx context.Context) (string, error) {
	roster, err := b.store.ReadRoster()
	if err != nil {
		return "", err
	}
	return b.Repo(roster).ReadTip(ctx)
}

func (b integrationBranch) Apply(ctx context.Context, parent string, job *completionJob) (commit string, err error) {
	change := job.entry.Change
	switch {
	case change.Commit == change.Base:
		return "", nil
	case parent == change.Base:
		return change.Commit, nil
	}
	commit, err = b.Repo(job.request.roster).ApplyCommit(ctx, change.Commit, parent, job.entry.Owner, job.formatCommitMessage())
	if commit == parent {
		return "", err
	}
	return commit, err
}

func (b integrationBranch) Test(ctx context.Context, batch mergequeue.Batch[*completionJob]) error {
	var jobs []*completionJob
	for _, candidate := range batch.Candidates {
		if candidate.Change.testedCommit != batch.Tip {
			jobs = append(jobs, candidate.Change)
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	return b.testCommit(ctx, batch.Tip, jobs...)
}

func (b integrationBranch) Advance(ctx context.Context, batch mergequeue.Batch[*completionJob]) error {
	if batch.Tip == batch.Head {
		return nil
	}
	commitsByEntryID := map[string]string{}
	var jobs []*completionJob
	for _, candidate := range batch.Candidates {
		if _, err := b.validateJob(ctx, candidate.Change); err != nil {
			return err
		}
		commitsByEntryID[candidate.Change.entry.ID] = candidate.Commit
		jobs = append(jobs, candidate.Change)
	}
	if err := b.updateEntries(ctx, func(entry *team.QueueEntry) { entry.Commit = commitsByEntryID[entry.ID] }, jobs...); err != nil {
		return err
	}
	err := b.Repo(jobs[0].request.roster).Advance(ctx, batch.Head, batch.Tip)
	if errors.Is(err, worktree.ErrTipMoved) {
		return mergequeue.ErrHeadMoved
	}
	return err
}

func (b integrationBranch) ReportFlakyFailure(ctx context.Context, err error) {
	b.store.ReportWarning(ctx, fmt.Sprintf("a gate may be flaky: it refused a batch of tasks that all passed in smaller batches: %s",
		team.Truncate(err.Error(), maxWarningOutputBytes)))
}
