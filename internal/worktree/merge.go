package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/numfmt"
)

// MergeOptions are the parameters of Merge.
type MergeOptions struct {
	// Squash applies the changes as one commit, whose subject is Subject.
	Squash  bool
	Subject string
	// Branch receives the changes instead of the user's current branch. It is created at HEAD if it does not exist.
	Branch string
	// DryRun does everything except update the branch.
	DryRun bool
	// Verify, if set, must accept the resulting commit before the branch is updated.
	Verify func(commit string) error
}

// mergeTarget is the branch that a merge updates.
type mergeTarget struct {
	branch    string
	head      string // its commit, or the commit at which it will be created
	isCurrent bool   // checked out in the project
	isNew     bool
}

func formatCommitCount(commitCount int) string { return numfmt.Pluralize(commitCount, "commit") }

// Merge applies the team's own changes to the user's branch. On a conflict, or if local
// changes would be overwritten, it returns an errkind.Denied error and changes nothing.
// If there is nothing to merge, it returns an errkind.NotFound error.
func (r Repo) Merge(ctx context.Context, options MergeOptions) (summary string, err error) {
	target, err := r.resolveMergeTarget(ctx, options.Branch)
	if err != nil {
		return "", err
	}
	plan, err := r.planMerge(ctx, target.head)
	switch {
	case err != nil:
		return "", err
	case plan.isEmpty:
		return "", errkind.NotFound.Errorf("nothing to merge: %s contains every change of the integration branch", target.branch)
	case len(plan.conflicts) > 0:
		return "", errkind.Denied.Errorf("nothing was merged: the integration branch conflicts with %s in %s; "+
			"to resolve the conflict manually, run `%s`", target.branch, formatFileList(plan.conflicts), r.describeManualMerge(plan))
	}
	result, err := r.createResultCommit(ctx, plan, options)
	if err != nil {
		return "", err
	}
	if target.isCurrent {
		if err := r.checkLocalChangesPreserved(ctx, target.head, result); err != nil {
			return "", err
		}
	}
	if options.Verify != nil {
		if err := options.Verify(result); err != nil {
			return "", err
		}
	}
	summary, err = r.summarizeMerge(ctx, plan, target.branch, result)
	if options.DryRun || err != nil {
		return "Would merge " + summary, err
	}
	return "Merged " + summary, r.withRepositoryLock(ctx, func(string) error {
		if err := r.updateTarget(ctx, target, options.Branch, result); err != nil {
			return err
		}
		return r.recordDelivery(context.WithoutCancel(ctx), plan.tip, result)
	})
}

func (r Repo) describeManualMerge(plan mergePlan) string {
	if plan.sharesHistory {
		return "git merge " + r.IntegrationBranch()
	}
	return fmt.Sprintf("git diff --binary %.12s %s | git apply --3way", plan.start, r.IntegrationBranch())
}

// resolveMergeTarget returns the branch named branch, or the current branch if that is "".
func (r Repo) resolveMergeTarget(ctx context.Context, branch string) (mergeTarget, error) {
	currentBranch, head, err := r.resolveCurrentBranch(ctx)
	if branch == "" || branch == currentBranch {
		return mergeTarget{branch: currentBranch, head: head, isCurrent: true}, err
	}
	git := r.projectGit()
	if normalized, err := git.readOutput(ctx, "check-ref-format", "--branch", branch); err != nil || normalized != branch {
		return mergeTarget{}, errkind.Usage.Errorf("%.80q is not a valid branch name", branch)
	}
	if strings.HasPrefix(branch, r.escapedPrefix()+"/") {
		return mergeTarget{}, errkind.Usage.Errorf("the branches under %s/ belong to the team; choose another name", r.escapedPrefix())
	}
	target := mergeTarget{branch: branch}
	target.head, err = git.resolveCommit(ctx, branchRefPrefix+branch)
	if err != nil {
		return mergeTarget{}, err
	}
	if target.head != "" {
		return target, r.checkNotCheckedOut(ctx, branch)
	}
	target.isNew = true
	target.head, err = git.readOutput(ctx, "rev-parse", "--verify", "HEAD")
	return target, err
}

// resolveCurrentBranch returns the user's current branch and its commit, or an
// errkind.Denied error if HEAD is detached or unborn.
func (r Repo) resolveCurrentBranch(ctx context.Context) (branch, head string, err error) {
	git := r.projectGit()
	branch, err = git.readOutput(ctx, "branch", "--show-current")
	if err != nil {
		return "", "", err
	}
	if branch == "" {
		return "", "", errkind.Denied.Errorf("%s is on no branch (detached HEAD); switch to the branch to merge into", r.Project)
	}
	head, err = git.resolveCommit(ctx, "HEAD")
	if err != nil {
		return "", "", err
	}
	if head == "" {
		return "", "", errkind.Denied.Errorf("branch %s has no commit; switch to the branch to merge into", branch)
	}
	return branch, head, nil
}

