package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
)

// taskFile, in a worktree's git directory, holds the ID of the task to which the
// worktree's changes belong.
const taskFile = "teams-task"

// StartTask records that member starts taskID. If the worktree contains changes for an
// earlier task that the member no longer owns, they have passed no gate and must not be
// merged with this task's. StartTask moves them to backupBranch, which is otherwise "".
func (r Repo) StartTask(ctx context.Context, member, taskID string) (backupBranch string, err error) {
	err = r.withWorktree(ctx, member, func(worktree lockedWorktree) error {
		previousTaskID, err := worktree.endReview(ctx)
		if err != nil {
			return err
		}
		if previousTaskID != "" && previousTaskID != taskID {
			backupBranch, err = worktree.moveChangesToBackupBranch(ctx, previousTaskID)
			if err != nil {
				return err
			}
		}
		return os.WriteFile(filepath.Join(worktree.gitDir, taskFile), []byte(taskID), 0o600)
	})
	return backupBranch, err
}

// moveChangesToBackupBranch commits the worktree, even during a conflict, creates a branch
// at that commit, and resets the worktree to the integration branch. It returns "" if the
// integration branch already contains every change.
func (w lockedWorktree) moveChangesToBackupBranch(ctx context.Context, taskID string) (string, error) {
	tip, err := w.repo.ensureIntegrationTip(ctx)
	if err != nil {
		return "", err
	}
	if err := w.commitUnchecked(ctx, "Unfinished work of "+w.member+" on task "+taskID); err != nil {
		return "", err
	}
	head, err := w.resolveCommit(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	merged, err := w.isAncestor(ctx, head, tip)
	if merged || err != nil {
		return "", err
	}
	branch := w.repo.backupBranchPrefix() + "task-" + taskID + "-" + head[:7]
	if err := w.run(ctx, "update-ref", branchRefPrefix+branch, head); err != nil {
		return "", err
	}
	if err := w.updateSubmodules(ctx); err != nil {
		return "", err
	}
	if err := w.run(ctx, "reset", "--quiet", "--hard", tip); err != nil {
		return branch, err
	}
	return branch, errors.Join(w.clearConflictRecord(), w.updateSubmodules(ctx))
}

// commitUnchecked commits every change in the worktree, conflict markers included.
func (w lockedWorktree) commitUnchecked(ctx context.Context, message string) error {
	if err := w.repo.commitSubmodules(ctx, w.gitClient, w.repo.Project, w.member, message); err != nil {
		return err
	}
	if _, err := w.stageWork(ctx, "HEAD"); err != nil {
		return err
	}
	return w.commitIfChanged(ctx, message)
}

func (r Repo) backupBranchPrefix() string { return r.escapedPrefix() + "/aside/" }

// ListBackupBranches returns the branches that StartTask created and that are not merged.
func (r Repo) ListBackupBranches(ctx context.Context) ([]string, error) {
	output, err := r.projectGit().readOutput(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", branchRefPrefix+r.backupBranchPrefix())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(strings.Fields(output), func(branch string) bool {
		commitCount, err := r.countUnreachableCommits(ctx, branchRefPrefix+branch, r.integrationRef())
		logging.WarnOnError(err, "count unmerged commits", "branch", branch)
		return commitCount == 0 && err == nil
	}), nil
}
