package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"teams/internal/errkind"
	"teams/internal/logging"
)

const (
	// slowLockDelay is the wait after which the user is told who holds a lock.
	slowLockDelay = 2 * time.Second
	// lockTimeout bounds the wait for a lock that is normally held for milliseconds.
	lockTimeout = time.Minute
)

// The names of locks. They nest in this order: roster, tasks, replyCounters, a
// member's inbox, the user's inbox.
const (
	rosterLock    = "roster"
	tasksLock     = "tasks"
	approvalsLock = "questions"
)

type lockMode int

const (
	exclusive lockMode = iota
	shared
)

// Lease is a held lock. The kernel releases it when the process dies, so it also
// proves that the process is alive.
type Lease struct{ lock *flock.Flock }

// Release releases the lock. Further calls do nothing.
func (l *Lease) Release() { logging.WarnOnError(l.lock.Close(), "release lock") }

func (s *Store) getLockPath(name string) string { return s.getPath("locks", name) }

// tryLock returns nil, and no error, if another holder has the lock.
func tryLock(path string, mode lockMode) (*Lease, error) {
	lock := flock.New(path)
	try := lock.TryLock
	if mode == shared {
		try = lock.TryRLock
	}
	acquired, err := try()
	if errors.Is(err, fs.ErrNotExist) && os.Mkdir(filepath.Dir(path), 0o700) == nil { // a backup omitted the directory
		acquired, err = try()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock: %w", err)
	}
	if !acquired {
		return nil, nil
	}
	return &Lease{lock}, nil
}

// acquireLock blocks until it has the lock at path, or ctx ends. It does not poll.
func acquireLock(ctx context.Context, path string, mode lockMode) (*Lease, error) {
	lease, err := tryLock(path, mode)
	if lease != nil || err != nil {
		return lease, err
	}
	return waitForLock(ctx, path, mode)
}

func waitForLock(ctx context.Context, path string, mode lockMode) (*Lease, error) {
	lease := &Lease{flock.New(path)}
	acquire := lease.lock.Lock
	if mode == shared {
		acquire = lease.lock.RLock
	}
	err := runCancellableLock(ctx, acquire, lease.Release)
	if err == nil {
		return lease, nil
	}
	if ctx.Err() == nil {
		return nil, fmt.Errorf("cannot lock: %w", err)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, errkind.Timeout.Errorf("timed out waiting for %s: %w", describeLock(path), ctx.Err())
	}
	return nil, fmt.Errorf("stopped waiting for the lock %s: %w", path, ctx.Err())
}

// describeLock names the lock at path and, where the system reports it, its holder.
func describeLock(path string) string {
	if holder := describeLockHolder(path); holder != "" {
		return fmt.Sprintf("the lock %s, which is held by %s", path, holder)
	}
	return fmt.Sprintf("the lock %s; `lsof` on that file shows its holder", path)
}

// withLock runs work while it holds the named lock.
func (s *Store) withLock(ctx context.Context, name string, work func() error) error {
	return s.withLockAt(ctx, s.getLockPath(name), exclusive, work)
}

func (s *Store) withLockAt(ctx context.Context, path string, mode lockMode, work func() error) error {
	lease, err := tryLock(path, mode)
	if lease == nil && err == nil {
		waitCtx, cancel := context.WithTimeout(ctx, lockTimeout)
		warning := time.AfterFunc(slowLockDelay, func() { s.emitWarning("waiting for " + describeLock(path)) })
		lease, err = waitForLock(waitCtx, path, mode)
		warning.Stop()
		cancel()
	}
	if err != nil {
		return err
	}
	defer lease.Release()
	return work()
}
