package service

import (
	"context"

	"teams/internal/pathutil"
	"teams/internal/worktree"
	"teams/team"
)

// Workspace is every operation that runs where the files of a member with a worktree are.
// The commits that it receives and returns exist in the project's repository.
type Workspace interface {
	// These are the methods of worktree.Repo for the member.
	StartTask(ctx context.Context, taskID string) (backupBranch string, err error)
	Sync(ctx context.Context) error
	Snapshot(ctx context.Context, message string) (worktree.Snapshot, error)
	Reset(ctx context.Context, snapshotCommit, mergedCommit string) error
	StartReview(ctx context.Context, commit string) (isCheckedOut bool, err error)
	EndReview(ctx context.Context) error

	// RunCheck runs the shell command line in a clean checkout of commit, in the member's directory
	// and with its environment. failure describes the exit status and output, or is "" if it passed.
	RunCheck(ctx context.Context, commit, line string) (failure string, err error)
}

func (s *Service) getWorkspace(roster *team.Roster, member string) Workspace {
	if roster.IsRemote(member) {
		return &remoteWorkspace{service: s, roster: roster, member: member}
	}
	return localWorkspace{service: s, roster: roster, repo: s.Repo(roster), member: member}
}

// localWorkspace is the Workspace of a member on this machine.
type localWorkspace struct {
	service *Service
	roster  *team.Roster
	repo    worktree.Repo
	member  string
}

// isRemoved reports whether the worktree is missing, as it is for a stopped member that left no work.
func (w localWorkspace) isRemoved() bool { return !pathutil.Exists(w.repo.WorktreeDir(w.member)) }

func (w localWorkspace) StartTask(ctx context.Context, taskID string) (string, error) {
	if w.isRemoved() {
		return "", nil
	}
	return w.repo.StartTask(ctx, w.member, taskID)
}

func (w localWorkspace) Sync(ctx context.Context) error { return w.repo.Sync(ctx, w.member) }

func (w localWorkspace) Snapshot(ctx context.Context, message string) (snapshot worktree.Snapshot, err error) {
	if w.isRemoved() {
		tip, err := w.repo.ReadTip(ctx)
		return worktree.Snapshot{Commit: tip, Base: tip, PreviousBase: tip}, err
	}
	err = w.service.withWorktreeLease(ctx, w.member, func() error {
		snapshot, err = w.repo.Snapshot(ctx, w.member, message)
		return err
	})
	return snapshot, err
}

func (w localWorkspace) Reset(ctx context.Context, snapshotCommit, mergedCommit string) error {
	if w.isRemoved() {
		return nil
	}
	return w.repo.Reset(ctx, w.member, snapshotCommit, mergedCommit)
}

func (w localWorkspace) StartReview(ctx context.Context, commit string) (bool, error) {
	return w.repo.StartReview(ctx, w.member, commit)
}

func (w localWorkspace) EndReview(ctx context.Context) error { return w.repo.EndReview(ctx, w.member) }

func (w localWorkspace) RunCheck(ctx context.Context, commit, line string) (string, error) {
	return w.service.runCheck(ctx, gateTarget{roster: w.roster, owner: w.member, commit: commit}, line)
}
