package team

import (
	"strings"
	"time"

	"teams/internal/sanitize"
)

// DefaultStallTimeout is how long a working member may report no event, if the run sets no timeout.
const DefaultStallTimeout = 10 * time.Minute

// maxActivityRunes bounds the text of an Activity.
const maxActivityRunes = 200

// GetStallTimeout returns the run's stall timeout, or the default.
func (r *Run) GetStallTimeout() time.Duration {
	if r.StallTimeoutMillis == 0 {
		return DefaultStallTimeout
	}
	return time.Duration(r.StallTimeoutMillis) * time.Millisecond
}

// Activity is a tool call or a background job that is running. The zero value means none.
type Activity struct {
	Tool       string    `json:"tool"`
	Text       string    `json:"text,omitzero"` // the command, path or other main argument
	StartedAt  time.Time `json:"started"`
	Background bool      `json:"background,omitzero"`
}

// NewActivity returns an Activity whose tool and text are single lines that are safe to print.
func NewActivity(tool, text string, startedAt time.Time) Activity {
	return Activity{Tool: sanitize.Line(tool, maxActivityRunes), Text: sanitize.Line(text, maxActivityRunes), StartedAt: startedAt}
}

// IsZero reports whether nothing is running.
func (a Activity) IsZero() bool { return a.StartedAt.IsZero() }

// Describe returns the tool and its text, as in "Bash: npm test".
func (a Activity) Describe() string {
	description := a.Tool
	if a.Text != "" {
		description += ": " + a.Text
	}
	if a.Background {
		description += " [background]"
	}
	return description
}

// FormatElapsed returns how long a has run at now, as in "(1m40s)".
func (a Activity) FormatElapsed(now time.Time) string {
	return "(" + max(now.Sub(a.StartedAt), 0).Truncate(time.Second).String() + ")"
}

// TranscriptKind is the type of a TranscriptEntry.
type TranscriptKind string

// The kinds of entry.
const (
	TranscriptInput      TranscriptKind = "input" // text that the team delivered to the agent
	TranscriptText       TranscriptKind = "text"  // text that the model wrote
	TranscriptToolCall   TranscriptKind = "tool.call"
	TranscriptToolResult TranscriptKind = "tool.result"
)

// TranscriptEntry is one message, tool call or tool result of a member's agent.
type TranscriptEntry struct {
	At     time.Time      `json:"at"`
	Kind   TranscriptKind `json:"kind"`
	CallID string         `json:"call,omitzero"`
	Tool   string         `json:"tool,omitzero"`
	// Text is the message, the main argument of a call, or its output.
	Text     string `json:"text,omitzero"`
	Failed   bool   `json:"failed,omitzero"`
	Subagent bool   `json:"subagent,omitzero"`
}

// Format returns the entry as lines that are safe to print, without a final newline. Every line
// after the first is indented, so that an agent's text cannot imitate another entry.
func (e TranscriptEntry) Format() string {
	var label string
	switch {
	case e.Kind == TranscriptToolCall:
		label = sanitize.Line(e.Tool, maxActivityRunes)
	case e.Kind == TranscriptToolResult && e.Failed:
		label = "error"
	case e.Kind == TranscriptToolResult:
		label = "result"
	case e.Kind == TranscriptInput:
		label = "input"
	default:
		label = "assistant"
	}
	if e.Subagent {
		label = "(subagent) " + label
	}
	text := strings.ReplaceAll(sanitize.Text(strings.TrimSpace(e.Text)), "\n", "\n           ")
	return strings.TrimSuffix(e.At.Local().Format(time.TimeOnly)+" "+label+": "+text, ": ")
}

// Involves reports whether member caused the event, is its subject or recipient, or owns its task.
func (e Event) Involves(member string) bool {
	return e.By == member || e.Member == member || e.Task != nil && e.Task.Owner == member
}
