package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
)

// syncedRef, in a member's submodule, is the last commit at which its HEAD equalled the
// superproject's gitlink. If the two differ, it identifies the one that has changed.
const syncedRef = "refs/teams/placed"

// gitlinkMode is the mode of a submodule in an index or a tree.
const gitlinkMode = "160000"

// submodule is a submodule of a member's worktree. It is a local clone of its source, the
// same submodule in the user's checkout. Cloning therefore needs no network, and members
// exchange commits through the source.
type submodule struct {
	gitClient
	indexEntry
	sourceDir string
}

func (s submodule) isCloned() bool  { return mayExist(s.dir, ".git") }
func (s submodule) hasSource() bool { return mayExist(s.sourceDir, ".git") }

func (s submodule) sourceGit() gitClient { return gitClient{dir: s.sourceDir} }

// listSubmodules returns the gitlinks in parent's index. sourceDir is parent's source.
func listSubmodules(ctx context.Context, parent gitClient, sourceDir string) ([]submodule, error) {
	entries, err := parent.listIndexEntries(ctx, "--stage")
	if err != nil {
		return nil, err
	}
	var submodules []submodule
	for _, entry := range entries {
		if entry.mode == gitlinkMode {
			git := gitClient{dir: filepath.Join(parent.dir, entry.path)}
			submodules = append(submodules, submodule{gitClient: git, indexEntry: entry, sourceDir: filepath.Join(sourceDir, entry.path)})
		}
	}
	return slices.CompactFunc(submodules, func(first, second submodule) bool { return first.path == second.path }), nil
}

// rejectNestedRepositories unstages a repository that was added since baseCommit and is not
// a submodule, and returns an errkind.Denied error. Git would commit a gitlink to it, and
// none of its files.
func (g gitClient) rejectNestedRepositories(ctx context.Context, baseCommit string) error {
	records, err := g.readRecords(ctx, "diff-index", "--cached", "-z", "--diff-filter=AT", "--ignore-submodules=none", baseCommit, "--")
	if err != nil {
		return err
	}
	for change := range slices.Chunk(records, 2) {
		if len(change) < 2 || !strings.Contains(change[0], " "+gitlinkMode+" ") {
			continue
		}
		path := change[1]
		if g.run(ctx, "config", "--file=.gitmodules", "--fixed-value", "--get-regexp", `\.path$`, path) == nil {
			continue
		}
		// While the gitlink is staged, git never adds the files below it.
		logging.WarnOnError(g.run(ctx, "update-index", "--force-remove", "--", path), "unstage nested repository")
		return errkind.Denied.Errorf("%s is a git repository of its own, so none of its files would be merged; "+
			"remove its .git, or add it with `git submodule add`", filepath.Join(g.dir, path))
	}
	return nil
}

// forEachSubmodule calls action for each direct submodule of parent, if parent has a .gitmodules.
func forEachSubmodule(ctx context.Context, parent gitClient, sourceDir string, action func(submodule) error) error {
	if !mayExist(parent.dir, ".gitmodules") {
		return nil
	}
	submodules, err := listSubmodules(ctx, parent, sourceDir)
	if err != nil {
		return err
	}
	for _, child := range submodules {
		if err := action(child); err != nil {
			return fmt.Errorf("submodule %q: %w", child.path, err)
		}
	}
	return nil
}

// updateSubmodules recursively checks out the commits in parent's index, except in
// submodules whose HEAD the member has changed.
func updateSubmodules(ctx context.Context, parent gitClient, sourceDir string) error {
	return forEachSubmodule(ctx, parent, sourceDir, func(child submodule) error { return child.updateRecursively(ctx) })
}

// recreateSubmodules is updateSubmodules for an incomplete worktree. It first deletes
// existing clones, which a crash has left.
func recreateSubmodules(ctx context.Context, parent gitClient, sourceDir string) error {
	return forEachSubmodule(ctx, parent, sourceDir, func(child submodule) error {
		if child.isCloned() {
			if err := os.RemoveAll(child.dir); err != nil {
				return err
			}
		}
		return child.updateRecursively(ctx)
	})
}

func (s submodule) updateRecursively(ctx context.Context) error {
	isConflicted := s.stage != "0"
	if isConflicted || !s.isCloned() && !s.hasSource() {
		return nil
	}
	if !s.isCloned() {
		if err := s.cloneSource(ctx); err != nil {
			return err
		}
	}
	if err := s.syncHead(ctx); err != nil {
		return err
	}
	return updateSubmodules(ctx, s.gitClient, s.sourceDir)
}