// checkLocalChangesPreserved returns an errkind.Denied error if result changes a file that has uncommitted changes.
func (r Repo) checkLocalChangesPreserved(ctx context.Context, head, result string) error {
	git := r.projectGit()
	entries, err := git.readRecords(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	if len(entries) == 0 || err != nil {
		return err
	}
	modifiedFiles := make([]string, len(entries))
	for index, entry := range entries {
		modifiedFiles[index] = entry[len("XY "):]
	}
	changedFiles, err := git.listChangedFiles(ctx, head, result)
	if files := intersectFiles(changedFiles, modifiedFiles); len(files) > 0 {
		return errkind.Denied.Errorf("nothing was merged; commit, stash or move the local changes to %s, and retry", formatFileList(files))
	}
	return err
}

// updateTarget moves target to result, unless it has changed since branchOption was resolved to it.
func (r Repo) updateTarget(ctx context.Context, target mergeTarget, branchOption, result string) error {
	currentTarget, err := r.resolveMergeTarget(ctx, branchOption)
	if err != nil {
		return err
	}
	if currentTarget != target {
		return errkind.Denied.Errorf("nothing was merged: %s changed while the check ran; retry", target.branch)
	}
	git := r.projectGit()
	if !target.isCurrent {
		oldValue := target.head
		if target.isNew {
			oldValue = ""
		}
		return git.run(ctx, "update-ref", "-m", "teams merge", branchRefPrefix+target.branch, result, oldValue)
	}
	err = git.fastForward(ctx, result)
	if _, isGitError := errors.AsType[*gitError](err); isGitError {
		return errkind.Denied.Errorf("nothing was merged; commit, stash or move the local changes and retry. %w", err)
	}
	return err
}

func (r Repo) summarizeMerge(ctx context.Context, plan mergePlan, branch, result string) (string, error) {
	diff, err := r.projectGit().readOutput(ctx, "diff-tree", "-r", "--raw", "--shortstat", "--ignore-submodules=none", plan.head, result)
	summary := fmt.Sprintf("%s from %s into %s", formatCommitCount(len(plan.commits)), r.IntegrationBranch(), branch)
	if _, shortStat, found := strings.CutLast(diff, "\n"); found {
		summary += ":" + shortStat
	}
	if strings.Contains(diff, " "+gitlinkMode+" ") {
		summary += ". A submodule changed: run `git submodule update --init --recursive`, and push its new commits too"
	}
	return summary + ".", err
}

// createResultCommit returns a descendant of plan.head with plan.tree. It writes only to
// git's object database, and never makes a commit that the user has dropped reachable again.
func (r Repo) createResultCommit(ctx context.Context, plan mergePlan, options MergeOptions) (string, error) {
	git := r.projectGit().withIdentity(ctx, "teams")
	switch {
	case options.Squash:
	case plan.sharesHistory && plan.start == plan.head:
		return plan.tip, nil
	case plan.sharesHistory:
		return git.createCommit(ctx, plan.tree, "Merge branch '"+r.IntegrationBranch()+"'", plan.head, plan.tip)
	default:
		if result, err := git.replayCommits(ctx, plan); result != "" || err != nil {
			return result, err
		}
	}
	message := options.Subject + "\n"
	for _, commit := range plan.commits {
		if len(commit.parents) == 1 {
			message += "\n* " + commit.getSubject()
		}
	}
	return git.createCommit(ctx, plan.tree, message, plan.head)
}

// replayCommits cherry-picks plan.commits onto plan.head. It returns "" if they are not linear, or if one of them conflicts.
func (g gitClient) replayCommits(ctx context.Context, plan mergePlan) (string, error) {
	if slices.ContainsFunc(plan.commits, func(commit loggedCommit) bool { return len(commit.parents) != 1 }) {
		return "", nil
	}
	result := plan.head
	var tree string
	for _, commit := range plan.commits {
		applied, err := g.applyChange(ctx, Change{From: commit.parents[0], To: commit.id}, result)
		if len(applied.conflicts) > 0 || err != nil {
			return "", err
		}
		tree = applied.tree
		authorGit := g
		authorGit.config = slices.Concat(g.config, []string{"author.name=" + commit.authorName, "author.email=" + commit.authorEmail})
		result, err = authorGit.createCommit(ctx, tree, commit.message, result)
		if err != nil {
			return "", err
		}
	}
	if tree != plan.tree {
		return "", nil
	}
	return result, nil
}
