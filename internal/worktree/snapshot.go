package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/logging"
)

// Snapshot is a member's work, merged with the integration branch.
type Snapshot struct {
	// Commit is the member's HEAD, which contains Base, a commit of the integration branch.
	Commit, Base string
	// PreviousBase is the latest commit of the integration branch that the worktree had before.
	PreviousBase string
	// Note names the files that were not committed. It is empty if there are none.
	Note string
}

// Snapshot commits member's changes on its own branch, and merges the integration branch into
// them. After a *ConflictError the merge remains in progress; call Snapshot again once it is resolved.
func (r Repo) Snapshot(ctx context.Context, member, message string) (snapshot Snapshot, err error) {
	err = r.withWorktree(ctx, member, func(worktree lockedWorktree) error {
		tip, err := r.ensureIntegrationTip(ctx)
		if err != nil {
			return err
		}
		excludedFiles, err := worktree.commitWorktree(ctx, tip, cmp.Or(strings.TrimSpace(message), "Work of "+member))
		if err != nil {
			return err
		}
		snapshot.Note = describeExcludedFiles(worktree.dir, excludedFiles)
		snapshot.PreviousBase, err = worktree.readOutput(ctx, "merge-base", "HEAD", tip)
		if err != nil {
			return err
		}
		if snapshot.PreviousBase != tip {
			if err := worktree.mergeIntegrationBranch(ctx); err != nil {
				return err
			}
		}
		snapshot.Commit, err = worktree.resolveCommit(ctx, "HEAD")
		if err != nil {
			return err
		}
		snapshot.Base, err = worktree.readOutput(ctx, "merge-base", snapshot.Commit, r.integrationRef())
		return err
	})
	return snapshot, err
}

// Reset moves member's branch to mergedCommit, which has the changes of snapshotCommit on the
// integration branch. What the member has changed since snapshotCommit remains, uncommitted.
func (r Repo) Reset(ctx context.Context, member, snapshotCommit, mergedCommit string) error {
	return r.withWorktree(ctx, member, func(worktree lockedWorktree) error {
		if err := os.RemoveAll(filepath.Join(worktree.gitDir, taskFile)); err != nil {
			return err
		}
		head, err := worktree.resolveCommit(ctx, "HEAD")
		if err != nil || head == mergedCommit {
			return err
		}
		// With both parents, git takes snapshotCommit as the merge base of the later changes.
		link, err := worktree.readOutput(ctx, "commit-tree", "-p", snapshotCommit, "-p", mergedCommit, "-m", "Merged", mergedCommit+"^{tree}")
		if err != nil {
			return err
		}
		if err := worktree.fastForward(ctx, link); err != nil {
			logging.DebugOnError(err, "fast-forward worktree", "member", member)
			if err := worktree.mergeLaterChanges(ctx, link); err != nil {
				return err
			}
		}
		if err := worktree.run(ctx, "reset", "--quiet", "--soft", mergedCommit); err != nil {
			return err
		}
		return worktree.updateSubmodules(ctx)
	})
}

func (w lockedWorktree) mergeLaterChanges(ctx context.Context, link string) error {
	if _, err := w.commitWorktree(ctx, link, "Work in progress of "+w.member); err != nil {
		return err
	}
	return w.mergeRevision(ctx, link)
}

// WriteCheckoutTree returns the tree of the user's checkout with its uncommitted changes. It
// does not modify the index, and omits the files that are never committed automatically.
func (r Repo) WriteCheckoutTree(ctx context.Context) (tree string, err error) {
	return r.projectGit().writeWorkingTree(ctx, "HEAD")
}

// writeWorkingTree returns the tree that stageChanges would stage for baseCommit. It does not modify the index.
func (g gitClient) writeWorkingTree(ctx context.Context, baseCommit string) (tree string, err error) {
	indexPath, err := g.readOutput(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return "", err
	}
	err = withTemporaryDir(func(root *os.Root) error {
		if err := ignoreNotExist(copyFile(root, "index", indexPath)); err != nil {
			return err
		}
		if info, err := os.Stat(indexPath); err == nil { // git rereads the files that are as new as the index
			logging.WarnOnError(root.Chtimes("index", info.ModTime(), info.ModTime()), "set index time")
		}
		g.env = []string{"GIT_INDEX_FILE=" + filepath.Join(root.Name(), "index")}
		if _, err := g.stageChanges(ctx, baseCommit); err != nil {
			return err
		}
		tree, err = g.readOutput(ctx, "write-tree")
		return err
	})
	return tree, err
}

// MergeCheckout returns a commit of the user's checkout, with its uncommitted changes, merged
// with the integration branch. It modifies no ref and no file, and can return ErrConflict.
func (r Repo) MergeCheckout(ctx context.Context, member string) (string, error) {
	const message = "Uncommitted changes"
	tree, err := r.WriteCheckoutTree(ctx)
	if err != nil {
		return "", err
	}
	commit, err := r.CommitTree(ctx, tree, "HEAD", member, message)
	if err != nil {
		return "", err
	}
	tip, err := r.ensureIntegrationTip(ctx)
	if err != nil {
		return "", err
	}
	return r.ApplyCommit(ctx, commit, tip, member, message)
}
