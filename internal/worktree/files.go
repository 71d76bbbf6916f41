package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// mayExist reports whether the joined path is not known to be absent. Unlike
// pathutil.Exists it is true when Lstat fails for another reason, so that an
// inaccessible worktree is never treated as deleted.
func mayExist(elements ...string) bool {
	_, err := os.Lstat(filepath.Join(elements...))
	return !errors.Is(err, fs.ErrNotExist)
}

// isEmptyDir reports whether dir has no entries or does not exist.
func isEmptyDir(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && ignoreNotExist(err) == nil
}

// readOptionalFile returns the content of the joined path, or "" if it does not exist.
func readOptionalFile(elements ...string) (string, error) {
	content, err := os.ReadFile(filepath.Join(elements...))
	return string(content), ignoreNotExist(err)
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
