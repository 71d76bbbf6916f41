package claude

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"teams/internal/logging"
	"teams/team"
)

// Claude Code flushes its transcript about every 100 ms. So it is scanned every
// scanInterval while Claude Code is busy, and for maxFlushDelay after any event.
const (
	scanInterval  = 150 * time.Millisecond
	maxFlushDelay = 2 * time.Second
	// During a long tool call the interval grows to 1/scanBackoffDivisor of the time without an event, up to maxFlushDelay.
	scanBackoffDivisor = 10
)

// transcript is the read state of a session's transcript files.
type transcript struct {
	sessionID string
	path      string
	resumable bool
	// runStartedAt excludes older entries, which an earlier run counted.
	runStartedAt time.Time
	offsets      map[string]int64      // by path
	recordedIDs  map[string]bool       // the entries that recordActivity has seen
	countedUsage map[string]team.Usage // by message ID; each block of a message repeats its cumulative usage
}

func newTranscript(runStartedAt time.Time) transcript {
	return transcript{
		runStartedAt: runStartedAt, offsets: map[string]int64{}, recordedIDs: map[string]bool{}, countedUsage: map[string]team.Usage{},
	}
}

// transcriptEntry is one line of a transcript.
type transcriptEntry struct {
	apiErrorFields
	Type         string    `json:"type"`
	Operation    string    `json:"operation"`
	Timestamp    time.Time `json:"timestamp"`
	DenialKind   string    `json:"toolDenialKind"`
	TotalCostUSD float64   `json:"totalCostUSD"`
	Message      struct {
		ID      string        `json:"id"`
		Model   string        `json:"model"`
		Content contentBlocks `json:"content"`
		Usage   tokenCounts   `json:"usage"`
	} `json:"message"`
	// An internal model call, such as one for compaction, is recorded as an attachment.
	ID         string `json:"uuid"`
	Attachment struct {
		Response struct {
			Usage tokenCounts `json:"usage"`
		} `json:"came"`
	} `json:"attachment"`
}

type tokenCounts struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// contentBlocks is a message's content. It is empty if the content is a string.
type contentBlocks []contentBlock

type contentBlock struct {
	Type      string         `json:"type"`
	ToolUseID string         `json:"tool_use_id"`
	Text      string         `json:"text"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`
	ID        string         `json:"id"`
	Content   jsontext.Value `json:"content"`
	IsError   bool           `json:"is_error"`
}

func (b *contentBlocks) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return nil
	}
	return json.Unmarshal(data, (*[]contentBlock)(b), lenientOptions())
}

// hasTranscript reports whether Claude Code still has the transcript of sessionID.
func hasTranscript(configDirectory, sessionID string) bool {
	return len(listTranscripts(configDirectory, sessionID)) > 0
}

// listTranscripts returns the paths of the transcripts of sessionID, relative to configDirectory.
func listTranscripts(configDirectory, sessionID string) []string {
	matches, err := fs.Glob(os.DirFS(configDirectory), "projects/*/"+sessionID+".jsonl")
	logging.WarnOnError(err, "find transcript")
	return matches
}

// switchTranscript starts reading the transcript that a SessionStart event names.
// /clear and /resume change it.
func (s *session) switchTranscript(sessionID, path string) {
	if sessionID == s.transcript.sessionID {
		return
	}
	s.scanTranscript()
	if previousPath := s.transcript.path; previousPath != "" {
		s.updateAfter(maxFlushDelay, func() { s.scanTranscriptFiles(previousPath) })
	}
	s.transcript.sessionID = sessionID
	s.transcript.path = path
	s.transcript.resumable = false
	s.countedCostUSD = 0
	s.scheduleScan()
	if s.config.Headless { // a resumed session's cost continues from its last record
		s.countedCostUSD = readRecordedCost(path)
	}
	// The existing entries of a resumed session need not be read again.
	if info, err := os.Stat(path); err == nil && sessionID == s.config.SessionID && s.transcript.offsets[path] == 0 {
		s.transcript.offsets[path] = info.Size()
		s.transcript.resumable = true
		s.supervisor.SetSessionID(sessionID)
	}
}

func readRecordedCost(path string) (costUSD float64) {
	readLines(path, 0, func(line []byte) {
		var entry transcriptEntry
		if bytes.Contains(line, []byte(`"cost-state"`)) && decodeEvent("transcript", line, &entry) && entry.Type == "cost-state" {
			costUSD = entry.TotalCostUSD
		}
	})
	return costUSD
}

func (s *session) scheduleScan() {
	s.lastEventAt = time.Now()
	if s.scanDueAt.IsZero() || time.Until(s.scanDueAt) > scanInterval {
		s.scanAfter(scanInterval)
	}
}

// scanAfter replaces the scheduled scan.
func (s *session) scanAfter(delay time.Duration) {
	dueAt := time.Now().Add(delay)
	s.scanDueAt = dueAt
	s.updateAfter(delay, func() {
		if s.scanDueAt.Equal(dueAt) {
			s.runScheduledScan()
		}
	})
}

