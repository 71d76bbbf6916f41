package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/logging"
)

const (
	fileLeasePrefix = "hold-"
	// fileLeaseLocksDir, in the state directory, has the locks that all teams take to acquire a file lease.
	fileLeaseLocksDir = ".file-leases"
)

// FileLease records that a member edits a file for a task. It expires when that
// task is no longer the member's or in progress, so nothing has to release it.
type FileLease struct {
	Member string `json:"member"`
	TaskID int    `json:"task"`
	Path   string `json:"path,omitzero"`
	// Version identifies the file's content when the lease was acquired.
	Version string `json:"version,omitzero"`
}

// IsUnused reports whether the file has not been modified since the lease was acquired.
func (l FileLease) IsUnused() bool { return l.Path != "" && l.Version == readFileVersion(l.Path) }

// readFileVersion returns the size and the modification time of the file at path, or "" if there is none.
func readFileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d,%d", info.Size(), info.ModTime().UnixNano())
}

func (r RunState) getFileLeasePath(absolutePath string) string {
	return r.store.getPath("run", fileLeasePrefix+hashFileName(canonicalizePath(absolutePath)))
}

// WithFileLeaseLock calls work while no member of any team acquires a lease on the file at absolutePath.
func (r RunState) WithFileLeaseLock(ctx context.Context, absolutePath string, work func() error) error {
	stripe := hashFileName(canonicalizePath(absolutePath))[:2] // so that the number of lock files is bounded
	return r.store.withLockAt(ctx, filepath.Join(r.store.stateDir, fileLeaseLocksDir, stripe), exclusive, work)
}

// ReadFileLease returns the last lease on the file at absolutePath, or the zero value.
func (r RunState) ReadFileLease(absolutePath string) FileLease {
	return readVolatileJSON[FileLease](r.getFileLeasePath(absolutePath))
}

// WriteFileLease replaces that lease. Call it inside WithFileLeaseLock.
func (r RunState) WriteFileLease(absolutePath, member string, taskID int) error {
	lease := FileLease{Member: member, TaskID: taskID, Path: absolutePath, Version: readFileVersion(absolutePath)}
	return writeJSON(volatile, r.getFileLeasePath(absolutePath), lease)
}

// ReleaseUnusedFileLeases deletes the leases of member on the files that it has not modified.
func (r RunState) ReleaseUnusedFileLeases(ctx context.Context, member string) {
	for _, name := range listDirectory(r.store.RunDir()) {
		if !strings.HasPrefix(name, fileLeasePrefix) {
			continue
		}
		leasePath := r.store.getPath("run", name)
		lease := readVolatileJSON[FileLease](leasePath)
		if lease.Member != member || !lease.IsUnused() {
			continue
		}
		err := r.WithFileLeaseLock(ctx, lease.Path, func() error {
			if readVolatileJSON[FileLease](leasePath) == lease {
				removeFile(leasePath)
			}
			return nil
		})
		logging.WarnOnError(err, "release file lease", "member", member)
	}
}
