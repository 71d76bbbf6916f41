package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/pathutil"
)

// Worktrees share the repository's configuration, attributes and hooks, so a member can change
// them. Gates use the copy in the pinned directory, which is made before any worktree.

// ChecksDir returns the directory of the clean checkouts. It contains no member's work.
func (r Repo) ChecksDir() string { return filepath.Join(filepath.Dir(r.Root), "checks") }

func (r Repo) getPinnedPath(elements ...string) string {
	return filepath.Join(r.ChecksDir(), "pinned", filepath.Join(elements...))
}

// pinConfiguration creates the pinned directory unless it exists. The caller holds the repository lock.
func (r Repo) pinConfiguration(ctx context.Context, commonDir string) error {
	if mayExist(r.getPinnedPath("config")) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(r.getPinnedPath()), os.MkdirAll(r.getPinnedPath(), 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(r.getPinnedPath())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range []string{"info/attributes", "info/exclude", "shallow"} {
		if err := ignoreNotExist(copyFile(root, name, pathutil.Resolve(filepath.Join(commonDir, name)))); err != nil {
			return err
		}
	}
	if err := r.pinPreCommitHook(ctx, root, commonDir); err != nil {
		return err
	}
	git := r.projectGit()
	git.usesHooksPath = true
	entries, err := git.readRecords(ctx, "config", "--list", "-z")
	if err != nil {
		return err
	}
	entries = slices.Insert(entries, 0, "lfs.storage\n"+filepath.Join(commonDir, "lfs"))
	if err := root.WriteFile("config.tmp", []byte(formatConfig(entries)), 0o600); err != nil {
		return err
	}
	return root.Rename("config.tmp", "config")
}

// formatConfig returns a configuration file with entries, except those that describe one checkout or can contain a credential.
func formatConfig(entries []string) string {
	omittedPrefixes := []string{
		"core.bare", "core.worktree", "core.repositoryformatversion", "core.sparsecheckout", "core.hookspath", "core.fsmonitor",
		"extensions.", "index.", "include", "branch.", "submodule.", "credential.", "http.", "url.", "sendemail.",
	}
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var config strings.Builder
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if slices.ContainsFunc(omittedPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			continue
		}
		if !hasValue {
			value = "true"
		}
		section, name, _ := strings.CutLast(key, ".")
		if parent, subsection, found := strings.Cut(section, "."); found {
			section = parent + ` "` + escaper.Replace(subsection) + `"`
		}
		fmt.Fprintf(&config, "[%s]\n%s = \"%s\"\n", section, name, escaper.Replace(value))
	}
	return config.String()
}

// locatePreCommitHook returns the path of the executable pre-commit hook of the user's checkout, or "".
func (r Repo) locatePreCommitHook(ctx context.Context) (string, error) {
	git := r.projectGit()
	git.usesHooksPath = true
	path, err := git.readOutput(ctx, "rev-parse", "--git-path", "hooks/pre-commit")
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Project, path)
	}
	if err != nil || !isExecutable(path) {
		return "", err
	}
	return path, nil
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// pinPreCommitHook creates the symlink pre-commit. A hook in the git directory is copied with
// its sibling files. Any other is the user's file, which can depend on its location.
func (r Repo) pinPreCommitHook(ctx context.Context, root *os.Root, commonDir string) error {
	hookPath, err := r.locatePreCommitHook(ctx)
	if hookPath == "" {
		return err
	}
	hooksDir := pathutil.Resolve(filepath.Dir(hookPath))
	if !pathutil.IsWithin(pathutil.Resolve(commonDir), hooksDir) {
		return root.Symlink(hookPath, "pre-commit")
	}
	if err := copyHooksDir(root, "hooks", hooksDir); err != nil {
		return err
	}
	return root.Symlink(r.getPinnedPath("hooks", "pre-commit"), "pre-commit")
}

// copyHooksDir copies sourceDir to name in root. A symlink retains its final target.
func copyHooksDir(root *os.Root, name, sourceDir string) error {
	entries, err := os.ReadDir(sourceDir)
	err = errors.Join(err, root.MkdirAll(name, 0o700))
	for _, entry := range entries {
		source := filepath.Join(sourceDir, entry.Name())
		destination := filepath.Join(name, entry.Name())
		switch {
		case entry.IsDir():
			err = errors.Join(err, copyHooksDir(root, destination, source))
		case entry.Type()&os.ModeSymlink != 0:
			err = errors.Join(err, root.Symlink(pathutil.Resolve(source), destination))
		default:
			err = errors.Join(err, copyFile(root, destination, source))
		}
	}
	return err
}

// FindPreCommitHook returns the path of the repository's pre-commit hook as it was at the
// start of the run, or else of one that was installed since, or "".
func (r Repo) FindPreCommitHook(ctx context.Context) (string, error) {
	path, err := os.Readlink(r.getPinnedPath("pre-commit"))
	if err == nil || ignoreNotExist(err) != nil {
		return path, err
	}
	return r.locatePreCommitHook(ctx)
}
