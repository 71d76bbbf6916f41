package claude

import (
	"teams/internal/agent"
	"teams/internal/prompt"
)

// maxLeadContextBytes leaves room for a context prompt in the same hook output, which
// Claude Code moves to a file above 10,000 characters.
const maxLeadContextBytes = 6000

// splitSystemPrompt returns the text to append to the system prompt, and the text to add
// at each SessionStart. Every member gets the same system prompt if possible, because
// Claude Code's last cache breakpoint before the messages is at its end.
func splitSystemPrompt(config agent.RunConfig) (systemPrompt, sessionContext string) {
	if !config.IsLead || len(config.SystemPrompt) > maxLeadContextBytes {
		return config.SystemPrompt, ""
	}
	return prompt.SplitLeadPrompt(config.SystemPrompt)
}

// buildSessionContext returns the additional context of a SessionStart event with source.
// The caller must not hold s.mu.
func (s *session) buildSessionContext(source string) string {
	_, text := splitSystemPrompt(s.config)
	if s.isAdopted { // its system prompt is the user's own
		text = s.config.SystemPrompt + prompt.FormatDeferredToolsNotice(pluginToolPrefix)
	}
	if source == "fork" && s.config.IsLead { // a fork ignores the text that is appended to its system prompt
		return s.config.SystemPrompt
	}
	switch source {
	case "startup":
		return text
	case "clear", "compact":
		return text + s.supervisor.BuildContextPrompt()
	}
	return "" // a resumed session has its context
}
