package main

import (
	"context"
	"encoding/json/v2"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/logging"
	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// mcpClient is a session with one member's MCP server.
type mcpClient struct {
	env     *testenv.Env
	session *mcp.ClientSession
}

// startMCPClient starts `teams mcp` in env and lists its tools.
func startMCPClient(env *testenv.Env) mcpClient {
	ctx := context.Background()
	transport := &mcp.CommandTransport{Command: env.Command(ctx, "teams", "mcp")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil)
	env.RequireNoError(err)
	_, err = session.ListTools(ctx, nil)
	env.RequireNoError(err)
	return mcpClient{env, session}
}

func (c mcpClient) close() { logging.WarnOnError(c.session.Close(), "close MCP session") }

// callTool makes a call that must succeed, and returns its latency.
func (c mcpClient) callTool(call mockmodel.Call) time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), 2*testenv.DefaultTimeout)
	defer cancel()
	name := strings.TrimPrefix(call.Name, mcpToolPrefix)
	startedAt := time.Now()
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: call.Input})
	elapsed := time.Since(startedAt)
	c.env.RequireNoError(err)
	if result.IsError {
		content, err := json.Marshal(result.Content)
		c.env.RequireNoError(err)
		c.env.T.Fatalf("tool %s failed: %s", name, content)
	}
	return elapsed
}
