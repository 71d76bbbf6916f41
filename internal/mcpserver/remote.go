package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/logging"
	"teams/internal/remotecmd"
)

// ServeOnRemoteHost is Serve for a member on another host. It handles the hook tool, whose socket
// is on that host, and passes the team's tools to a server on the launching machine. That
// server shows no approval dialog, because an answer from another host is not the user's.
func ServeOnRemoteHost(ctx context.Context, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	upstream, err := connectUpstream(ctx, version)
	if err != nil {
		return fmt.Errorf("connect to the team's MCP server: %w", err)
	}
	defer upstream.Close()
	relay := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				return upstream.ListTools(ctx, nil)
			case *mcp.CallToolRequest:
				return upstream.CallTool(ctx, &mcp.CallToolParams{Name: request.Params.Name, Arguments: request.Params.Arguments})
			default:
				return next(ctx, method, request)
			}
		}
	}
	server := newBaseServer(version, false, func(*mcp.ServerSession) { reportReady(ctx) }, relay)
	go func() {
		logging.DebugOnError(upstream.Wait(), "wait for the team's MCP server")
		cancel()
	}()
	return server.Run(ctx, &mcp.StdioTransport{})
}

func connectUpstream(ctx context.Context, version string) (*mcp.ClientSession, error) {
	serverStdin, requests := io.Pipe()
	responses, serverStdout := io.Pipe()
	go func() {
		_, err := remotecmd.Run([]string{"mcp"}, serverStdin, serverStdout, os.Stderr)
		logging.DebugOnError(errors.Join(serverStdout.CloseWithError(err), serverStdin.CloseWithError(err)), "close MCP pipes")
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "teams-remote", Version: version}, nil)
	return client.Connect(ctx, &mcp.IOTransport{Reader: responses, Writer: requests}, nil)
}
