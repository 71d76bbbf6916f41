package worktree

import (
	"context"
	"fmt"
	"os"

	"github.com/gofrs/flock"

	"teams/internal/logging"
	"teams/team/store"
)

// withRepositoryLock calls action with git's common directory, while no other team or
// member modifies the repository's worktrees: git fails on a partially created one.
// Lock order: a member's worktree directory first, then this lock.
func (r Repo) withRepositoryLock(ctx context.Context, action func(commonDir string) error) error {
	commonDir, err := r.projectGit().readOutput(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	unlock, err := lockDirectory(ctx, commonDir)
	if err != nil {
		return err
	}
	defer unlock()
	return action(commonDir)
}

// lockDirectory takes a flock on dir itself, so that no lock file is created. It must not
// poll: hundreds of members on one host wait for one repository.
func lockDirectory(ctx context.Context, dir string) (unlock func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := store.WaitForFlock(ctx, lock); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return func() { logging.WarnOnError(lock.Unlock(), "unlock directory", "path", dir) }, nil
}
