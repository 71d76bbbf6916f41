package store

import "path/filepath"

// CloneSocketLink returns the path of a symbolic link to the socket through which the
// supervisor of a remote member gives access to its worktree.
func (s *Store) CloneSocketLink(member string) string {
	return filepath.Join(s.RunDir(), "clone-"+member)
}
