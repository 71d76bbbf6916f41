package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// reviewMarker is the content of taskFile while a worktree is at another member's commit.
const reviewMarker = "review"

// StartReview moves reviewer's worktree to commit, so that it can read and run that work.
// It does nothing, and returns false, if the worktree has a task or any work of its own.
func (r Repo) StartReview(ctx context.Context, reviewer, commit string) (isCheckedOut bool, err error) {
	err = r.withWorktree(ctx, reviewer, func(worktree lockedWorktree) error {
		taskID, err := worktree.endReview(ctx)
		if taskID != "" || err != nil {
			return err
		}
		hasWork, err := worktree.hasUncommittedWork(ctx, worktree.gitDir)
		if hasWork || err != nil {
			return err
		}
		isMerged, err := worktree.isAncestor(ctx, "HEAD", r.integrationRef())
		if !isMerged || err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(worktree.gitDir, taskFile), []byte(reviewMarker), 0o600); err != nil {
			return err
		}
		if err := worktree.run(ctx, "reset", "--quiet", "--keep", commit); err != nil {
			return err
		}
		isCheckedOut = true
		return worktree.updateSubmodules(ctx)
	})
	return isCheckedOut, err
}

// EndReview moves reviewer's worktree back to the integration branch, if StartReview has moved it.
func (r Repo) EndReview(ctx context.Context, reviewer string) error {
	return r.withWorktree(ctx, reviewer, func(worktree lockedWorktree) error {
		_, err := worktree.endReview(ctx)
		return err
	})
}

// endReview implements EndReview, and returns the content of taskFile afterwards. If the
// reviewer has edited the reviewed files, the marker remains, and StartTask moves them to a backup branch.
func (w lockedWorktree) endReview(ctx context.Context) (taskID string, err error) {
	taskID, err = readOptionalFile(w.gitDir, taskFile)
	if taskID != reviewMarker || err != nil {
		return taskID, err
	}
	err = w.run(ctx, "reset", "--quiet", "--keep", w.repo.integrationRef())
	if hasExitCode(err, 128) {
		return taskID, nil
	}
	if err != nil {
		return "", err
	}
	if err := os.Remove(filepath.Join(w.gitDir, taskFile)); err != nil {
		return "", err
	}
	return "", w.updateSubmodules(ctx)
}
