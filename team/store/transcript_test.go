package store_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"teams/team"
)

func TestTranscriptIsBoundedAndReadAcrossRotations(t *testing.T) {
	teamStore := createTeam(t).Store
	reader := teamStore.NewTranscriptReader("ann")
	const entryCount = 120
	readCount := 0
	for index := range entryCount {
		entry := team.TranscriptEntry{Kind: team.TranscriptText, CallID: strconv.Itoa(index), Text: strings.Repeat("x", 40<<10)}
		if err := teamStore.AppendTranscript("ann", []team.TranscriptEntry{entry}); err != nil {
			t.Fatal(err)
		}
		if index > 60 && index%4 != 3 { // at first after every entry, then after several
			continue
		}
		entries, err := reader.ReadNew()
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if entry.CallID != strconv.Itoa(readCount) {
				t.Fatalf("read entry %s, expected %d", entry.CallID, readCount)
			}
			readCount++
		}
	}
	retained, err := teamStore.NewTranscriptReader("ann").ReadNew()
	if err != nil || readCount != entryCount || len(retained) == 0 || len(retained) > entryCount/2 {
		t.Fatalf("read %d of %d entries, and %d are retained: %v", readCount, entryCount, len(retained), err)
	}
	info, err := os.Stat(filepath.Join(teamStore.LogDir(), "ann.jsonl.1"))
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("expected a rotated file with mode 0600, got %v, %v", info, err)
	}
}
