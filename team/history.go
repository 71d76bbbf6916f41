package team

import (
	"slices"
	"strings"
	"time"
)

const (
	// questionTimeout is how long an unanswered question keeps its exchange open after the task in which it was sent.
	questionTimeout = 10 * time.Minute
	// maxAgentMessageBytes bounds one message between agents in a History.
	maxAgentMessageBytes = 4 << 10
	// maxCarriedAgentBytes bounds the messages between agents that a new context receives.
	maxCarriedAgentBytes = 16 << 10
)

// HistoryEntry is a message to or from a teammate, or the start of one of its tasks.
type HistoryEntry struct {
	At time.Time `json:"at"`
	// Exactly one of From, To and TaskID is set.
	From   string `json:"from,omitzero"`
	To     string `json:"to,omitzero"`
	TaskID int    `json:"task,omitzero"`
	Text   string `json:"text,omitzero"`
}

// History is what a teammate's new context may need from the earlier ones, oldest first.
type History []HistoryEntry

// NewReceivedEntries returns the entries for messages, except the launcher's notices.
func NewReceivedEntries(messages []Message) (entries History) {
	for _, message := range messages {
		switch message.From {
		case System, "":
		case User:
			entries = append(entries, HistoryEntry{From: User, Text: message.Text})
		default:
			entries = append(entries, HistoryEntry{From: message.From, Text: Truncate(message.Text, maxAgentMessageBytes)})
		}
	}
	return entries
}

// NewSentEntries returns the entries for text, which was sent with receipts.
func NewSentEntries(receipts []Receipt, text string) (entries History) {
	for _, receipt := range receipts {
		entries = append(entries, HistoryEntry{To: receipt.To, Text: Truncate(text, maxAgentMessageBytes)})
	}
	return entries
}

// listOpenExchanges returns the last message of each exchange that awaits a reply. A message opens an
// exchange unless it is a reply and no question. The start of a task closes all but the member's own questions.
func (h History) listOpenExchanges(now time.Time) (open History) {
	for _, entry := range h {
		if entry.TaskID != 0 {
			open = slices.DeleteFunc(open, func(earlier HistoryEntry) bool {
				return earlier.To == "" || !earlier.isQuestion() || now.Sub(earlier.At) > questionTimeout
			})
			continue
		}
		isAnswered := func(earlier HistoryEntry) bool { return earlier.From == entry.To && earlier.To == entry.From }
		isReply := slices.ContainsFunc(open, isAnswered)
		open = slices.DeleteFunc(open, isAnswered)
		if !isReply || entry.isQuestion() {
			open = append(open, entry)
		}
	}
	return open
}

func (e HistoryEntry) isQuestion() bool { return strings.ContainsAny(e.Text, "?？") }

// HasOpenExchange reports whether the member or another party may be waiting for a reply.
func (h History) HasOpenExchange(now time.Time) bool { return len(h.listOpenExchanges(now)) > 0 }

// OwesReply reports whether the member has not replied to a message that it received during its last task.
func (h History) OwesReply(now time.Time) bool {
	return slices.ContainsFunc(h.listOpenExchanges(now), func(entry HistoryEntry) bool { return entry.From != "" })
}

// withoutStartOf removes the start of task id, if that is the last task in h.
func (h History) withoutStartOf(id int) History {
	for index, entry := range slices.Backward(h) {
		if entry.TaskID == id {
			return slices.Concat(h[:index], h[index+1:])
		}
		if entry.TaskID != 0 {
			break
		}
	}
	return h
}

func (h History) hasStarted(id int) bool {
	return slices.ContainsFunc(h, func(entry HistoryEntry) bool { return entry.TaskID == id })
}

func (h History) countTasksSince(start time.Time) (count int) {
	for _, entry := range h {
		if entry.TaskID != 0 && !entry.At.Before(start) {
			count++
		}
	}
	return count
}

// ListCarriedMessages returns every message from the user, and the latest of the other messages.
func (h History) ListCarriedMessages() (messages History) {
	agentBytes := 0
	for _, entry := range slices.Backward(h) {
		if entry.From != User {
			agentBytes += len(entry.Text)
		}
		if entry.TaskID == 0 && (entry.From == User || agentBytes <= maxCarriedAgentBytes) {
			messages = append(messages, entry)
		}
	}
	slices.Reverse(messages)
	return messages
}

// countCarriedBytes returns the size of the carried messages that are not older than start.
func (h History) countCarriedBytes(start time.Time) (byteCount int64) {
	for _, entry := range h.ListCarriedMessages() {
		if !entry.At.Before(start) {
			byteCount += int64(len(entry.Text))
		}
	}
	return byteCount
}

// CarryOver is what a teammate's new context receives from the earlier ones.
type CarryOver struct {
	Messages History
	// Tasks are the latest that it completed, oldest first. OlderTaskCount counts the rest.
	Tasks          []*Task
	OlderTaskCount int
}
