package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fsnotify/fsnotify"

	"teams/internal/logging"
)

// The most that one worktree may use of the system's resources for watching files.
const (
	maxInotifyWatches    = 8192 // one for each directory
	maxKqueueDescriptors = 1024 // one for each file
)

// WatchWorktree adds to watcher the directories of member's worktree that git does not ignore.
// isComplete is false if the system's limits leave some of them unwatched.
func (r Repo) WatchWorktree(ctx context.Context, watcher *fsnotify.Watcher, member string) (isComplete bool, err error) {
	root := r.WorktreeDir(member)
	ignoredPaths, err := gitClient{dir: root}.readRecords(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return false, err
	}
	isIgnored := map[string]bool{}
	for _, path := range ignoredPaths {
		isIgnored[filepath.Join(root, path)] = true
	}
	budget := maxKqueueDescriptors
	if runtime.GOOS == "linux" {
		budget = maxInotifyWatches
	}
	isComplete = true
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			logging.DebugOnError(err, "walk worktree") // a member can delete a directory at any time
		case entry.IsDir() && (isIgnored[path] || entry.Name() == ".git"):
			return filepath.SkipDir
		case budget == 0:
			isComplete = false
			return filepath.SkipAll
		case entry.IsDir():
			budget--
			watchErr := ignoreNotExist(watcher.Add(path))
			logging.DebugOnError(watchErr, "watch directory")
			isComplete = isComplete && watchErr == nil
		case runtime.GOOS != "linux":
			budget--
		}
		return ctx.Err()
	})
	return isComplete, err
}

// ParseWatchEvent returns the directory of the worktree whose content event reports a change to, or
// "". hasNewDirectory means that WatchWorktree must be called again.
func (r Repo) ParseWatchEvent(event fsnotify.Event) (worktreeDir string, hasNewDirectory bool) {
	relativePath, isInside := strings.CutPrefix(event.Name, r.Root+"/")
	if !isInside || event.Op == fsnotify.Chmod {
		return "", false
	}
	if event.Has(fsnotify.Create) {
		info, err := os.Lstat(event.Name)
		hasNewDirectory = err == nil && info.IsDir()
	}
	name, _, _ := strings.Cut(relativePath, "/")
	return filepath.Join(r.Root, name), hasNewDirectory
}
