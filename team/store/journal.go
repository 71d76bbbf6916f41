package store

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"slices"
	"time"

	"teams/internal/logging"
	"teams/team"
)

// Journal is the append-only log of a team's events.
type Journal struct{ store *Store }

// Journal returns the team's journal.
func (s *Store) Journal() Journal { return Journal{s} }

func (j Journal) getPath() string { return j.store.getPath("journal.jsonl") }

// Append records events that have taken effect. A failure cannot undo them, so it is only a warning.
func (j Journal) Append(events ...team.Event) {
	if len(events) == 0 {
		return
	}
	var lines []byte
	for _, event := range events {
		event.At = time.Now().UTC()
		lines = append(lines, encodeJSON(event)...)
	}
	if err := appendLines(j.getPath(), lines); err != nil {
		j.store.emitWarning("cannot append to the journal: " + err.Error())
	}
	j.store.PublishChange(TopicJournal)
}

func appendLines(path string, lines []byte) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	lastByte := []byte{'\n'}
	if size > 0 {
		if _, err := file.ReadAt(lastByte, size-1); err != nil {
			return err
		}
	}
	if lastByte[0] != '\n' { // a full disk or a kill left a partial line
		lines = slices.Insert(lines, 0, '\n')
	}
	_, err = file.Write(lines)
	return err
}

// appendWarning records text in the journal, and passes it to OnWarning.
func (j Journal) appendWarning(text string) {
	j.Append(team.Event{Kind: team.Warning, By: team.System, Text: text})
	if j.store.OnWarning != nil {
		j.store.OnWarning(text)
	}
}

// ReportWarning records text in the journal, passes it to OnWarning, and sends it to the user's inbox.
func (s *Store) ReportWarning(ctx context.Context, text string) {
	s.Journal().appendWarning(text)
	logging.WarnOnError(s.Inbox(team.User).AppendNotice(ctx, team.Message{Text: text}), "send warning to the user")
}

// JournalReader reads events in order, and continues where it stopped.
type JournalReader struct {
	path   string
	offset int64
}

// NewReader returns a reader at the first event.
func (j Journal) NewReader() *JournalReader { return &JournalReader{path: j.getPath()} }

// NewTailReader returns a reader of the events in the last maxBytes of the journal, and of later ones.
func (j Journal) NewTailReader(maxBytes int64) *JournalReader {
	reader := j.NewReader()
	if info, err := os.Stat(reader.path); err == nil {
		reader.offset = max(0, info.Size()-maxBytes)
	}
	return reader
}

// Events yields the events that the reader has not yielded yet. It skips partial lines.
func (r *JournalReader) Events() iter.Seq2[team.Event, error] { return r.filterEvents("") }

// filterEvents is Events, but decodes only the lines that contain substring.
func (r *JournalReader) filterEvents(substring string) iter.Seq2[team.Event, error] {
	return func(yield func(team.Event, error) bool) {
		err := r.readLines(func(line []byte) bool {
			if !bytes.Contains(line, []byte(substring)) {
				return true
			}
			var event team.Event
			if err := json.Unmarshal(line, &event, allowInvalidUTF8()); err != nil {
				logging.DebugOnError(errors.New("invalid JSON"), "decode journal line", "offset", r.offset)
				return true
			}
			return yield(event, nil)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
			yield(team.Event{}, err)
		}
	}
}

func (r *JournalReader) readLines(visit func(line []byte) bool) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	input := bufio.NewReaderSize(io.NewSectionReader(file, r.offset, math.MaxInt64-r.offset), 64<<10)
	for {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return err
		}
		r.offset += int64(len(line))
		if !visit(line) {
			return nil
		}
	}
}
