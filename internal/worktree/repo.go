// Package worktree creates a git worktree for each member, and merges the members'
// commits into the team's integration branch. Only Merge modifies the user's checkout,
// and no function deletes uncommitted or unmerged changes. Any number of processes
// can use one Repo concurrently.
package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"teams/internal/errkind"
)

// branchRefPrefix starts a branch's full ref name, which no tag can shadow.
const branchRefPrefix = "refs/heads/"

// Repo locates one team's worktrees and branches in a repository. Its paths are absolute.
type Repo struct {
	Project      string // the top-level directory of the user's checkout
	Root         string // the parent directory of the team's worktrees
	BranchPrefix string // the prefix of the team's branches, such as teams/api-k3f9
	// DiscardIgnoredFiles lets Remove delete the ignored files that a member has created or changed.
	DiscardIgnoredFiles bool
}

// CheckProject returns an errkind.Usage error unless project is a git repository
// with a commit, and a warning if it has uncommitted changes. It writes nothing.
func CheckProject(ctx context.Context, project string) (warnings []string, err error) {
	git := gitClient{dir: project}
	err = git.run(ctx, "rev-parse", "--show-toplevel")
	if hasExitCode(err, 128) {
		return nil, errkind.Usage.Errorf("worktrees require a git repository, and %s is not a usable one (%w); "+
			"run `git init` and commit, or disable worktrees", project, err)
	}
	if err != nil {
		return nil, err
	}
	head, err := git.resolveCommit(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if head == "" {
		return nil, errkind.Usage.Errorf("worktrees require a base commit, and %s has no commit; create one, or disable worktrees", project)
	}
	dirty, err := git.isDirty(ctx)
	if dirty {
		warnings = append(warnings, "the checkout has uncommitted changes; worktrees start from HEAD and will not contain them")
	}
	return warnings, err
}

// WorktreeDir returns the directory of member's worktree.
func (r Repo) WorktreeDir(member string) string { return filepath.Join(r.Root, escapeName(member)) }

// IntegrationBranch returns the name of the branch into which completed tasks are merged.
func (r Repo) IntegrationBranch() string { return r.escapedPrefix() + "/integration" }

func (r Repo) integrationRef() string { return branchRefPrefix + r.IntegrationBranch() }

func (r Repo) memberBranch(member string) string {
	return r.escapedPrefix() + "/member/" + escapeName(member)
}

func (r Repo) escapedPrefix() string {
	components := strings.Split(r.BranchPrefix, "/")
	for index, component := range components {
		components[index] = escapeName(component)
	}
	return strings.Join(components, "/")
}

// escapeName percent-encodes name as one component of a ref name or a path.
// Distinct names have distinct encodings.
func escapeName(name string) string {
	if name == "" {
		return "%"
	}
	var escaped strings.Builder
	for offset, char := range name {
		suffix := name[offset:]
		isValidDot := char == '.' && offset > 0 && suffix != "." && suffix != ".lock" && !strings.HasPrefix(suffix, "..")
		if isValidDot || char == '-' || char == '_' || char > unicode.MaxASCII || unicode.IsLetter(char) || unicode.IsDigit(char) {
			escaped.WriteRune(char)
		} else {
			fmt.Fprintf(&escaped, "%%%02x", char)
		}
	}
	return escaped.String()
}

func (r Repo) projectGit() gitClient { return gitClient{dir: r.Project} }

// ensureIntegrationTip returns the integration branch's commit. It creates the
// branch at HEAD if it does not exist.
func (r Repo) ensureIntegrationTip(ctx context.Context) (string, error) {
	git := r.projectGit()
	tip, err := git.resolveCommit(ctx, r.integrationRef())
	if tip != "" || err != nil {
		return tip, err
	}
	createErr := r.createIntegrationBranch(ctx)
	// createErr is irrelevant if a concurrent process created the branch first.
	tip, err = git.resolveCommit(ctx, r.integrationRef())
	if tip != "" || err != nil {
		return tip, err
	}
	return "", fmt.Errorf("create branch %s: %w", r.IntegrationBranch(), createErr)
}

// checkNotCheckedOut returns an errkind.Denied error if branch is checked out in any
// worktree. Updating it would make that worktree appear to have reverted the update.
func (r Repo) checkNotCheckedOut(ctx context.Context, branch string) error {
	checkoutDir, err := r.projectGit().readOutput(ctx, "for-each-ref", "--format=%(worktreepath)", branchRefPrefix+branch)
	if err != nil || checkoutDir == "" {
		return err
	}
	return errkind.Denied.Errorf("cannot update branch %s: it is checked out in %s; the user must switch to another branch there",
		branch, checkoutDir)
}
