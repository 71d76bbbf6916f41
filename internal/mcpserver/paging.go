package mcpserver

import (
	"fmt"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/team"
)

// resultLimit is the size of a tool result that an agent passes to its model whole.
type resultLimit struct{ maxBytes, maxLines int }

// smallestResultLimit is below the limit of every agent. Codex truncates soonest.
var smallestResultLimit = resultLimit{maxBytes: 8 << 10, maxLines: 200}

// fit returns the longest prefix of text that is within the limit and is valid UTF-8.
func (l resultLimit) fit(text string) string {
	if len(text) > l.maxBytes {
		text = strings.ToValidUTF8(text[:l.maxBytes], "")
	}
	size, lineCount := 0, 0
	for line := range strings.Lines(text) {
		if lineCount == l.maxLines {
			break
		}
		size += len(line)
		lineCount++
	}
	return text[:size]
}

func (h *toolHandler) getResultLimit() resultLimit {
	roster, err := h.service.Store().ReadRoster()
	logging.WarnOnError(err, "read roster")
	if err == nil && roster.IsAgent(h.caller.Name) && roster.FindMember(h.caller.Name).Agent == team.Claude {
		return resultLimit{maxBytes: 24 << 10, maxLines: 2000} // its limit is 25,000 tokens, which dense text reaches early
	}
	return smallestResultLimit
}

// formatTaskPage returns the description of assignment from offset, with a pointer to the next page if there is one.
func (h *toolHandler) formatTaskPage(assignment *team.Assignment, offset int) (string, error) {
	text := prompt.FormatTask(assignment)
	if offset < 0 || offset > len(text) {
		return "", errkind.Usage.Errorf("offset %d is outside the task's %d bytes", offset, len(text))
	}
	page := h.getResultLimit().fit(text[offset:])
	if end := offset + len(page); end < len(text) {
		page += fmt.Sprintf("\n[%d more bytes: call team_status with id %q and offset %d]", len(text)-end, assignment.Task.ID, end)
	}
	return page, nil
}

// formatUpdateResult is prompt.FormatUpdateResult, with paging for a next task that the agent would truncate.
func (h *toolHandler) formatUpdateResult(result team.UpdateResult) (string, error) {
	text := prompt.FormatUpdateResult(result, h.caller.Name)
	if result.Note != "" {
		text = prompt.EscapeTags(result.Note) + "\n" + text
	}
	if result.Assignment == nil || smallestResultLimit.fit(text) == text || h.getResultLimit().fit(text) == text {
		return text, nil
	}
	page, err := h.formatTaskPage(result.Assignment, 0)
	return fmt.Sprintf("Task #%s is %s. Task #%s is yours now; read all of it before you start. %s\n%s",
		result.Task.ID, result.Task.GetDisplayStatus(), result.Assignment.Task.ID, prompt.EscapeTags(result.Assignment.Note), page), err
}
