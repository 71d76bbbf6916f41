package agent

import (
	"context"

	"teams/team"
)

// ContextReporter receives what the supervisor needs to keep an agent's input cheap.
type ContextReporter interface {
	// ReportContext reports a measurement of the main conversation. It returns once a tool call would see it.
	ReportContext(sample team.ContextSample)
	// ReportUserPrompt reports text that the user typed in the agent's TUI. It carries over to later contexts.
	ReportUserPrompt(text string)
	// WaitForPromptCache blocks for up to a few seconds while another member writes the shared
	// prefix to the model's cache. Call it just before RunConfig.InitialPrompt is sent to the model.
	WaitForPromptCache(ctx context.Context)
}

// ContextResetter is a Receiver that reports team.ContextSample.CanReset.
type ContextResetter interface {
	// ResetContext replaces the idle agent's session by an empty one, and returns its ID. The
	// earlier transcript is kept. The next delivery restores the member's identity and task.
	ResetContext(ctx context.Context) (sessionID string, err error)
}
