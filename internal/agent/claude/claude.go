// Package claude runs Claude Code as a member of a team.
//
// All state is in a session, in the member's supervisor process. The session observes
// Claude Code through three sources: hooks, which `teams hook` processes and the MCP
// server forward to a socket; the status file that `claude agents` reads, for changes
// that fire no hook; and the transcript, for token usage and delivery receipts.
package claude

import (
	"context"
	"slices"
	"strings"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/settings"
	"teams/team"
)

// Adapter runs Claude Code.
type Adapter struct{}

const hooksRequiredReason = "a Claude Code member requires hooks for message delivery, state reporting and the team's permission rules"

func getProgram() agent.Program {
	return agent.Program{Name: "claude", Install: "npm install -g @anthropic-ai/claude-code", MinVersion: "2.1.358"}
}

// Validate implements agent.Adapter.
func (Adapter) Validate(member team.Member) error {
	if _, err := readWrapperSettings(member.Dir, agent.BuildEnv(member)); err != nil { // also if claude is not installed
		return err
	}
	if err := checkRoleArguments(member); err != nil {
		return err
	}
	for _, arg := range member.Args {
		flag, _, _ := strings.Cut(arg, "=")
		if reason := describeFlagConflict(flag); reason != "" {
			return errkind.Usage.Errorf("%s cannot be given %s: %s", member.Name, flag, reason)
		}
	}
	return checkHooksEnabled(member.Dir)
}

// describeFlagConflict returns the reason that a member cannot use flag, or "" if it can.
func describeFlagConflict(flag string) string {
	switch flag {
	case "--bare", "--safe-mode":
		return "it disables hooks, and " + hooksRequiredReason
	case "--settings":
		return "it would replace the team's hooks; put those settings in .claude/settings.local.json"
	case "--append-system-prompt", "--append-system-prompt-file":
		return "it would replace the team's instructions; put the text in the member's brief or role"
	case "-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--no-session-persistence":
		return "the team manages each member's session; use teams resume, or --continue or --from-session before the --"
	case "-p", "--print", "--input-format", "--output-format", "--bg", "--background", "--tmux":
		return "the team's mode determines where a member runs; use teams run or --teammate-mode"
	case "-w", "--worktree":
		return "the team manages its own worktrees; use --worktrees"
	}
	return ""
}

// checkHooksEnabled returns an error if the settings for directory disable hooks.
// Overriding them would also enable the hooks that the user intended to disable.
func checkHooksEnabled(directory string) error {
	loaded, err := settings.Load(directory, "headless")
	if err != nil {
		return err
	}
	for _, setting := range loaded.Values {
		if setting.Value == "true" && slices.Contains([]string{"disableAllHooks", "allowManagedHooksOnly"}, setting.Key) {
			return errkind.Usage.Errorf("%s: %s is true, but %s; set it to false, or choose another --agent",
				setting.Source, setting.Key, hooksRequiredReason)
		}
	}
	return nil
}

// GetVersion implements agent.Adapter.
func (Adapter) GetVersion(ctx context.Context, member team.Member) (string, error) {
	return getProgram().GetVersion(ctx, member)
}
