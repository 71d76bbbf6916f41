package store

import (
	"iter"

	"teams/team"
)

func (f StatusFiles) getTaskUsagePath(member string) string { return f.getPath(member) + ".usage" }

// ReadTaskUsage returns member's tokens by task ID. The result may be nil.
func (f StatusFiles) ReadTaskUsage(member string) map[string]team.Usage {
	return readVolatileJSON[map[string]team.Usage](f.getTaskUsagePath(member))
}

// WriteTaskUsage replaces the result of ReadTaskUsage. The caller must hold the member's lease.
func (f StatusFiles) WriteTaskUsage(member string, usage map[string]team.Usage) error {
	return writeJSON(volatile, f.getTaskUsagePath(member), usage)
}

// EventsNaming is Events, but skips most of the events that do not name member, without decoding them.
func (r *JournalReader) EventsNaming(member string) iter.Seq2[team.Event, error] {
	return r.filterEvents(`"` + member + `"`)
}
