package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/logging"
)

// On a member's host, Repo.Project is a repository with no checkout and no remote. It holds the
// commits that it was sent, and its integration branch follows that of the launching machine.

// unfinishedWorkPrefix starts the subject of a commit of CommitUnfinishedWork. The task's ID follows it.
const unfinishedWorkPrefix = "Unfinished work, saved by teams; task: "

// CloneConfig is the part of a repository's configuration that its clones need. It contains no remote and no credential.
type CloneConfig struct {
	ObjectFormat string `json:"objectFormat"`
	// ShallowCommits are the commits whose parents the repository lacks.
	ShallowCommits []string `json:"shallowCommits,omitempty"`
	UserName       string   `json:"userName,omitzero"`
	UserEmail      string   `json:"userEmail,omitzero"`
}

// ReadCloneConfig returns the argument of InitClone.
func (r Repo) ReadCloneConfig(ctx context.Context) (config CloneConfig, err error) {
	git := r.projectGit()
	output, err := git.readOutput(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return config, err
	}
	objectFormat, commonDir, _ := strings.Cut(output, "\n")
	shallowCommits, err := readOptionalFile(commonDir, "shallow")
	config = CloneConfig{ObjectFormat: objectFormat, ShallowCommits: strings.Fields(shallowCommits)}
	entries, configErr := git.readRecords(ctx, "config", "-z", "--get-regexp", `^user\.(name|email)$`)
	logging.DebugOnError(configErr, "read git identity")
	for _, entry := range entries {
		if key, value, _ := strings.Cut(entry, "\n"); key == "user.name" {
			config.UserName = value
		} else {
			config.UserEmail = value
		}
	}
	return config, err
}

