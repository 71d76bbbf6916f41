package store

import (
	"context"
	"slices"
)

// AcquireConflictWatcher blocks until the caller is the only process that watches the worktrees for conflicts.
func (l Leases) AcquireConflictWatcher(ctx context.Context) (*Lease, error) {
	return l.acquire(ctx, "conflicts", exclusive)
}

// RecordConflictWarning records that files were reported for pairKey, and returns those that had not been.
func (r RunState) RecordConflictWarning(ctx context.Context, pairKey string, files []string) (newFiles []string, err error) {
	err = updateRunFile(ctx, r.store, "conflict-warnings", func(reported *map[string][]string) {
		if *reported == nil {
			*reported = map[string][]string{}
		}
		newFiles = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return slices.Contains((*reported)[pairKey], file) })
		(*reported)[pairKey] = append((*reported)[pairKey], newFiles...)
	})
	return newFiles, err
}