// syncHead sets HEAD and syncedRef to the gitlink's commit, unless the member has changed HEAD.
func (s submodule) syncHead(ctx context.Context) error {
	head, err := s.resolveCommit(ctx, "HEAD")
	if err != nil {
		return err
	}
	syncedCommit, err := s.resolveCommit(ctx, syncedRef)
	if err != nil {
		return err
	}
	if head != s.objectID {
		if head != syncedCommit {
			return nil
		}
		if err := s.checkOutGitlink(ctx); err != nil {
			return err
		}
	}
	return s.run(ctx, "update-ref", syncedRef, s.objectID)
}

func (s submodule) cloneSource(ctx context.Context) error {
	source := s.sourceGit()
	if err := source.run(ctx, "clone", "--quiet", "--origin=origin", "--", s.sourceDir, s.dir); err != nil {
		return err
	}
	originURL, err := source.readOutput(ctx, "config", "remote.origin.url")
	logging.DebugOnError(err, "read submodule origin", "path", s.sourceDir) // the source need not have one
	if err == nil {
		if err := s.run(ctx, "config", "--", "remote.origin.url", originURL); err != nil {
			return err
		}
	}
	return s.run(ctx, "update-ref", syncedRef, "HEAD")
}

func (s submodule) checkOutGitlink(ctx context.Context) error {
	localCommit, err := s.resolveCommit(ctx, s.objectID)
	if err != nil {
		return err
	}
	if localCommit == "" {
		if err := s.fetchRefspec(ctx, s.sourceDir, s.objectID); err != nil {
			return fmt.Errorf("%w; run `git submodule update --init --recursive` in the main checkout", err)
		}
	}
	return s.run(ctx, "checkout", "--quiet", "--detach", s.objectID)
}

// commitSubmodules recursively commits the changes in parent's submodules, and creates a
// branch for the new commits in each source, where the user and other members can fetch them.
func (r Repo) commitSubmodules(ctx context.Context, parent gitClient, sourceDir, member, message string) error {
	return forEachSubmodule(ctx, parent, sourceDir, func(child submodule) error {
		if !child.isCloned() {
			return nil
		}
		if err := r.commitSubmodules(ctx, child.gitClient, child.sourceDir, member, message); err != nil {
			return err
		}
		if _, err := child.stageChanges(ctx, "HEAD"); err != nil {
			return err
		}
		if err := child.withIdentity(ctx, member).commitStagedChanges(ctx, "HEAD", message); err != nil {
			return err
		}
		if !child.hasSource() {
			return nil
		}
		head, err := child.resolveCommit(ctx, "HEAD")
		if err != nil || child.isReachableInSource(ctx, head) {
			return err
		}
		return child.sourceGit().fetchRefspec(ctx, child.dir, "HEAD:"+branchRefPrefix+r.escapedPrefix()+"/"+head[:12])
	})
}

// fetchSubmodules fetches the other members' submodule commits, which git requires to
// merge two changes of one gitlink.
func (r Repo) fetchSubmodules(ctx context.Context, parent gitClient) error {
	return forEachSubmodule(ctx, parent, r.Project, func(child submodule) error {
		if !child.isCloned() || !child.hasSource() {
			return nil
		}
		pattern := r.escapedPrefix() + "/*"
		return child.fetchRefspec(ctx, child.sourceDir, branchRefPrefix+pattern+":refs/remotes/"+pattern)
	})
}

// isReachableInSource reports whether all commits, one ID per line, are reachable from the source's refs.
func (s submodule) isReachableInSource(ctx context.Context, commits string) bool {
	if !s.hasSource() {
		return false
	}
	unreachable, err := s.sourceGit().withStdin(commits+"\n").readOutput(ctx, "rev-list", "--max-count=1", "--stdin", "--not", "--all")
	logging.DebugOnError(err, "find commits in submodule source", "path", s.sourceDir) // git fails for an unknown commit
	return err == nil && unreachable == ""
}

// findUnsavedSubmodule returns the path of a repository inside parent, listed in .gitmodules
// or not, that contains changes that exist nowhere else. It returns "" if there is none.
func findUnsavedSubmodule(ctx context.Context, parent gitClient, sourceDir string) (string, error) {
	submodules, err := listSubmodules(ctx, parent, sourceDir)
	if err != nil {
		return "", err
	}
	for _, child := range submodules {
		if !child.isCloned() {
			if !isEmptyDir(child.dir) { // git status does not report these files
				return child.path, nil
			}
			continue
		}
		dirty, err := child.isDirty(ctx)
		if dirty || err != nil {
			return child.path, err
		}
		localCommits, err := child.readOutput(ctx, "rev-list", "--exclude=refs/tags/*", "--all", "--not", "--remotes")
		if err != nil || strings.TrimSpace(localCommits) != "" && !child.isReachableInSource(ctx, localCommits) {
			return child.path, err
		}
		nestedPath, err := findUnsavedSubmodule(ctx, child.gitClient, child.sourceDir)
		if nestedPath != "" || err != nil {
			return filepath.Join(child.path, nestedPath), err
		}
	}
	return "", nil
}
