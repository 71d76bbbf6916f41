package store

import (
	"context"

	"github.com/gofrs/flock"
)

// LockFile blocks until it has the exclusive lock at path, which need not be a team's, or ctx ends.
func LockFile(ctx context.Context, path string) (unlock func(), err error) {
	lease, err := acquireLock(ctx, path, exclusive)
	if err != nil {
		return nil, err
	}
	return lease.Release, nil
}

// WaitForFlock blocks until it has lock exclusively, or ctx ends.
func WaitForFlock(ctx context.Context, lock *flock.Flock) error {
	return runCancellableLock(ctx, lock.Lock, (&Lease{lock}).Release)
}

// runCancellableLock calls acquire. flock(2) cannot be cancelled, so an abandoned call releases the lock when it gets it.
func runCancellableLock(ctx context.Context, acquire func() error, release func()) error {
	result := make(chan error)
	go func() {
		err := acquire()
		select {
		case result <- err:
		case <-ctx.Done():
			release()
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
