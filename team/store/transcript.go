package store

import (
	"bufio"
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"teams/internal/logging"
	"teams/team"
)

// maxTranscriptBytes is the size at which a member's transcript is rotated.
const maxTranscriptBytes = 1 << 20

// TranscriptTopic returns the topic of member's transcript.
func TranscriptTopic(member string) Topic { return Topic("transcript@" + member) }

func (s *Store) getTranscriptPath(member string) string {
	return filepath.Join(s.LogDir(), member+".jsonl")
}

// AppendTranscript appends entries to member's transcript. The caller holds the member's lease.
func (s *Store) AppendTranscript(member string, entries []team.TranscriptEntry) error {
	var lines bytes.Buffer
	for _, entry := range entries {
		if err := json.MarshalWrite(&lines, entry); err != nil {
			return err
		}
		lines.WriteByte('\n')
	}
	_, err := logging.RotatingFile{Path: s.getTranscriptPath(member), MaxBytes: maxTranscriptBytes}.Write(lines.Bytes())
	s.PublishChange(TranscriptTopic(member))
	return err
}

// TranscriptReader reads a member's transcript incrementally, across rotations. It keeps no file open.
type TranscriptReader struct {
	path string
	// lastFile is the file that was read last, or nil, and offset is the end of its last complete line.
	lastFile  fs.FileInfo
	offset    int64
	firstLine []byte // distinguishes lastFile from a later file that reuses its inode
}

// NewTranscriptReader returns a reader that starts at the oldest retained entry of member.
func (s *Store) NewTranscriptReader(member string) *TranscriptReader {
	return &TranscriptReader{path: s.getTranscriptPath(member)}
}

// ReadNew returns the entries that earlier calls have not returned.
func (r *TranscriptReader) ReadNew() ([]team.TranscriptEntry, error) {
	var entries []team.TranscriptEntry
	previous := *r
	// The newest file is opened first, so a concurrent rotation repeats a file, which is detected, and skips none.
	var newest fs.FileInfo
	for _, path := range []string{r.path, r.path + logging.RotatedSuffix} {
		next := previous
		fileEntries, wasReadBefore, err := next.readFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case newest == nil:
			newest = next.lastFile
			*r = next
		case os.SameFile(newest, next.lastFile):
			return entries, nil
		}
		entries = append(fileEntries, entries...)
		if wasReadBefore {
			break
		}
	}
	return entries, nil
}

// readFile returns the unread entries of the file at path, and makes it r.lastFile.
func (r *TranscriptReader) readFile(path string) (entries []team.TranscriptEntry, wasReadBefore bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	firstLine, err := bufio.NewReader(file).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	wasReadBefore = r.lastFile != nil && os.SameFile(r.lastFile, info) && bytes.HasPrefix(firstLine, r.firstLine)
	if !wasReadBefore {
		r.offset = 0
	}
	r.lastFile, r.firstLine = info, firstLine
	data, err := io.ReadAll(io.NewSectionReader(file, r.offset, max(0, info.Size()-r.offset)))
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		r.offset += int64(len(line))
		var entry team.TranscriptEntry
		if err := json.Unmarshal(line, &entry); err != nil { // a write to a full disk was incomplete
			logging.DebugOnError(err, "decode transcript entry")
			continue
		}
		entries = append(entries, entry)
	}
	return entries, wasReadBefore, err
}
