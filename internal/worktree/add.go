package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
)

// readyFile exists in a worktree's git directory from the end of its checkout until
// its removal starts. A worktree without it contains no member's changes.
const readyFile = "teams-ready"

// Add creates member's worktree, from the member's branch if it exists and otherwise
// from the integration branch. It does not modify a complete worktree, and repairs
// one that is partially created or whose directory was deleted.
func (r Repo) Add(ctx context.Context, member string) error {
	return r.AddWithSetup(ctx, member, func(string) error { return nil })
}

// AddWithSetup is Add, and calls setUp in a new worktree. If that fails, the worktree remains
// incomplete: Remove deletes it, and the next call repeats the checkout and setUp.
func (r Repo) AddWithSetup(ctx context.Context, member string, setUp func(worktreeDir string) error) error {
	if err := r.ensureWorktree(ctx, member, setUp); err != nil {
		return fmt.Errorf("create the worktree of %s: %w", member, err)
	}
	return nil
}

func (r Repo) ensureWorktree(ctx context.Context, member string, setUp func(string) error) error {
	dir := r.WorktreeDir(member)
	tip, err := r.ensureIntegrationTip(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	unlock, err := lockDirectory(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	var gitDir string
	err = r.withRepositoryLock(ctx, func(commonDir string) (err error) {
		if err := r.pinConfiguration(ctx, commonDir); err != nil {
			return err
		}
		gitDir, err = r.registerWorktree(ctx, commonDir, member, tip)
		return err
	})
	if err != nil || mayExist(gitDir, readyFile) {
		return err
	}
	return r.populateWorktree(ctx, dir, gitDir, setUp)
}

// populateWorktree checks out the files and writes readyFile. It is slow, so the
// caller must not hold the repository lock.
func (r Repo) populateWorktree(ctx context.Context, dir, gitDir string, setUp func(string) error) error {
	// A crash during an earlier checkout leaves index.lock.
	if err := os.RemoveAll(filepath.Join(gitDir, "index.lock")); err != nil {
		return err
	}
	git := gitClient{dir: dir}
	if err := git.run(ctx, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	if err := recreateSubmodules(ctx, git, r.Project); err != nil {
		return err
	}
	if err := r.copyIncludedFiles(ctx, dir); err != nil {
		return fmt.Errorf("copy the files listed in %s: %w", includeFile, err)
	}
	if err := setUp(dir); err != nil {
		return err
	}
	if err := git.recordInstalledFiles(ctx, gitDir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, readyFile), nil, 0o600)
}

// registerWorktree registers member's directory with git as a worktree, and returns its
// git directory. If the member has no branch, it creates one at startCommit.
func (r Repo) registerWorktree(ctx context.Context, commonDir, member, startCommit string) (string, error) {
	dir := r.WorktreeDir(member)
	gitDir, err := findGitDir(commonDir, dir)
	if err != nil {
		return "", err
	}
	if gitDir != "" {
		// The git directory is retained even if dir was deleted: it can hold the only
		// reference to commits on a detached HEAD.
		if mayExist(gitDir, "index") || mayExist(gitDir, readyFile) {
			return gitDir, repairGitLink(ctx, dir, gitDir)
		}
		// The checkout never completed.
		if err := discardWorktree(dir, gitDir); err != nil {
			return "", err
		}
	}
	if !isEmptyDir(dir) {
		return "", errkind.Denied.Errorf("%s contains files but is not a worktree of %s; move the directory and retry", dir, r.Project)
	}
	branch := r.memberBranch(member)
	if err := r.ensureBranch(ctx, branch, startCommit); err != nil {
		return "", err
	}
	if err := r.projectGit().run(ctx, "worktree", "add", "--quiet", "--no-checkout", dir, branch); err != nil {
		return "", err
	}
	return gitClient{dir: dir}.readOutput(ctx, "rev-parse", "--absolute-git-dir")
}

func (r Repo) ensureBranch(ctx context.Context, branch, startCommit string) error {
	git := r.projectGit()
	commit, err := git.resolveCommit(ctx, branchRefPrefix+branch)
	if commit != "" || err != nil {
		return err
	}
	return git.run(ctx, "update-ref", branchRefPrefix+branch, startCommit, "")
}

// repairGitLink recreates dir's .git file if it is missing.
func repairGitLink(ctx context.Context, dir, gitDir string) error {
	linkPath := filepath.Join(dir, ".git")
	if mayExist(linkPath) {
		return nil
	}
	var err error
	if isEmptyDir(dir) {
		err = os.RemoveAll(filepath.Join(gitDir, readyFile))
	} else {
		// Files deleted together with .git would otherwise be committed as deletions.
		err = restoreDeletedFiles(ctx, dir, gitDir)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(linkPath, []byte("gitdir: "+gitDir+"\n"), 0o600)
}

// restoreDeletedFiles checks out the tracked files that are missing from dir, and modifies no others.
func restoreDeletedFiles(ctx context.Context, dir, gitDir string) error {
	git := gitClient{dir: dir, gitDir: gitDir}
	deletedFiles, err := git.readOutput(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	return git.withStdin(deletedFiles).run(ctx, "checkout-index", "-z", "--stdin")
}

// findGitDir returns the git directory of the worktree registered at dir, or "" if
// there is none. dir need not exist.
func findGitDir(commonDir, dir string) (string, error) {
	expectedLinkPath := pathutil.Resolve(filepath.Join(dir, ".git"))
	entries, err := os.ReadDir(filepath.Join(commonDir, "worktrees"))
	if err != nil {
		return "", ignoreNotExist(err)
	}
	for _, entry := range entries {
		gitDir := filepath.Join(commonDir, "worktrees", entry.Name())
		content, err := readOptionalFile(gitDir, "gitdir")
		logging.DebugOnError(err, "read worktree registration", "path", gitDir) // it can belong to another tool
		linkPath := strings.TrimSuffix(content, "\n")
		if !filepath.IsAbs(linkPath) { // worktree.useRelativePaths is set
			linkPath = filepath.Join(gitDir, linkPath)
		}
		if pathutil.Resolve(linkPath) == expectedLinkPath {
			return gitDir, nil
		}
	}
	return "", nil
}

// discardWorktree deletes the contents of dir, and gitDir. dir itself remains, because it
// is locked. `git worktree prune` would also unregister the user's own missing worktrees.
func discardWorktree(dir, gitDir string) error {
	entries, err := os.ReadDir(dir)
	if ignoreNotExist(err) != nil {
		return err
	}
	paths := []string{filepath.Join(gitDir, readyFile)}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	for _, path := range append(paths, gitDir) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
