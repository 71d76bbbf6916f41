package codex

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/logging"
)

const dialRetryInterval = 10 * time.Millisecond

// appServer is a running `codex app-server` and the connection to it.
type appServer struct {
	process      *subprocess.Process
	rpc          *rpcClient
	socketPath   string
	hookListener net.Listener
}

// startServer starts the server and connects to it.
func startServer(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor, extraArgs []string) (*appServer, error) {
	server := &appServer{socketPath: filepath.Join(config.RuntimeDir, "codex")}
	hookSocketPath := filepath.Join(config.RuntimeDir, "hook")
	command, err := program.BuildCommand(config, buildServerArgs(config, server.socketPath, hookSocketPath, extraArgs)...)
	if err != nil {
		return nil, err
	}
	command.Env = slices.Concat(config.Env, config.MCPEnv)
	server.hookListener, err = net.Listen("unix", hookSocketPath)
	if err != nil {
		return nil, err
	}
	server.process, err = subprocess.StartServer(config, supervisor, command)
	if err != nil {
		logging.DebugOnError(server.hookListener.Close(), "close codex hook listener")
		return nil, err
	}
	if err := server.connect(ctx); err != nil {
		server.stop()
		return nil, err
	}
	return server, nil
}

// buildServerArgs sets what every thread requires, including one that the user starts with /new.
func buildServerArgs(config agent.RunConfig, socketPath, hookSocketPath string, extraArgs []string) []string {
	// With instant_interrupt, a teammate's message would discard the response in progress.
	args := append([]string{"app-server", "--listen", "unix://" + socketPath, "--disable", "instant_interrupt"}, extraArgs...)
	policy := getPolicy(config.Member.Permission)
	settings := append(buildHookSettings(config.MCPCommand[0], hookSocketPath),
		"features.unbounded_connection_retries=false", // their backoff grows to a minute
		buildMCPSetting(config),
		"sandbox_mode="+encodeLiteral(policy.sandboxMode),
		"approval_policy="+encodeLiteral(approvalPolicy),
		"approvals_reviewer="+encodeLiteral(policy.reviewer))
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// connect retries until the server listens, because the server does not signal readiness.
func (server *appServer) connect(ctx context.Context) error {
	for {
		client, err := dialRPC(ctx, server.socketPath)
		if err == nil {
			server.rpc = client
			return nil
		}
		select {
		case <-time.After(dialRetryInterval):
		case <-server.process.Exited:
			return server.process.ExitError()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (server *appServer) stop() {
	logging.DebugOnError(server.hookListener.Close(), "close codex hook listener")
	if server.rpc != nil {
		logging.DebugOnError(server.rpc.socket.CloseNow(), "close codex connection")
	}
	// socketPath is a symlink into a 0700 directory of Codex's, where Codex leaves
	// a lock file, and also the socket if it is killed.
	target, err := os.Readlink(server.socketPath)
	server.process.Stop()
	if err != nil {
		logging.DebugOnError(err, "resolve codex socket")
		return
	}
	logging.DebugOnError(os.Remove(target), "remove codex socket")
	logging.DebugOnError(os.Remove(target+".lock"), "remove codex socket lock")
}

// buildMCPSetting adds the team's MCP server. Its variables are passed by name, to keep
// their values off the command line. By default, Codex defers MCP tools behind a search
// and times out a call, which can be waiting for a task's check.
func buildMCPSetting(config agent.RunConfig) string {
	var variableNames []string
	for _, variable := range config.MCPEnv {
		name, _, _ := strings.Cut(variable, "=")
		variableNames = append(variableNames, name)
	}
	return fmt.Sprintf(`mcp_servers.teams={command=%s,args=%s,env_vars=%s,enabled=true,required=true,`+
		`default_tools_approval_mode="approve",omit_tools_from=["deferred"],startup_timeout_sec=60,tool_timeout_sec=3600}`,
		encodeLiteral(config.MCPCommand[0]), encodeLiteral(config.MCPCommand[1:]), encodeLiteral(variableNames))
}

// encodeLiteral encodes value as JSON, which is also valid TOML.
func encodeLiteral[Value string | []string](value Value) string {
	data, err := json.Marshal(value, allowInvalidUTF8())
	logging.WarnOnError(err, "encode codex literal")
	return string(data)
}
