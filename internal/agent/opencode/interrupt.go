package opencode

import (
	"context"

	"teams/internal/agent"
)

// Interrupt implements agent.Interrupter. OpenCode kills the running command itself.
func (session *session) Interrupt(ctx context.Context, _ agent.CommandKiller) error {
	_, err := session.client.post[bool](ctx, "/session/"+session.getID()+"/abort", struct{}{})
	return err
}
