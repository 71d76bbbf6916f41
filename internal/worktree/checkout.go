package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// setupCommitFile, in a Checkout's git directory, has the commit on which its setup last succeeded.
const setupCommitFile = "teams-setup-commit"

// Checkout is a directory in which gates run. It has the files of one commit, the included
// files and the output of the setup command, and nothing else. It is a repository of its own
// that borrows the project's objects, so no setting that a member changes applies to it.
type Checkout struct {
	gitClient
	repo Repo
}

// Setup is the command that installs a checkout's dependencies.
type Setup struct {
	// Line is the shell command, which may be empty.
	Line string
	Run  func(ctx context.Context, dir string) error
}

// Dir returns the checkout's top-level directory.
func (c Checkout) Dir() string { return c.dir }

// PrepareCheckout sets the checkout with slotIndex to commit. The caller must be its only user.
func (r Repo) PrepareCheckout(ctx context.Context, slotIndex int, commit string, setup Setup) (Checkout, error) {
	dir := filepath.Join(r.ChecksDir(), strconv.Itoa(slotIndex))
	checkout := Checkout{repo: r, gitClient: gitClient{
		dir: dir, gitDir: filepath.Join(dir, ".git"),
		env: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + r.getPinnedPath("config")},
	}}
	// A gate or a crash can leave the repository in any state. It is then created again.
	if !mayExist(checkout.gitDir, readyFile) || checkout.resetTo(ctx, commit) != nil {
		if err := checkout.create(ctx, commit); err != nil {
			return Checkout{}, fmt.Errorf("create the checkout for checks in %s: %w", dir, err)
		}
	}
	isRestored, err := checkout.restoreSetupOutput(ctx, commit, setup.Line)
	if isRestored || err != nil {
		return checkout, err
	}
	return checkout, checkout.runSetup(ctx, commit, setup)
}

func (c Checkout) create(ctx context.Context, commit string) error {
	if err := errors.Join(ctx.Err(), os.RemoveAll(c.dir), os.MkdirAll(c.dir, 0o700)); err != nil {
		return err
	}
	var objectsDir string
	err := c.repo.withRepositoryLock(ctx, func(commonDir string) error {
		objectsDir = filepath.Join(commonDir, "objects")
		return c.repo.pinConfiguration(ctx, commonDir)
	})
	if err != nil {
		return err
	}
	project := c.repo.projectGit()
	objectFormat, err := project.readOutput(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	if err := c.run(ctx, "init", "--quiet", "--template="+c.repo.getPinnedPath(), "--object-format="+objectFormat); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.gitDir, "objects", "info", "alternates"), []byte(objectsDir+"\n"), 0o600); err != nil {
		return err
	}
	// Gates can use tags and branches, as in `git describe` or `git diff origin/main`.
	refs, err := project.readOutput(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.gitDir, "packed-refs"), []byte(refs+"\n"), 0o600); err != nil {
		return err
	}
	if err := c.resetTo(ctx, commit); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.gitDir, readyFile), nil, 0o600)
}

// resetTo sets HEAD, the index and every tracked file to commit.
func (c Checkout) resetTo(ctx context.Context, commit string) error {
	if err := c.run(ctx, "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return err
	}
	if !mayExist(c.dir, ".gitmodules") {
		return nil
	}
	return forEachSubmodule(ctx, c.gitClient, c.repo.Project, func(child submodule) error {
		if child.isCloned() {
			if err := child.run(ctx, "reset", "--quiet", "--hard", syncedRef); err != nil {
				return err
			}
		}
		return child.updateRecursively(ctx)
	})
}

