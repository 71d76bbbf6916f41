package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// holdCallsWhilePaused is the middleware that delays each call of a team tool until the team is not paused.
func (h *toolHandler) holdCallsWhilePaused(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if _, isCall := request.(*mcp.CallToolRequest); isCall {
			if err := h.service.WaitWhilePaused(ctx, h.caller); err != nil {
				return newTextResult(err.Error(), true), nil //nolint:nilerr // the model reads a tool's error from its result
			}
		}
		return next(ctx, method, request)
	}
}
