package claude

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/agent"
)

// File names in RunConfig.RuntimeDir.
const (
	processHookSocket = "hook"
	mcpReadySocket    = "tools"
	mcpHookSocket     = "event"
	settingsFile      = "settings.json"
	mcpConfigFile     = "mcp.json"
	systemPromptFile  = "system.md"
)

// buildCommand returns the command that runs Claude Code with the files of writeConfigFiles.
func buildCommand(config agent.RunConfig) (*exec.Cmd, error) {
	member := config.Member
	args := []string{
		"--name=" + member.Name,
		"--settings=" + filepath.Join(config.RuntimeDir, settingsFile),
		"--mcp-config=" + filepath.Join(config.RuntimeDir, mcpConfigFile),
		"--append-system-prompt-file=" + filepath.Join(config.RuntimeDir, systemPromptFile),
		"--plugin-dir=" + filepath.Join(config.RuntimeDir, modDirectory),
		// With this flag, members in different directories share a cached system prompt.
		"--exclude-dynamic-system-prompt-sections",
		"--allowedTools=mcp__teams",
		"--disallowedTools=" + strings.Join(listDisallowedTools(config), ","),
	}
	roleFlags, err := prepareRole(config)
	if err != nil {
		return nil, err
	}
	args = append(args, roleFlags...)
	if config.SessionID != "" {
		args = append(args, "--resume="+config.SessionID)
	}
	if config.ForkedSessionID != "" {
		args = append(args, "--resume="+config.ForkedSessionID, "--fork-session")
	}
	if member.Model != "" {
		args = append(args, "--model="+member.Model)
	}
	if member.Permission != "" {
		args = append(args, "--permission-mode="+string(member.Permission))
	}
	if config.Headless {
		args = append(args, "--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--permission-prompt-tool=stdio")
	}
	cmd, err := getProgram().BuildCommand(config, append(args, member.Args...)...)
	if err != nil {
		return nil, err
	}
	cmd.Env = addRetryLimit(slices.DeleteFunc(slices.Clone(config.Env), isParentSessionVariable))
	return cmd, nil
}

func listDisallowedTools(config agent.RunConfig) []string {
	// ListAgents names sessions that a member cannot message; see redirectNativeTool.
	// The list does not depend on IsLead: members share a cached prefix only if their tools are equal.
	return append([]string{"ListAgents"}, listRoleDisallowedTools(config.Member.Role)...)
}

// isParentSessionVariable reports whether the KEY=value entry was set by a Claude Code
// session that `teams` itself was run from.
func isParentSessionVariable(entry string) bool {
	key, _, _ := strings.Cut(entry, "=")
	switch key {
	case "CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE",
		messageSocketVar, messageTokenVar, "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION",
		"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_AGENT":
		return true
	}
	return false
}

// getConfigDirectory returns Claude Code's configuration directory in the member's environment.
func getConfigDirectory(config agent.RunConfig) string {
	directory := cmp.Or(agent.Getenv(config.Env, "CLAUDE_CONFIG_DIR"), filepath.Join(agent.Getenv(config.Env, "HOME"), ".claude"))
	if filepath.IsAbs(directory) {
		return directory
	}
	return filepath.Join(config.Member.Dir, directory)
}
