package claude

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/team"
)

// File names in RunConfig.RuntimeDir.
const (
	rolePromptFile    = "role.md"
	roleMCPConfigFile = "role-mcp.json"
)

// maxArgumentBytes is below Linux's limit of 128 KiB for one argument.
const maxArgumentBytes = 120 << 10

// allServersTools is the entry of a tool list that names the tools of every MCP server.
const allServersTools = "mcp__*"

// agentDefinition is one entry of --agents.
type agentDefinition struct {
	Description     string                    `json:"description"`
	Prompt          string                    `json:"prompt"`
	Tools           []string                  `json:"tools,omitempty"`
	DisallowedTools []string                  `json:"disallowedTools,omitempty"`
	Effort          jsontext.Value            `json:"effort,omitzero"`
	Memory          string                    `json:"memory,omitzero"`
	Color           string                    `json:"color,omitzero"`
	MaxTurns        int                       `json:"maxTurns,omitzero"`
	OmitClaudeMD    bool                      `json:"omitClaudeMd,omitzero"`
	Hooks           map[string]jsontext.Value `json:"hooks,omitempty"`
}

// checkRoleArguments returns an error if member's arguments would replace its role.
func checkRoleArguments(member team.Member) error {
	for _, argument := range member.Args {
		if flag, _, _ := strings.Cut(argument, "="); member.Role.Name != "" && (flag == "--agent" || flag == "--agents") {
			return errkind.Usage.Errorf("%s cannot be given %s: it would replace the role %q", member.Name, flag, member.Role.Name)
		}
	}
	return nil
}

// prepareRole returns the flags that run Claude Code as the member's role, and writes the files that they name.
// The definition is passed by value, with the team's tools added, so that Claude Code gives each field its
// usual effect in any directory and on any host.
func prepareRole(config agent.RunConfig) ([]string, error) {
	role := config.Member.Role
	flags := []string{"--agent=" + role.Name} // an empty name overrides the "agent" setting
	if role.Name == "" || role.IsBuiltIn {
		return flags, nil
	}
	definition := buildAgentDefinition(role)
	if _, err := strconv.Atoi(role.Effort); role.Effort != "" && err != nil {
		flags = append(flags, "--effort="+role.Effort) // before 2.1.361, --agent ignores the definition's effort
	}
	if excludesOtherServers(role) {
		flags = append(flags, "--strict-mcp-config")
	} else if len(role.MCPServers) > 0 { // in a file, because a server's configuration can contain a secret
		path := filepath.Join(config.RuntimeDir, roleMCPConfigFile)
		if err := writeJSONFile(path, map[string]map[string]jsontext.Value{"mcpServers": role.MCPServers}); err != nil {
			return nil, err
		}
		flags = append(flags, "--mcp-config="+path)
	}
	data, err := json.Marshal(map[string]agentDefinition{role.Name: definition})
	if err == nil && len(data) > maxArgumentBytes { // --agents takes a file only with --print
		path := filepath.Join(config.RuntimeDir, rolePromptFile)
		if err := os.WriteFile(path, []byte(definition.Prompt), 0o600); err != nil {
			return nil, err
		}
		flags = append(flags, "--system-prompt-file="+path)
		definition.Prompt = ""
		data, err = json.Marshal(map[string]agentDefinition{role.Name: definition})
	}
	return append(flags, "--agents="+string(data)), err
}

// prependRolePrompt returns the lead's first prompt, preceded by its role's initialPrompt. Claude Code does not submit
// that field with stream input. A teammate receives it with its introduction.
func prependRolePrompt(config agent.RunConfig) string {
	rolePrompt := config.Member.Role.InitialPrompt
	if rolePrompt == "" || !config.IsLead || config.SessionID != "" {
		return config.InitialPrompt
	}
	return strings.TrimSpace(rolePrompt + "\n\n" + config.InitialPrompt)
}

func buildAgentDefinition(role team.Role) agentDefinition {
	definition := agentDefinition{
		Description:     "The role of this team member.",
		DisallowedTools: listRoleDisallowedTools(role),
		Memory:          role.Memory,
		Color:           role.Color,
		MaxTurns:        role.MaxTurns,
		OmitClaudeMD:    role.OmitClaudeMD,
		Hooks:           role.SessionHooks,
	}
	if role.IsSystemPrompt {
		definition.Prompt = role.Prompt
	}
	if len(role.Tools) > 0 {
		definition.Tools = append(slices.Clone(role.Tools), team.TeamServerTools)
	}
	if _, err := strconv.Atoi(role.Effort); err == nil {
		definition.Effort = jsontext.Value(role.Effort)
	}
	return definition
}

// listRoleDisallowedTools returns role.DisallowedTools without the entries that would remove the team's tools.
func listRoleDisallowedTools(role team.Role) []string {
	return slices.DeleteFunc(slices.Clone(role.DisallowedTools), func(tool string) bool {
		return tool == allServersTools || tool == team.TeamServerTools || tool == team.TeamServerTools+"__*"
	})
}

// excludesOtherServers reports whether nothing in role can use an MCP server other than the team's,
// so that none needs to start. A subagent or a hook could.
func excludesOtherServers(role team.Role) bool {
	if slices.Contains(role.DisallowedTools, allServersTools) {
		return true
	}
	canUseOtherServer := func(tool string) bool {
		name, _, _ := strings.Cut(tool, "(")
		isTeamTool := name == team.TeamServerTools || strings.HasPrefix(name, team.TeamServerTools+"__")
		return name == "Agent" || name == "Task" || strings.Contains(name, "McpResource") || strings.HasPrefix(name, "mcp__") && !isTeamTool
	}
	return len(role.Tools) > 0 && len(role.SessionHooks) == 0 && !slices.ContainsFunc(role.Tools, canUseOtherServer)
}
