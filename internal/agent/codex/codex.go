// Package codex runs Codex as a team member. `codex app-server` holds the session
// and listens on a private socket; in a pane, `codex --remote` is its TUI.
package codex

import (
	"context"
	"slices"
	"strings"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/errkind"
	"teams/internal/permission"
	"teams/team"
)

// Adapter is the agent.Adapter for Codex.
type Adapter struct{}

var program = agent.Program{Name: "codex", Install: "npm install -g @openai/codex", MinVersion: "0.177.0"}

// Validate implements agent.Adapter.
func (Adapter) Validate(member team.Member) error {
	if _, _, err := splitArgs(member.Args); err != nil {
		return err
	}
	if err := permission.CheckRole(member); err != nil {
		return err
	}
	return program.CheckInstalled(member)
}

// GetVersion implements agent.Adapter.
func (Adapter) GetVersion(ctx context.Context, member team.Member) (string, error) {
	return program.GetVersion(ctx, member)
}

// Run implements agent.Adapter.
func (Adapter) Run(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	err := runAgent(ctx, config, supervisor)
	return subprocess.WrapVersionError(ctx, program, config, err)
}

func runAgent(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	config.Member.Permission = limitMode(config.Member.Permission, config.Policy)
	serverArgs, tuiArgs, err := splitArgs(config.Member.Args)
	if err != nil {
		return err
	}
	server, err := startServer(ctx, config, supervisor, serverArgs)
	if err != nil {
		return err
	}
	defer server.stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	session := startSession(ctx, server, config, supervisor)
	if err := session.openThread(ctx); err != nil {
		return err
	}
	var tui *subprocess.Process
	if !config.Headless {
		args := append([]string{"resume", session.getThreadID(), "--remote", "unix://" + server.socketPath}, tuiArgs...)
		command, err := program.BuildCommand(config, args...)
		if err != nil {
			return err
		}
		tui, err = subprocess.StartTUI(supervisor, command)
		if err != nil {
			return err
		}
		defer tui.Stop()
	}
	session.runAsync(func() error { return session.activate(ctx) })
	return subprocess.Wait(ctx, server.process, tui, session.fatalErrors)
}

// splitArgs divides a member's extra arguments between the server and the TUI. It
// rejects all others: the TUI does not start the thread, so it would ignore most of them.
func splitArgs(args []string) (serverArgs, tuiArgs []string, err error) {
	for index := 0; index < len(args); index++ {
		arg := args[index]
		flag, value, hasValue := strings.Cut(arg, "=")
		switch flag {
		case "--no-alt-screen":
			tuiArgs = append(tuiArgs, arg)
		case "--strict-config":
			serverArgs = append(serverArgs, arg)
		case "--search":
			serverArgs = append(serverArgs, "-c", `web_search="live"`)
		case "-c", "--config", "--enable", "--disable":
			if !hasValue {
				index++
				if index == len(args) {
					return nil, nil, errkind.Usage.Errorf("codex argument %s requires a value", flag)
				}
				value = args[index]
			}
			key, _, _ := strings.Cut(value, "=")
			if isPermissionSetting(key) {
				return nil, nil, errkind.Usage.Errorf("codex setting %s is derived from the permission mode; use --permission-mode", key)
			}
			serverArgs = append(serverArgs, flag, value)
		default:
			return nil, nil, errkind.Usage.Errorf("unsupported argument %q for a codex member; "+
				"pass the setting as -c KEY=VALUE, or use the --model or --permission-mode flag of teams", arg)
		}
	}
	return serverArgs, tuiArgs, nil
}

func isPermissionSetting(key string) bool {
	return slices.Contains([]string{"sandbox_mode", "approval_policy", "approvals_reviewer", "default_permissions"}, strings.TrimSpace(key))
}
