package worktree

import (
	"errors"
	"os"
	"path/filepath"

	"teams/internal/logging"
)

// busyFile exists in a git directory while this package runs git there. If the next holder
// of the lock finds it, the previous one was killed, and git's lock files are stale.
const busyFile = "teams-busy"

// markBusy creates the marker file, and first removes lockPaths if it exists already.
func markBusy(markerPath string, lockPaths ...string) (unmark func(), err error) {
	if mayExist(markerPath) {
		for _, path := range lockPaths {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	unmark = func() { logging.WarnOnError(os.RemoveAll(markerPath), "remove busy marker") }
	return unmark, errors.Join(err, os.WriteFile(markerPath, nil, 0o600))
}

// markWorktreeBusy is markBusy for the worktree of member, whose git directory is gitDir.
func (r Repo) markWorktreeBusy(gitDir, member string) (unmark func(), err error) {
	commonDir := filepath.Dir(filepath.Dir(gitDir))
	lockPaths := []string{getBranchLockPath(commonDir, r.memberBranch(member))}
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		lockPaths = append(lockPaths, filepath.Join(gitDir, name))
	}
	return markBusy(filepath.Join(gitDir, busyFile), lockPaths...)
}

// markIntegrationBranchBusy is markBusy for an update of the integration branch, under the repository lock.
func (r Repo) markIntegrationBranchBusy(commonDir string) (unmark func(), err error) {
	markerPath := filepath.Join(filepath.Dir(r.Root), busyFile)
	return markBusy(markerPath, getBranchLockPath(commonDir, r.IntegrationBranch()))
}

func getBranchLockPath(commonDir, branch string) string {
	return filepath.Join(commonDir, branchRefPrefix, branch+".lock")
}
