package claude

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
)

type promptOrigin struct {
	Kind string `json:"kind"`
}

// promptEntry is the part of a transcript entry that holds a prompt. No hook tells who wrote one.
type promptEntry struct {
	Origin  promptOrigin `json:"origin"`
	Message struct {
		Content jsontext.Value `json:"content"`
	} `json:"message"`
	// Attachment holds a prompt that was submitted during a turn.
	Attachment struct {
		Origin promptOrigin   `json:"origin"`
		Prompt jsontext.Value `json:"prompt"`
	} `json:"attachment"`
}

// parseTypedPrompt returns the text of the prompt in line if the user wrote it, and otherwise "".
func parseTypedPrompt(line []byte) (text string) {
	var entry promptEntry
	if !bytes.Contains(line, []byte(`"kind":"human"`)) || !decodeEvent("transcript", line, &entry) {
		return ""
	}
	var content jsontext.Value
	switch {
	case entry.Origin.Kind == "human":
		content = entry.Message.Content
	case entry.Attachment.Origin.Kind == "human":
		content = entry.Attachment.Prompt
	}
	var blocks contentBlocks
	switch {
	case content.Kind() == '"':
		decodeEvent("prompt", content, &text)
	case content.Kind() == '[' && decodeEvent("prompt", content, &blocks):
		for _, block := range blocks {
			text += block.Text
		}
	}
	return text
}

// reportTypedPrompt reports the prompt in line, the entry with entryID, if the user typed it in the pane.
func (s *session) reportTypedPrompt(entryID string, line []byte) {
	text := parseTypedPrompt(line)
	if text == "" || s.context.promptEntryIDs[entryID] { // a rewritten transcript is read again
		return
	}
	isInitialPrompt := s.context.promptEntryIDs == nil && s.config.InitialPrompt != ""
	if s.context.promptEntryIDs == nil {
		s.context.promptEntryIDs = map[string]bool{}
	}
	s.context.promptEntryIDs[entryID] = true
	if !isInitialPrompt && !strings.HasPrefix(text, "<command-name>") {
		s.supervisor.ReportUserPrompt(text)
	}
}
