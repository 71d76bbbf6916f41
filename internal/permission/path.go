package permission

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/pathutil"
)

// isSensitivePath reports whether an edit of path needs approval even in acceptEdits
// mode. That applies to a file outside workDirectory, and to one that can run commands
// or extend permissions: hidden files, and the settings of OpenCode and teams.
func isSensitivePath(workDirectory, path string) bool {
	if !isResolvable(path) {
		return true
	}
	relativePath, err := filepath.Rel(pathutil.Resolve(workDirectory), pathutil.Resolve(path))
	if err != nil || strings.Contains("/"+relativePath, "/.") { // also matches ".."
		return true
	}
	return slices.Contains([]string{"opencode.json", "opencode.jsonc", "teams.yaml"}, strings.ToLower(filepath.Base(relativePath)))
}

// isResolvable reports whether path is absolute and its longest existing prefix can be
// resolved. It is false for a path through a dangling symlink or a symlink loop.
func isResolvable(path string) bool {
	for filepath.IsAbs(path) {
		_, err := os.Stat(path)
		if err == nil {
			return true
		}
		path = strings.TrimRight(path, "/")
		if !errors.Is(err, fs.ErrNotExist) || pathutil.Exists(path) {
			return false
		}
		path, _ = filepath.Split(path) // filepath.Dir would remove a ".." that follows a symlink
	}
	return false
}
