package agent

import (
	"strings"

	"teams/team"
)

const (
	maxWorkLogEntries    = 20
	maxWorkLogEntryBytes = 400
)

// WorkLog retains an agent's latest output and tool calls, for TurnEnd.WorkLog. It is not safe for concurrent use.
type WorkLog struct{ entries []string }

// Append adds the start of text, after label. It ignores an empty text.
func (l *WorkLog) Append(label, text string) {
	if text == "" {
		return
	}
	entry := label + ": " + team.Truncate(text, maxWorkLogEntryBytes)
	l.entries = append(l.entries[max(0, len(l.entries)+1-maxWorkLogEntries):], entry)
}

// String returns the entries, oldest first.
func (l *WorkLog) String() string { return strings.Join(l.entries, "\n") }