// restoreSetupOutput deletes the untracked files that earlier gates created. It returns false
// if the setup must run: its output has been modified, or commit changes its input.
func (c Checkout) restoreSetupOutput(ctx context.Context, commit, setupLine string) (isRestored bool, err error) {
	setupCommit, err := readOptionalFile(c.gitDir, setupCommitFile)
	if err != nil || setupCommit == "" || setupLine == "" {
		return false, err
	}
	changedFiles, err := c.readRecords(ctx, "diff-tree", "-r", "-z", "--name-only", setupCommit, commit)
	if err != nil || slices.ContainsFunc(changedFiles, func(file string) bool { return isSetupInput(file, setupLine) }) {
		return false, err
	}
	installedFiles, err := readManifest(c.gitDir)
	if err != nil {
		return false, err
	}
	currentFiles, err := c.scanUntrackedFiles(ctx)
	if err != nil || len(installedFiles.listChangedSince(currentFiles)) > 0 {
		return false, err
	}
	for _, file := range currentFiles.listChangedSince(installedFiles) {
		if err := os.RemoveAll(filepath.Join(c.dir, file)); err != nil {
			return false, err
		}
		for dir := path.Dir(file); dir != "." && os.Remove(filepath.Join(c.dir, dir)) == nil; { // fails unless it is empty
			dir = path.Dir(dir)
		}
	}
	return true, nil
}

// isSetupInput reports whether file is named in setupLine, or is a package manager's manifest or lock file.
func isSetupInput(file, setupLine string) bool {
	name := path.Base(file)
	patterns := []string{
		"*.lock", "*.lockb", "*-lock.*", "*.lockfile", "package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc*",
		"go.mod", "go.sum", "go.work", "requirements*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml",
		"Gemfile", "*.gemspec", "Cargo.toml", "composer.json", "pom.xml", "*.gradle", "*.gradle.kts", "mix.exs", "*.csproj", "pubspec.yaml",
		"Package.swift", "Podfile", "Makefile", "CMakeLists.txt", "justfile", "*.prisma", includeFile,
	}
	return strings.Contains(setupLine, name) || slices.ContainsFunc(patterns, func(pattern string) bool {
		isMatch, err := path.Match(pattern, name)
		return isMatch && err == nil
	})
}

func (c Checkout) runSetup(ctx context.Context, commit string, setup Setup) error {
	if err := errors.Join(os.RemoveAll(filepath.Join(c.gitDir, setupCommitFile)), c.run(ctx, "clean", "-ffdxq")); err != nil {
		return err
	}
	if err := c.repo.copyIncludedFiles(ctx, c.dir); err != nil || setup.Line == "" {
		return err
	}
	if err := setup.Run(ctx, c.dir); err != nil {
		return err
	}
	if err := c.resetTo(ctx, commit); err != nil {
		return err
	}
	installedFiles, err := c.scanUntrackedFiles(ctx)
	if err != nil {
		return err
	}
	if err := installedFiles.write(c.gitDir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.gitDir, setupCommitFile), []byte(commit), 0o600)
}

// StageSince moves HEAD to parent, so that the commit's changes are staged, as a pre-commit hook expects.
func (c Checkout) StageSince(ctx context.Context, parent string) error {
	return c.run(ctx, "reset", "--quiet", "--soft", parent)
}

// ExportIndex returns a revision of the project's repository that has the tree of the
// checkout's index. That is commit, unless a hook has staged changes.
func (c Checkout) ExportIndex(ctx context.Context, commit string) (string, error) {
	isUnchanged, err := c.runPredicate(ctx, "diff-index", "--cached", "--quiet", commit, "--")
	if isUnchanged || err != nil {
		return commit, err
	}
	if err := c.withIdentity(ctx, "teams").commitIndex(ctx, "Output of the pre-commit hook"); err != nil {
		return "", err
	}
	head, err := c.resolveCommit(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	return head, c.repo.projectGit().fetchRefspec(ctx, c.dir, head)
}

// ReplaceFile replaces the checkout's file at relativePath with that of the user's checkout.
func (c Checkout) ReplaceFile(relativePath string) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	sourcePath, err := filepath.EvalSymlinks(filepath.Join(c.repo.Project, relativePath))
	if err != nil {
		return err
	}
	return copyFile(root, relativePath, sourcePath)
}
