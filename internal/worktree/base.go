package worktree

import (
	"context"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
)

// getPrivateRefPrefix starts the team's refs that are not branches.
func (r Repo) getPrivateRefPrefix() string { return "refs/teams/" + r.escapedPrefix() + "/" }

// getBaseRef names the commit at which the integration branch was created. Earlier releases did not write it.
func (r Repo) getBaseRef() string { return r.getPrivateRefPrefix() + "base" }

// createIntegrationBranch creates the integration branch and the base ref at HEAD, atomically.
func (r Repo) createIntegrationBranch(ctx context.Context) error {
	commands := "create " + r.integrationRef() + " HEAD\nupdate " + r.getBaseRef() + " HEAD\n"
	return r.projectGit().withStdin(commands).run(ctx, "update-ref", "--stdin")
}

// History is the range of the team's own commits.
type History struct {
	Base, Tip string
	// isLegacy means that an earlier release created the branch, so a task can have several commits.
	isLegacy bool
}

// ResolveHistory returns the integration branch's base and tip, or an errkind.NotFound error if there is no such branch.
func (r Repo) ResolveHistory(ctx context.Context) (History, error) {
	git := r.projectGit()
	tip, err := git.resolveCommit(ctx, r.integrationRef())
	if err != nil {
		return History{}, err
	}
	if tip == "" {
		return History{}, errkind.NotFound.Errorf("%s has no branch %s", r.Project, r.IntegrationBranch())
	}
	base, err := git.resolveCommit(ctx, r.getBaseRef())
	history := History{Base: base, Tip: tip, isLegacy: base == ""}
	if err == nil && history.isLegacy {
		history.Base, err = r.inferBase(ctx, tip)
	}
	if err != nil {
		return History{}, err
	}
	// If the user has rebased the branch, its own commits start where it leaves HEAD.
	containsBase, err := git.isAncestor(ctx, history.Base, tip)
	if err == nil && !containsBase {
		history.Base, err = git.readOutput(ctx, "merge-base", "HEAD", tip)
	}
	return history, err
}

// inferBase returns the commit at which the reflog shows the branch's creation, or else the merge base with HEAD.
func (r Repo) inferBase(ctx context.Context, tip string) (string, error) {
	git := r.projectGit()
	entries, err := git.readRecords(ctx, "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", r.integrationRef(), "--")
	logging.DebugOnError(err, "read reflog")
	if len(entries) > 0 {
		// Only the creation has no message.
		if commit, message, _ := strings.Cut(entries[len(entries)-1], " "); message == "" {
			return commit, nil
		}
	}
	return git.readOutput(ctx, "merge-base", "HEAD", tip)
}

// FindBranchAt returns the user's current branch if it is at commit, and otherwise "".
func (r Repo) FindBranchAt(ctx context.Context, commit string) string {
	branch, head, err := r.resolveCurrentBranch(ctx)
	logging.DebugOnError(err, "resolve current branch")
	if head != commit {
		return ""
	}
	return branch
}

// SelectBranchPrefix returns prefix, with hyphens for its slashes if its first component
// is a branch of project: git cannot store both the branches teams and teams/api.
func SelectBranchPrefix(ctx context.Context, project, prefix string) string {
	namespace, _, _ := strings.Cut(prefix, "/")
	commit, err := gitClient{dir: project}.resolveCommit(ctx, branchRefPrefix+namespace)
	logging.DebugOnError(err, "resolve branch", "branch", namespace)
	if commit == "" {
		return prefix
	}
	return strings.ReplaceAll(prefix, "/", "-")
}
