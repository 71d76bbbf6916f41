package opencode

import (
	"cmp"

	"teams/internal/agent"
	"teams/team"
)

// recordActivity passes a finished text or a tool call of any session to the transcript.
// OpenCode's subagents and commands end within their tool calls, so it has no background jobs.
func (session *session) recordActivity(event eventProperties) {
	part := event.Part
	if !session.turn.isBusy { // a fork is copying old parts
		return
	}
	entry := team.TranscriptEntry{CallID: part.CallID, Subagent: event.SessionID != session.id}
	switch status := part.State.Status; {
	case part.Type == "text" && part.Time.End != 0:
		entry.Kind = team.TranscriptText
		entry.Text = part.Text
	case part.Type == "tool" && status == "running":
		entry.Kind = team.TranscriptToolCall
		entry.Tool = part.Tool
		entry.Text = agent.SummarizeToolInput(part.State.Input)
	case part.Type == "tool" && (status == "completed" || status == "error"):
		entry.Kind = team.TranscriptToolResult
		entry.Text = cmp.Or(part.State.Error, part.State.Output)
		entry.Failed = status == "error"
	default:
		return
	}
	session.supervisor.RecordTranscript(entry)
}