// InitClone creates the repository on a member's host, unless it exists. The caller holds its lock.
func (r Repo) InitClone(ctx context.Context, config CloneConfig) error {
	gitDir := filepath.Join(r.Project, ".git")
	git := r.projectGit()
	if !mayExist(gitDir, readyFile) {
		err := os.MkdirAll(r.Project, 0o700)
		for _, args := range [][]string{
			{"init", "--quiet", "--template=", "--object-format=" + config.ObjectFormat},
			{"config", "user.name", cmp.Or(config.UserName, "teams")},
			{"config", "user.email", cmp.Or(config.UserEmail, "teams@localhost")},
		} {
			err = cmp.Or(err, git.run(ctx, args...))
		}
		if err != nil {
			return err
		}
	}
	if len(config.ShallowCommits) > 0 {
		known, err := readOptionalFile(gitDir, "shallow")
		for _, commit := range config.ShallowCommits {
			if !strings.Contains(known, commit) {
				known += commit + "\n"
			}
		}
		if err := cmp.Or(err, os.WriteFile(filepath.Join(gitDir, "shallow"), []byte(known), 0o600)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(gitDir, readyFile), nil, 0o600)
}

// SetTip sets the integration branch of a repository on a member's host.
func (r Repo) SetTip(ctx context.Context, tip string) error {
	return r.projectGit().run(ctx, "update-ref", r.integrationRef(), tip)
}

// ReadMemberBranch returns the commit of member's branch, or "".
func (r Repo) ReadMemberBranch(ctx context.Context, member string) (string, error) {
	return r.projectGit().resolveCommit(ctx, branchRefPrefix+r.memberBranch(member))
}

// WriteMemberBranch sets the branch of a member that has no worktree in this repository.
func (r Repo) WriteMemberBranch(ctx context.Context, member, commit string) error {
	return r.writeBranch(ctx, r.memberBranch(member), commit)
}

// WriteBackupBranch creates the branch that StartTask would for commit, which is from a member's host.
func (r Repo) WriteBackupBranch(ctx context.Context, member, commit string) (branch string, err error) {
	branch = fmt.Sprintf("%s%s-%.7s", r.backupBranchPrefix(), escapeName(member), commit)
	return branch, r.writeBranch(ctx, branch, commit)
}

func (r Repo) writeBranch(ctx context.Context, branch, commit string) error {
	if err := cmp.Or(checkObjectIDs(commit), r.checkNotCheckedOut(ctx, branch)); err != nil {
		return err
	}
	return r.projectGit().run(ctx, "update-ref", "--create-reflog", branchRefPrefix+branch, commit)
}

// ResolveBranch returns the commit of branch, or "".
func (r Repo) ResolveBranch(ctx context.Context, branch string) (string, error) {
	return r.projectGit().resolveCommit(ctx, branchRefPrefix+branch)
}

// CheckSnapshot returns an error unless snapshot, which is from a member's host, is based on the integration branch.
func (r Repo) CheckSnapshot(ctx context.Context, snapshot Snapshot) error {
	if err := checkObjectIDs(snapshot.Commit, snapshot.Base, snapshot.PreviousBase); err != nil {
		return err
	}
	isIntegrated, integratedErr := r.IsIntegrated(ctx, snapshot.Base)
	containsBase, ancestorErr := r.projectGit().isAncestor(ctx, snapshot.Base, snapshot.Commit)
	if !isIntegrated || !containsBase {
		return errors.Join(fmt.Errorf("the commit %s is not based on the integration branch", snapshot.Commit), integratedErr, ancestorErr)
	}
	return nil
}

// CommitUnfinishedWork returns a commit with everything in member's worktree that could be committed
// automatically. It changes no ref, index or file. The same contents give the same commit.
func (r Repo) CommitUnfinishedWork(ctx context.Context, member string) (string, error) {
	git := gitClient{dir: r.WorktreeDir(member)}
	gitDir, err := git.readOutput(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	output, err := git.readOutput(ctx, "log", "-1", "--no-show-signature", "--format=%H %T %ct")
	fields := strings.Fields(output)
	if err != nil || len(fields) != 3 {
		return "", fmt.Errorf("read HEAD of %s: %w", git.dir, err)
	}
	head, headTree, date := fields[0], fields[1], "@"+fields[2]+" +0000"
	git.gitDir = gitDir // which lists the files of the setup
	tree, err := git.writeWorkingTree(ctx, head)
	if err != nil {
		return "", err
	}
	taskID, err := readOptionalFile(gitDir, taskFile)
	if taskID == reviewMarker { // HEAD is another member's work
		return r.ensureIntegrationTip(ctx)
	}
	if err != nil || tree == headTree && taskID == "" {
		return head, err
	}
	if isIntegrated, err := r.IsIntegrated(ctx, head); err != nil || isIntegrated && tree == headTree {
		return head, err
	}
	git.env = []string{"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}
	return git.readOutput(ctx, "commit-tree", "-p", head, "-m", unfinishedWorkPrefix+cmp.Or(taskID, "none"), tree)
}

// RestoreUnfinishedWork undoes CommitUnfinishedWork in a worktree that was created from its commit.
func (r Repo) RestoreUnfinishedWork(ctx context.Context, member string) error {
	return r.withWorktree(ctx, member, func(worktree lockedWorktree) error {
		subject, err := worktree.readOutput(ctx, "log", "-1", "--no-show-signature", "--format=%s")
		taskID, isUnfinished := strings.CutPrefix(subject, unfinishedWorkPrefix)
		if err != nil || !isUnfinished {
			return err
		}
		if err := worktree.run(ctx, "reset", "--quiet", "HEAD^"); err != nil || taskID == "none" {
			return err
		}
		return os.WriteFile(filepath.Join(worktree.gitDir, taskFile), []byte(taskID), 0o600)
	})
}

// ReadBranchChange returns the change of member's branch since it left the integration branch. From and To are equal if there is none.
func (r Repo) ReadBranchChange(ctx context.Context, member string) (Change, error) {
	commit, err := r.ReadMemberBranch(ctx, member)
	if commit == "" {
		return Change{}, err
	}
	base, err := r.projectGit().readOutput(ctx, "merge-base", commit, r.integrationRef())
	return Change{From: base, To: commit}, err
}
