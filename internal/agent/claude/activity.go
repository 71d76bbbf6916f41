package claude

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"teams/internal/agent"
	"teams/team"
)

// recordActivity passes the text, tool calls and results of a transcript entry to the
// supervisor. They are read from the transcript, so that a tool call needs no further hook.
func (s *session) recordActivity(entry *transcriptEntry, isMainAgent bool) {
	s.supervisor.ReportProgress()
	isResponse := entry.Type == "assistant"
	if !isResponse && entry.Type != "user" || s.transcript.recordedIDs[entry.ID] { // a rewritten file is read again
		return
	}
	s.transcript.recordedIDs[entry.ID] = entry.ID != ""
	if isMainAgent && isResponse && !strings.HasPrefix(entry.Message.Model, "<") { // "<synthetic>" is not a model
		s.supervisor.SetModel(entry.Message.Model)
	}
	for _, block := range entry.Message.Content {
		record := team.TranscriptEntry{At: entry.Timestamp, Subagent: !isMainAgent}
		switch {
		case block.Type == "text" && isResponse:
			record.Kind = team.TranscriptText
			record.Text = block.Text
		case block.Type == "tool_use":
			record.Kind = team.TranscriptToolCall
			record.CallID = block.ID
			record.Tool = block.Name
			record.Text = agent.SummarizeToolInput(block.Input)
		case block.Type == "tool_result":
			record.Kind = team.TranscriptToolResult
			record.CallID = block.ToolUseID
			record.Text = decodeResultText(block.Content)
			record.Failed = block.IsError
		default:
			continue
		}
		s.supervisor.RecordTranscript(record)
	}
}

// decodeResultText returns the text of a tool result's content, which is a string or a list of blocks.
func decodeResultText(content jsontext.Value) (text string) {
	if bytes.HasPrefix(content, []byte(`"`)) {
		decodeEvent("tool result", content, &text)
		return text
	}
	var blocks contentBlocks
	if len(content) > 0 {
		decodeEvent("tool result", content, &blocks)
	}
	for _, block := range blocks {
		text += block.Text + "\n"
	}
	return text
}