func (s *session) runScheduledScan() {
	s.scanTranscript()
	s.scanDueAt = time.Time{}
	// A background command keeps the status busy, and writes nothing to a transcript.
	waitsForCommand := !s.isInTurn() && len(s.background.jobs) > 0 && !s.background.hasSubagent()
	isWorking := s.status.isBusy() && len(s.pendingApprovals) == 0 && !waitsForCommand
	if elapsed := time.Since(s.lastEventAt); isWorking || elapsed < maxFlushDelay {
		s.scanAfter(min(max(scanInterval, elapsed/scanBackoffDivisor), maxFlushDelay))
	}
}

// scanTranscript processes the new entries of the current session.
func (s *session) scanTranscript() {
	if s.transcript.path != "" {
		s.scanTranscriptFiles(s.transcript.path)
	}
}

// scanTranscriptFiles processes the new entries in mainPath and in its subagents' transcripts.
func (s *session) scanTranscriptFiles(mainPath string) {
	scanFile := func(path string) {
		s.transcript.offsets[path] = readLines(path, s.transcript.offsets[path], func(line []byte) {
			s.handleEntry(line, path == s.transcript.path)
		})
	}
	scanFile(mainPath)
	subagentDirectory := filepath.Join(strings.TrimSuffix(mainPath, ".jsonl"), "subagents")
	logReadError(filepath.WalkDir(subagentDirectory, func(path string, _ fs.DirEntry, err error) error {
		logReadError(err)
		if strings.HasSuffix(strings.TrimSuffix(path, ".record"), ".jsonl") {
			scanFile(path)
		}
		return nil
	}))
}

// handleEntry processes one transcript line.
func (s *session) handleEntry(line []byte, isMainAgent bool) {
	var entry transcriptEntry
	if !decodeEvent("transcript", line, &entry) {
		return
	}
	if isMainAgent && !s.transcript.resumable && entry.Type == "user" {
		s.transcript.resumable = true
		s.supervisor.SetSessionID(s.transcript.sessionID)
	}
	if entry.Timestamp.Before(s.transcript.runStartedAt) {
		return
	}
	s.lastEventAt = time.Now()
	s.recordActivity(&entry, isMainAgent)
	if isMainAgent && entry.Operation == "enqueue" {
		s.detectJobEnd(line)
	}
	if isMainAgent {
		s.trackRequests(&entry)
		s.sampleRequest(&entry)
		s.reportTypedPrompt(entry.ID, line)
	}
	if pending := s.pendingDelivery; isMainAgent && pending != nil && bytes.Contains(line, []byte(pending.marker)) {
		pending.queued = pending.queued || entry.Operation == "enqueue"
		pending.persisted = pending.persisted || entry.Type == "user" || entry.Type == "attachment"
	}
	for _, block := range entry.Message.Content {
		switch {
		case block.Type == "tool_result":
			s.handleToolResult(block.ToolUseID, entry.DenialKind == "user-rejected")
		case block.Type == "tool_use" && isMainAgent:
			s.limiter.resetRewakes(entry.Timestamp)
		}
	}
	messageID, counts := entry.ID, entry.Attachment.Response.Usage
	if entry.Type == "assistant" {
		messageID, counts = entry.Message.ID, entry.Message.Usage
	}
	if delta := s.transcript.recordUsage(messageID, counts); delta != (team.Usage{}) {
		s.supervisor.AddResponseUsage(delta, entry.Timestamp)
	}
}

// recordUsage records the cumulative token counts of messageID, and returns their increase.
func (t *transcript) recordUsage(messageID string, cumulative tokenCounts) team.Usage {
	if cumulative == (tokenCounts{}) {
		return team.Usage{}
	}
	counted := t.countedUsage[messageID]
	delta := team.Usage{
		Input:      max(cumulative.Input-counted.Input, 0),
		Output:     max(cumulative.Output-counted.Output, 0),
		CacheRead:  max(cumulative.CacheRead-counted.CacheRead, 0),
		CacheWrite: max(cumulative.CacheWrite-counted.CacheWrite, 0),
	}
	t.countedUsage[messageID] = counted.Add(delta)
	return delta
}

// readLines calls handleLine for each complete line of path from offset, and returns the
// offset after the last one. A missing file has no lines.
func readLines(path string, offset int64, handleLine func(line []byte)) int64 {
	info, err := os.Stat(path)
	if err != nil || info.Size() == offset {
		logReadError(err)
		return offset
	}
	if info.Size() < offset { // rewritten, as when a failed response is removed
		offset = 0
	}
	file, err := os.Open(path)
	if err != nil {
		logReadError(err)
		return offset
	}
	defer file.Close()
	writer := &lineWriter{handleLine: func(line []byte) {
		offset += int64(len(line))
		handleLine(line)
	}}
	_, err = io.Copy(writer, io.NewSectionReader(file, offset, math.MaxInt64-offset))
	logReadError(err)
	return offset
}

// logReadError ignores a missing file, because Claude Code creates transcripts lazily.
func logReadError(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "read transcript")
	}
}
