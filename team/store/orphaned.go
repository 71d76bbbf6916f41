package store

import (
	"os"
	"path/filepath"
)

// orphanedDir, in the state directory, has the worktrees of deleted teams whose repository no longer existed.
const orphanedDir = ".orphaned"

// MoveWorktreesOut moves the team's worktrees to a directory that Delete does not remove, and returns its path.
func (s *Store) MoveWorktreesOut(runID string) (string, error) {
	path := filepath.Join(s.stateDir, orphanedDir, s.Name+"-"+runID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.Rename(s.WorktreesDir(), path)
}
