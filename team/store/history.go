package store

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"os"
	"time"

	"teams/internal/logging"
	"teams/team"
)

func (s *Store) getHistoryPath(member string) string { return s.getPath("members", member+".history") }

// AppendHistory adds entries, with the current time, to member's history.
func (s *Store) AppendHistory(member string, entries team.History) error {
	if len(entries) == 0 {
		return nil
	}
	var lines []byte
	for _, entry := range entries {
		entry.At = time.Now()
		lines = append(lines, encodeJSON(entry)...)
	}
	return appendLines(s.getHistoryPath(member), lines)
}

// ReadHistory returns member's history. It skips partial lines.
func (s *Store) ReadHistory(member string) (history team.History, err error) {
	data, err := os.ReadFile(s.getHistoryPath(member))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(data) {
		var entry team.HistoryEntry
		decodeErr := json.Unmarshal(line, &entry, allowInvalidUTF8())
		logging.DebugOnError(decodeErr, "decode history entry", "member", member)
		if decodeErr == nil {
			history = append(history, entry)
		}
	}
	return history, err
}

// AcquireCacheWrite returns a function to call once the prompt prefix with key is in the model's cache.
// It waits while another member writes that prefix, and returns nil if one has done so within maxAge.
func (r RunState) AcquireCacheWrite(ctx context.Context, key string, maxAge time.Duration) (markWritten func(), err error) {
	name := "cache@" + key
	markerPath := r.store.getPath("run", name)
	lease, err := acquireLock(ctx, r.store.getLockPath(name), exclusive)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(markerPath); err == nil && time.Since(info.ModTime()) < maxAge {
		lease.Release()
		return nil, nil
	}
	return func() {
		defer lease.Release()
		logging.WarnOnError(os.WriteFile(markerPath, []byte("\n"), 0o600), "record cache write")
	}, nil
}
