package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"teams/internal/sanitize"
)

// Remove deletes member's worktree and its branch. If they contain changes that are neither on
// the integration branch nor in the user's HEAD, or ignored files that the member has created
// or changed, it deletes nothing, and unmergedWork gives their location and the reason.
func (r Repo) Remove(ctx context.Context, member string) (unmergedWork string, err error) {
	dir := r.WorktreeDir(member)
	if mayExist(dir) {
		unlock, err := lockDirectory(ctx, dir)
		if err != nil {
			return "", err
		}
		defer unlock()
	}
	err = r.withRepositoryLock(ctx, func(commonDir string) error {
		gitDir, err := findGitDir(commonDir, dir)
		if err != nil {
			return err
		}
		unmergedWork, err = r.describeUnmergedWork(ctx, member, gitDir)
		if unmergedWork != "" || err != nil {
			return err
		}
		unmergedWork, err = r.describeIgnoredWork(ctx, member, gitDir)
		if unmergedWork != "" || err != nil {
			return err
		}
		if gitDir != "" {
			if err := discardWorktree(dir, gitDir); err != nil {
				return err
			}
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		return r.deleteBranch(ctx, r.memberBranch(member))
	})
	if err != nil {
		return "", fmt.Errorf("remove the worktree of %s at %s: %w", member, dir, err)
	}
	return unmergedWork, nil
}

// describeUnmergedWork returns the location of the changes that exist only in member's
// worktree or branch, or "" if there are none. gitDir is "" for an unregistered directory.
func (r Repo) describeUnmergedWork(ctx context.Context, member, gitDir string) (string, error) {
	dir := r.WorktreeDir(member)
	reason, err := r.describeUnsavedFiles(ctx, dir, gitDir)
	if reason == "" && err == nil && gitDir != "" {
		reason, err = r.describeUnsavedGitState(ctx, member, gitDir)
	}
	if reason != "" || err != nil {
		return fmt.Sprintf("%s (%s)", dir, reason), err
	}
	branch := r.memberBranch(member)
	commitCount, err := r.countUnreachableCommits(ctx, branchRefPrefix+branch, r.integrationRef())
	if commitCount == 0 {
		return "", err
	}
	if isEmptyDir(dir) {
		return fmt.Sprintf("branch %s (%s not merged)", branch, formatCommitCount(commitCount)), nil
	}
	return fmt.Sprintf("%s (%s not merged, on branch %s)", dir, formatCommitCount(commitCount), branch), nil
}

// describeUnsavedFiles returns the reason why deleting the worktree's files would lose data, or "".
func (r Repo) describeUnsavedFiles(ctx context.Context, dir, gitDir string) (string, error) {
	switch {
	case gitDir != "" && !mayExist(gitDir, readyFile): // partially created or partially removed
		return "", nil
	case isEmptyDir(dir):
		if gitDir != "" && mayExist(gitDir, "modules") {
			return "the directory was deleted, but its submodules are in " + filepath.Join(gitDir, "modules"), nil
		}
		return "", nil
	case gitDir == "" || !mayExist(dir, ".git"):
		return "it contains files, but is not registered as a git worktree", nil
	}
	git := gitClient{dir: dir}
	submodulePath, err := findUnsavedSubmodule(ctx, git, r.Project)
	if submodulePath != "" || err != nil {
		return "work in the submodule " + sanitize.Line(submodulePath, 200), err
	}
	dirty, err := git.hasUncommittedWork(ctx, gitDir)
	if dirty || err != nil {
		return "uncommitted changes", err
	}
	return "", nil
}

// describeUnsavedGitState returns the reason why gitDir must not be deleted, or "": the
// worktree is locked, or its HEAD has commits that the member's branch does not.
func (r Repo) describeUnsavedGitState(ctx context.Context, member, gitDir string) (string, error) {
	if mayExist(gitDir, "locked") && mayExist(gitDir, readyFile) {
		return "locked with `git worktree lock`", nil
	}
	// Git resolves this ref even if the worktree's directory was deleted.
	head, err := r.projectGit().resolveCommit(ctx, "worktrees/"+filepath.Base(gitDir)+"/HEAD")
	if head == "" {
		return "", err
	}
	commitCount, err := r.countUnreachableCommits(ctx, head, r.integrationRef(), branchRefPrefix+r.memberBranch(member))
	if commitCount == 0 {
		return "", err
	}
	return fmt.Sprintf("%s not merged, at %.12s, not on the member's branch", formatCommitCount(commitCount), head), nil
}

func (r Repo) deleteBranch(ctx context.Context, branch string) error {
	git := r.projectGit()
	commit, err := git.resolveCommit(ctx, branchRefPrefix+branch)
	if commit == "" {
		return err
	}
	if err := r.checkNotCheckedOut(ctx, branch); err != nil {
		return err
	}
	return git.run(ctx, "update-ref", "-d", branchRefPrefix+branch, commit)
}
