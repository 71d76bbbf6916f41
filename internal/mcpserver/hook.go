package mcpserver

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/agent"
	"teams/internal/logging"
)

// forwardHookCalls is the middleware that implements agent.HookTool.
func forwardHookCalls(next mcp.MethodHandler) mcp.MethodHandler {
	socketPath := os.Getenv(agent.MCPHookSocketVar)
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, ok := request.(*mcp.CallToolRequest)
		if !ok || socketPath == "" || call.Params.Name != agent.HookTool {
			return next(ctx, method, request)
		}
		output, err := forwardHookEvent(ctx, socketPath, call.Params.Arguments)
		if err != nil {
			logging.WarnOnError(err, "forward hook event")
			return nil, err
		}
		return newTextResult(string(output), false), nil
	}
}

// forwardHookEvent writes event to socketPath and returns the adapter's response.
func forwardHookEvent(ctx context.Context, socketPath string, event []byte) ([]byte, error) {
	conn, err := net.Dial("unix", socketPath)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stopClosing := context.AfterFunc(ctx, func() { logging.DebugOnError(conn.Close(), "close hook socket") })
	defer stopClosing()
	if _, err := conn.Write(bytes.TrimSpace(event)); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}
