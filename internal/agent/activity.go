package agent

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"

	"teams/team"
)

// ActivityReporter receives what an agent does during and between its turns.
type ActivityReporter interface {
	// RecordTranscript records a message, a tool call or a tool result. It only appends to a queue.
	// A call is running until a result with its CallID or the end of the turn, and may be recorded
	// more than once. The supervisor truncates entry.Text, and sets entry.At if it is zero.
	RecordTranscript(entry team.TranscriptEntry)
	// ReportProgress resets the stall timeout, for an event that has no other method.
	ReportProgress()
	// SetModel records the model that the agent uses.
	SetModel(name string)
	// SetBackgroundJobs replaces the set of jobs that outlast a turn. Call it before ReportTurnEnd, and
	// when a job ends. If one is removed between turns, the supervisor starts a turn to tell the agent.
	SetBackgroundJobs(jobs []BackgroundJob)
}

// BackgroundJob is a command or a subagent that runs after the turn that started it.
type BackgroundJob struct {
	ID   string
	Tool string
	// Command is empty for a job that always ends by itself, such as a subagent.
	Command     string
	Description string
	StartedAt   time.Time
}

// SummarizeToolInput returns the main argument in a tool's JSON input, or else the whole input.
func SummarizeToolInput(input jsontext.Value) string {
	var fields struct {
		Command      string `json:"command"`
		FilePath     string `json:"filePath"`
		NotebookPath string `json:"notebookPath"`
		Pattern      string `json:"pattern"`
		URL          string `json:"url"`
		Query        string `json:"query"`
		Description  string `json:"description"`
		Prompt       string `json:"prompt"`
	}
	// Case-insensitive matching also ignores underscores. Another tool may use these names with other types.
	if json.Unmarshal(input, &fields, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return string(input)
	}
	summary := cmp.Or(fields.Command, fields.FilePath, fields.NotebookPath, fields.Pattern, fields.URL, fields.Query)
	if summary == "" && fields.Prompt != "" { // a subagent
		return cmp.Or(fields.Description, fields.Prompt)
	}
	return cmp.Or(summary, string(input))
}
