package worktree

import (
	"cmp"
	"context"

	"teams/internal/errkind"
	"teams/internal/logging"
)

// lockedWorktree is a member's complete worktree, while its directory lock is held.
type lockedWorktree struct {
	gitClient
	repo   Repo
	member string
}

// withWorktree calls action while holding the lock of member's worktree. It fails if
// the worktree is incomplete or a rebase is in progress.
func (r Repo) withWorktree(ctx context.Context, member string, action func(lockedWorktree) error) error {
	git := gitClient{dir: r.WorktreeDir(member)}
	incompleteErr := errkind.Failed.Errorf("the worktree of %s at %s is missing or incomplete; stop and restart the member", member, git.dir)
	if !mayExist(git.dir, ".git") { // git would discover a repository in a parent directory
		return incompleteErr
	}
	unlock, err := lockDirectory(ctx, git.dir)
	if err != nil {
		return err
	}
	defer unlock()
	git.gitDir, err = git.readOutput(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if !mayExist(git.gitDir, readyFile) {
		return incompleteErr
	}
	if mayExist(git.gitDir, "rebase-merge") || mayExist(git.gitDir, "rebase-apply") {
		return errkind.Denied.Errorf("a rebase is in progress in %s; run `git rebase --continue` or `git rebase --abort`", git.dir)
	}
	unmark, err := r.markWorktreeBusy(git.gitDir, member)
	if err != nil {
		return err
	}
	defer unmark()
	return action(lockedWorktree{gitClient: git.withIdentity(ctx, member), repo: r, member: member})
}

// Sync merges the integration branch into member's worktree. Uncommitted changes remain
// uncommitted if a fast-forward is possible, and are otherwise committed first on the
// member's branch. After a *ConflictError the merge remains in progress.
func (r Repo) Sync(ctx context.Context, member string) error {
	return r.withWorktree(ctx, member, func(worktree lockedWorktree) error {
		tip, err := r.ensureIntegrationTip(ctx)
		if err != nil {
			return err
		}
		err = worktree.fastForward(ctx, tip)
		if err == nil {
			return worktree.updateSubmodules(ctx)
		}
		logging.DebugOnError(err, "fast-forward worktree", "member", member)
		if _, err := worktree.commitWorktree(ctx, tip, "Work in progress of "+member); err != nil {
			return err
		}
		return worktree.mergeIntegrationBranch(ctx)
	})
}

// commitWorktree commits the changes in the worktree and its submodules, which also concludes
// a resolved merge. tip is the integration branch's commit. It returns the files that it did not commit.
func (w lockedWorktree) commitWorktree(ctx context.Context, tip, message string) (excludedFiles []string, err error) {
	if err := w.checkConflictsResolved(ctx); err != nil {
		return nil, err
	}
	// A submodule that a merge left at its old commit would be committed as a revert.
	if err := w.updateSubmodules(ctx); err != nil {
		return nil, err
	}
	if err := w.repo.commitSubmodules(ctx, w.gitClient, w.repo.Project, w.member, message); err != nil {
		return nil, err
	}
	baseCommit, err := w.findBase(ctx, tip)
	if err != nil {
		return nil, err
	}
	excludedFiles, err = w.stageWork(ctx, baseCommit)
	if err != nil {
		return nil, err
	}
	if err := w.commitStagedChanges(ctx, baseCommit, message); err != nil {
		return nil, err
	}
	if err := w.clearConflictRecord(); err != nil {
		return nil, err
	}
	return excludedFiles, w.updateSubmodules(ctx)
}

// findBase returns the latest ancestor of tip that the worktree contains, also through a merge in progress.
func (w lockedWorktree) findBase(ctx context.Context, tip string) (string, error) {
	args := []string{"merge-base", tip, "HEAD"}
	if mayExist(w.gitDir, "MERGE_HEAD") {
		args = append(args, "MERGE_HEAD")
	}
	baseCommit, err := w.readOutput(ctx, args...)
	if hasExitCode(err, 1) {
		return "", errkind.Denied.Errorf("HEAD in %s has no common ancestor with the integration branch; switch to branch %s",
			w.dir, w.repo.memberBranch(w.member))
	}
	return baseCommit, err
}

// stageWork is stageChanges with the .gitignore files of the team's base commit too, which a completed task may have changed.
func (w lockedWorktree) stageWork(ctx context.Context, baseCommit string) (excludedFiles []string, err error) {
	history, err := w.repo.ResolveHistory(ctx)
	logging.DebugOnError(err, "resolve base commit")
	return w.stageChanges(ctx, baseCommit, cmp.Or(history.Base, baseCommit))
}

// commitStagedChanges commits the index, unless conflict markers or a nested
// repository have been added since baseCommit.
func (g gitClient) commitStagedChanges(ctx context.Context, baseCommit, message string) error {
	// Both checks always run, because the second one also unstages the nested repository.
	markerErr := g.checkNoConflictMarkers(ctx, baseCommit)
	nestedErr := g.rejectNestedRepositories(ctx, baseCommit)
	if err := cmp.Or(markerErr, nestedErr); err != nil {
		return err
	}
	return g.commitIfChanged(ctx, message)
}

// commitIfChanged commits the index if it differs from HEAD, or if a merge is in progress.
func (g gitClient) commitIfChanged(ctx context.Context, message string) error {
	unchanged, err := g.runPredicate(ctx, "diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--")
	if err != nil {
		return err
	}
	if unchanged {
		mergeHead, err := g.resolveCommit(ctx, "MERGE_HEAD")
		if mergeHead == "" {
			return err
		}
	}
	return g.commitIndex(ctx, message)
}

// mergeIntegrationBranch requires a worktree with no uncommitted changes.
func (w lockedWorktree) mergeIntegrationBranch(ctx context.Context) error {
	return w.mergeRevision(ctx, w.repo.integrationRef())
}

func (w lockedWorktree) mergeRevision(ctx context.Context, revision string) error {
	if err := w.repo.fetchSubmodules(ctx, w.gitClient); err != nil {
		return err
	}
	mergeErr := w.run(ctx, "merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "--no-autostash", "--no-verify-signatures",
		"-m", "Merge the integration branch into the branch of "+w.member, revision)
	if mergeErr != nil {
		mergeErr = cmp.Or(w.recordConflict(ctx), mergeErr)
	}
	submoduleErr := w.updateSubmodules(ctx)
	return cmp.Or(mergeErr, submoduleErr)
}

func (w lockedWorktree) updateSubmodules(ctx context.Context) error {
	return updateSubmodules(ctx, w.gitClient, w.repo.Project)
}
