package prompt

import "strings"

// SplitLeadPrompt divides the SystemPrompt of a lead into the teammates' system prompt
// and the text that makes its reader the lead, so that the whole team shares one prefix.
func SplitLeadPrompt(leadPrompt string) (shared, leadOnly string) {
	const precedence = "You are the lead. These rules replace those for teammates.\n"
	return teammateRules + envelopeRules, precedence + strings.Replace(leadPrompt, envelopeRules, "", 1)
}
