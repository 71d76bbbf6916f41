package acp

import (
	"context"

	"teams/internal/agent"
)

// Interrupt implements agent.Interrupter. The protocol requires the agent to stop its tool calls.
func (session *session) Interrupt(ctx context.Context, _ agent.CommandKiller) error {
	session.interruptTurn(ctx)
	return nil
}
