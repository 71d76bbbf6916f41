package acp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

const (
	// geminiModeUpdatePrefix starts a mode change, which Gemini CLI reports as model output.
	geminiModeUpdatePrefix = "[MODE_UPDATE] "
	// geminiPlanTitlePrefix precedes the plan's path in the title of a plan approval request.
	geminiPlanTitlePrefix = "Requesting plan approval for: "
	// geminiTruncationMarker replaces some long arguments of an MCP call.
	geminiTruncationMarker = "[Payload omitted due to length"
	// mcpStartTimeout is how long Gemini CLI may take to list the team's tools.
	mcpStartTimeout = 45 * time.Second
)

var geminiProgram = agent.Program{Name: "gemini", Install: "npm install -g @google/gemini-cli", MinVersion: "0.72.0"}

func validateGemini(member team.Member) error {
	if err := permission.CheckRole(member); err != nil {
		return err
	}
	for _, arg := range member.Args {
		flag, _, _ := strings.Cut(arg, "=")
		if slices.Contains([]string{"--approval-mode", "--yolo", "-y"}, flag) {
			return errkind.Usage.Errorf("gemini argument %s would be overridden; set the member's permission mode instead", flag)
		}
	}
	return geminiProgram.CheckInstalled(member)
}

func buildGeminiArgs(member team.Member) []string {
	args := []string{"--acp"}
	if member.Permission == team.Bypass {
		// Gemini CLI then exits at startup if a setting forbids this mode.
		args = append(args, "--approval-mode=yolo")
	}
	if member.Permission == team.Plan {
		// Plan mode denies every MCP tool that no rule allows.
		for _, tool := range listTeamTools() {
			args = append(args, "--allowed-tools=mcp_"+mcpServerName+"_"+tool)
		}
	}
	if member.Model != "" {
		args = append(args, "--model="+member.Model)
	}
	return append(args, member.Args...)
}

// geminiReadOnlyPolicy makes Gemini CLI request approval of every command, even one that the user's own rules allow.
const geminiReadOnlyPolicy = `[[rule]]
toolName = "run_shell_command"
decision = "ask_user"
priority = 0
`

// buildGeminiCommand returns the command of a Gemini CLI member, and writes the policy file of a read-only one.
func buildGeminiCommand(config agent.RunConfig) (*exec.Cmd, error) {
	args := buildGeminiArgs(config.Member)
	if config.Policy.ReadOnly && config.Member.Permission != team.Plan { // plan mode denies commands
		path := filepath.Join(config.RuntimeDir, "read-only.toml")
		if err := os.WriteFile(path, []byte(geminiReadOnlyPolicy), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--admin-policy="+path)
	}
	return geminiProgram.BuildCommand(config, args...)
}

// openGeminiSession opens the session, and waits until Gemini CLI has listed the team's tools.
func (session *session) openGeminiSession(ctx context.Context, agentInfo *sdk.Implementation) error {
	if agentInfo != nil {
		if _, err := geminiProgram.CheckVersion(agentInfo.Version); err != nil {
			return err
		}
	}
	socketPath := filepath.Join(session.config.RuntimeDir, "tools")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socketPath, Net: "unix"})
	if err != nil {
		return err
	}
	defer listener.Close()
	mcpEnv := append(slices.Clone(session.config.MCPEnv), agent.MCPReadySocketVar+"="+socketPath)
	if _, err := session.createOrLoadSession(ctx, mcpEnv); err != nil {
		return err
	}
	if err := session.setGeminiMode(ctx); err != nil {
		return err
	}
	return waitForMCPReady(ctx, listener)
}

// setGeminiMode makes Gemini CLI request approval for every edit and command, in every
// permission mode. The adapter responds in the permissive modes, so file leases and
// the user's earlier denials apply in them too.
func (session *session) setGeminiMode(ctx context.Context) error {
	// Gemini CLI rejects autoEdit in an untrusted directory, which is the only indication
	// that it will not start the MCP server there. No turn runs in this mode.
	err := session.setAgentMode(ctx, "autoEdit")
	if err != nil && strings.Contains(err.Error(), "untrusted") {
		return errkind.Denied.Errorf("gemini does not trust %s, so it will not load the team's tools; "+
			"run `gemini` there once and trust the directory", session.config.Member.Dir)
	}
	if err != nil {
		return err
	}
	if session.config.Member.Permission == team.Plan {
		return session.setAgentMode(ctx, "plan")
	}
	return session.setAgentMode(ctx, "default")
}

// waitForMCPReady accepts the MCP server's readiness connection, and keeps it open until ctx is cancelled.
func waitForMCPReady(ctx context.Context, listener *net.UnixListener) error {
	unregister := context.AfterFunc(ctx, func() { logging.DebugOnError(listener.Close(), "close MCP readiness listener") })
	defer unregister()
	logging.DebugOnError(listener.SetDeadline(time.Now().Add(mcpStartTimeout)), "set MCP readiness deadline")
	connection, err := listener.Accept()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("gemini did not load the team's tools within %s; check that its mcp.allowed and mcp.excluded settings allow server %q",
			mcpStartTimeout, mcpServerName)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDisconnected, err)
	}
	context.AfterFunc(ctx, func() { logging.DebugOnError(connection.Close(), "close MCP readiness connection") })
	return nil
}

// getGeminiMCPServer returns the name of the MCP server that call is for, or "".
func (call toolCall) getGeminiMCPServer() string {
	server, _ := call.getGeminiMCPTool()
	return server
}

// getGeminiMCPTool returns the names of call's MCP server and tool, which are empty for a built-in tool.
func (call toolCall) getGeminiMCPTool() (server, tool string) {
	const metaKey = "gemini-cli"
	if _, hasMetadata := call.Meta[metaKey]; !hasMetadata {
		return "", ""
	}
	var metadata struct {
		MCP struct {
			ServerName string `json:"server_name"`
			ToolName   string `json:"tool_name"`
		} `json:"mcp"`
	}
	logging.DebugOnError(call.Meta.Get(metaKey, &metadata), "decode gemini tool call metadata")
	return metadata.MCP.ServerName, metadata.MCP.ToolName
}
