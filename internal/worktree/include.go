package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// includeFile lists, in .gitignore syntax, the ignored files to copy into each worktree.
const includeFile = ".worktreeinclude"

func (r Repo) copyIncludedFiles(ctx context.Context, worktreeDir string) error {
	files, err := r.listAgentConfigFiles(ctx)
	if err != nil {
		return err
	}
	if mayExist(r.Project, includeFile) {
		includedFiles, err := r.projectGit().readRecords(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
		if err != nil {
			return err
		}
		files = append(files, includedFiles...)
	}
	if len(files) == 0 {
		return nil
	}
	for index, file := range files {
		files[index] = "./" + file // git would parse a leading colon as pathspec magic
	}
	// The worktree must ignore each file too. If only an uncommitted rule ignores it,
	// the copy, often a secret, would be committed with the member's changes.
	for _, git := range []gitClient{r.projectGit(), {dir: worktreeDir}} {
		files, err = git.withStdin(strings.Join(files, "\x00")).readRecords(ctx, "check-ignore", "-z", "--stdin")
		if err != nil && !hasExitCode(err, 1) {
			return err
		}
	}
	root, err := os.OpenRoot(worktreeDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := copyFile(root, file, filepath.Join(r.Project, file)); err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies sourcePath to name in root. It preserves the mode, and copies a symlink as a symlink.
func copyFile(root *os.Root, name, sourcePath string) error {
	info, err := os.Lstat(sourcePath)
	if err != nil || info.IsDir() { // git lists a nested repository as a directory
		return err
	}
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.RemoveAll(name)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(sourcePath)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	destination, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(destination, source)
	return errors.Join(err, destination.Close())
}
