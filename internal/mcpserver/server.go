// Package mcpserver serves the team's six tools to an agent over stdio, and shows
// teammates' approval requests to the user in the lead's session.
package mcpserver

import (
	"cmp"
	"context"
	"net"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// Serve serves one agent until it disconnects. Every tool call is made as the member
// that this process belongs to.
func Serve(ctx context.Context, version string) error {
	ancestorTeam, _ := identity.FindAncestorMember()
	teamStore, err := store.Open(cmp.Or(ancestorTeam, os.Getenv(team.TeamVar)))
	if err != nil {
		return err
	}
	caller, err := identity.Resolve(teamStore.Name)
	if err != nil {
		return err
	}
	if caller.IsUser() || caller.Name == team.System { // a model's tool call must never have that authority
		return errkind.Usage.Errorf("teams mcp serves a member's agent; run it inside a member, or set %s to a member's name", team.MemberVar)
	}
	logging.UseDirectory(teamStore.LogDir(), "mcp/"+caller.Name)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	svc := service.New(teamStore)
	server := newServer(version, &toolHandler{service: svc, caller: caller}, func(session *mcp.ServerSession) {
		reportReady(ctx)
		relay := &approvalRelay{service: svc, caller: caller}
		go relay.runIfInteractive(ctx, session)
	})
	session, err := server.Connect(ctx, &mcp.StdioTransport{}, nil)
	if err != nil {
		return err
	}
	stopClosing := context.AfterFunc(ctx, func() { logging.DebugOnError(session.Close(), "close MCP session") })
	defer stopClosing()
	return session.Wait()
}

// newServer returns a server that calls onToolsListed once, after the first tools/list request.
func newServer(version string, handler *toolHandler, onToolsListed func(*mcp.ServerSession)) *mcp.Server {
	server := newBaseServer(version, false, onToolsListed, handler.holdCallsWhilePaused)
	handler.registerTools(server)
	return server
}

// newBaseServer returns a server with no tool. middleware receives every request but those of the hook tool.
func newBaseServer(version string, toolsChange bool, onToolsListed func(*mcp.ServerSession), middleware ...mcp.Middleware) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "teams", Version: version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: toolsChange}},
		// From version 2026-07-28, a server cannot send an elicitation outside a client request.
		SupportedProtocolVersions: []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
	})
	server.AddReceivingMiddleware(middleware...)
	var once sync.Once
	server.AddReceivingMiddleware(forwardHookCalls, func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if session, ok := request.GetSession().(*mcp.ServerSession); ok && method == "tools/list" {
				defer once.Do(func() { onToolsListed(session) })
			}
			return next(ctx, method, request)
		}
	})
	return server
}

// reportReady connects to agent.MCPReadySocketVar, if it is set, to signal that the agent has
// loaded the tools. The connection stays open until ctx is done, as proof of liveness.
func reportReady(ctx context.Context) {
	socketPath := os.Getenv(agent.MCPReadySocketVar)
	if socketPath == "" {
		return
	}
	conn, err := net.Dial("unix", socketPath)
	if err != nil {
		logging.WarnOnError(err, "connect to the adapter's ready socket")
		return
	}
	context.AfterFunc(ctx, func() { logging.DebugOnError(conn.Close(), "close ready socket") })
}
