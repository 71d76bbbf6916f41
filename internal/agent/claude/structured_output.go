package claude

import (
	"slices"
	"strings"

	"teams/internal/agent"
)

// outputRetriesSubtype is the subtype of the result of a turn whose output never matched the schema.
const outputRetriesSubtype = "error_max_structured_output_retries"

// hasOutputSchema reports whether Claude Code runs with --json-schema. Its answer is then
// only in the result on the output stream, so that result ends a turn, and not the status.
func (s *session) hasOutputSchema() bool {
	return s.config.Headless && slices.ContainsFunc(s.config.Member.Args, func(arg string) bool {
		return arg == "--json-schema" || strings.HasPrefix(arg, "--json-schema=")
	})
}

// handleStructuredResult ends the turn of a session that has an output schema.
func (s *session) handleStructuredResult(event streamEvent) {
	switch {
	case event.Subtype == outputRetriesSubtype:
		s.endTurn(agent.TurnEnd{Failure: "its answer does not match --json-schema: " + strings.Join(event.Errors, "; ")})
	case len(event.StructuredOutput) == 0:
		s.confirmTurnEnd()
	case s.pendingTurnEnd != nil || !s.isInTurn(): // else the result is that of an earlier turn
		s.endTurn(agent.TurnEnd{Text: string(event.StructuredOutput)})
	}
}
