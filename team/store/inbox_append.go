package store

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"

	"teams/internal/logging"
	"teams/team"
)

// largeInboxBytes is the size from which a message is appended in place, so that
// a send costs time in proportion to the message. A smaller inbox is replaced
// atomically, which other programs can read without the lock.
const largeInboxBytes = 8 << 10

// fileVersion changes whenever any program writes or replaces a file.
type fileVersion struct {
	Inode           uint64 `json:"inode"`
	Size            int64  `json:"size"`
	ModifiedAtNanos int64  `json:"modified"`
}

func getFileVersion(info os.FileInfo) fileVersion {
	version := fileVersion{Size: info.Size(), ModifiedAtNanos: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		version.Inode = stat.Ino
	}
	return version
}

// inboxSummary caches the counts of one version of a large inbox that this package wrote.
type inboxSummary struct {
	Version fileVersion      `json:"version"`
	Counts  team.InboxCounts `json:"counts"`
}

func (i Inbox) getSummaryPath() string { return i.store.getPath("run", "inbox@"+i.owner+".summary") }

// readSummary reports false if the inbox is small, or has changed since its summary was written.
func (i Inbox) readSummary() (inboxSummary, bool) {
	info, err := os.Stat(i.getPath())
	if err != nil || info.Size() < largeInboxBytes {
		return inboxSummary{}, false
	}
	summary := readVolatileJSON[inboxSummary](i.getSummaryPath())
	return summary, summary.Version == getFileVersion(info)
}

// writeSummary only logs a failure, since the next call then parses the inbox.
func (i Inbox) writeSummary(counts team.InboxCounts) {
	info, err := os.Stat(i.getPath())
	if err == nil && info.Size() >= largeInboxBytes {
		err = writeJSON(volatile, i.getSummaryPath(), inboxSummary{Version: getFileVersion(info), Counts: counts})
	}
	logging.DebugOnError(err, "write inbox summary", "owner", i.owner)
}

// appendInPlace overwrites the inbox's terminator with message. A kill or a power
// failure can leave a partial entry, which restore drops.
func (i Inbox) appendInPlace(summary inboxSummary, message team.Message) error {
	file, err := os.OpenFile(i.getPath(), os.O_WRONLY, 0)
	if err != nil {
		return newWriteError(i.getPath(), err)
	}
	defer file.Close()
	offset := summary.Version.Size - int64(len(inboxTerminator))
	data := slices.Concat([]byte(entrySeparator), bytes.TrimSpace(encodeJSON(message)), []byte(inboxTerminator))
	_, err = file.WriteAt(data, offset)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		truncateErr := file.Truncate(summary.Version.Size)
		_, rollbackErr := file.WriteAt([]byte(inboxTerminator), offset)
		return errors.Join(newWriteError(i.getPath(), err), truncateErr, rollbackErr)
	}
	i.writeSummary(countMessage(summary.Counts, message))
	return nil
}
