// Package pathutil resolves and compares file system paths that need not exist.
package pathutil

import (
	"os"
	"path/filepath"
	"strings"
)

// maxSymlinkDepth is the kernel's limit on a chain of symlinks.
const maxSymlinkDepth = 40

// Resolve returns absolutePath with its symlinks resolved, including a dangling
// symlink, whose target a write would create.
// It stops at a symlink loop.
func Resolve(absolutePath string) string {
	remainingLinks := maxSymlinkDepth
	return resolve(absolutePath, &remainingLinks)
}

func resolve(path string, remainingLinks *int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent, base := filepath.Split(strings.TrimRight(path, "/"))
	if parent == "" {
		return path
	}
	parent = resolve(parent, remainingLinks)
	target, err := os.Readlink(filepath.Join(parent, base))
	if err != nil || *remainingLinks == 0 {
		return filepath.Join(parent, base)
	}
	*remainingLinks--
	if !filepath.IsAbs(target) {
		target = parent + "/" + target
	}
	return resolve(target, remainingLinks)
}

// IsSame reports whether two absolute paths resolve to the same path.
func IsSame(first, second string) bool { return Resolve(first) == Resolve(second) }

// IsWithin reports whether path is directory or is below it, after resolving both.
func IsWithin(directory, path string) bool {
	relative, err := filepath.Rel(Resolve(directory), Resolve(path))
	return err == nil && filepath.IsLocal(relative)
}

// Exists reports whether path has a directory entry. It does not follow a final symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
