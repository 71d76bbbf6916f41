package claude

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/agent"
)

// maxHookTimeoutSeconds is 20 days, just under the maximum delay of a JavaScript timer.
const maxHookTimeoutSeconds = 20 * 24 * 60 * 60

// writeConfigFiles writes the settings, MCP configuration and system prompt to config.RuntimeDir.
func writeConfigFiles(config agent.RunConfig) error {
	systemPrompt, _ := splitSystemPrompt(config)
	return errors.Join(
		writeSettingsFile(config, buildSettings(config)),
		writeJSONFile(filepath.Join(config.RuntimeDir, mcpConfigFile), buildMCPConfig(config)),
		os.WriteFile(filepath.Join(config.RuntimeDir, systemPromptFile), []byte(systemPrompt), 0o600),
		writeMod(config),
	)
}

type settingsDocument struct {
	// Bundled skills and automatic memory would be 8.6 kB of each of a teammate's contexts.
	DisableBundledSkills bool  `json:"disableBundledSkills,omitzero"`
	AutoMemory           *bool `json:"autoMemoryEnabled,omitzero"`

	Env      map[string]string `json:"env"`
	CacheTTL string            `json:"promptCacheTtl,omitzero"`
	// PromptSuggestions is always false: a suggestion costs a model call after every turn.
	PromptSuggestions bool `json:"promptSuggestionEnabled"`
	// The agent view, which the Left key opens, would move the session out of the supervised process.
	DisableAgentView bool                   `json:"disableAgentView"`
	Hooks            map[string][]hookGroup `json:"hooks"`
}

type hookGroup struct {
	Matcher string     `json:"matcher,omitzero"`
	Hooks   []hookSpec `json:"hooks"`
}

type hookSpec struct {
	Type           string        `json:"type"`
	Command        string        `json:"command,omitzero"`
	Args           []string      `json:"args,omitzero"`
	Server         string        `json:"server,omitzero"`
	Tool           string        `json:"tool,omitzero"`
	Input          *mcpHookEvent `json:"input,omitzero"`
	TimeoutSeconds int           `json:"timeout,omitzero"`
	Async          bool          `json:"async,omitzero"`
	Rewake         bool          `json:"asyncRewake,omitzero"`
	RewakeMessage  string        `json:"rewakeMessage,omitzero"`
	RewakeSummary  string        `json:"rewakeSummary,omitzero"`
}

func buildSettings(config agent.RunConfig) settingsDocument {
	executable := config.MCPCommand[0] // pinned for the run, unlike os.Executable
	newProcessHook := func(role hookRole) hookSpec {
		socketPath := filepath.Join(config.RuntimeDir, processHookSocket)
		return hookSpec{Type: "command", Command: executable, Args: []string{"hook", string(role), socketPath}}
	}
	matchAll := func(hooks ...hookSpec) []hookGroup { return []hookGroup{{Hooks: hooks}} }

	delivery := newProcessHook(roleDelivery)
	delivery.TimeoutSeconds = maxHookTimeoutSeconds
	delivery.Rewake = true
	delivery.RewakeMessage = "From your team:"
	delivery.RewakeSummary = "Message from the team"
	delivery.Async = true // otherwise a headless start blocks on it

	// A call to the MCP server saves the start of a process, and delays the first prompt
	// until the tools are loaded. Two events need a process: SessionStart precedes the MCP
	// connection, and Claude Code cancels a PermissionRequest by killing its process.
	mcpHook := hookSpec{Type: "mcp_tool", Server: "teams", Tool: agent.HookTool, Input: buildEventTemplate()}
	toolHook := mcpHook
	toolHook.TimeoutSeconds = maxHookTimeoutSeconds // a pause holds it
	hooks := map[string][]hookGroup{
		"SessionStart":     matchAll(newProcessHook(roleBlocking), delivery),
		"UserPromptSubmit": matchAll(mcpHook, delivery),
		"Stop":             matchAll(mcpHook, delivery),
		"StopFailure":      matchAll(mcpHook, delivery),
		"PreCompact":       matchAll(mcpHook),
		"PostCompact":      matchAll(mcpHook),
		// Any hook adds latency to a call, and the team's tools need no check. The exception
		// is spawn_teammates, because a new teammate inherits the mode that the hook reports.
		"PreToolUse": {{Matcher: "^(?!mcp__teams__(?!spawn))", Hooks: []hookSpec{toolHook}}},
	}
	if removesTools(config.Member.Role) {
		hooks["PostToolBatch"] = append(hooks["PostToolBatch"], matchAll(mcpHook)...)
	}
	if !config.Headless { // a headless agent sends permission requests on its output stream
		permissionHook := newProcessHook(roleBlocking)
		permissionHook.TimeoutSeconds = maxHookTimeoutSeconds
		hooks["PermissionRequest"] = matchAll(permissionHook)
	}
	isLean := !config.IsLead && !config.Member.Fork // a fork reads the lead's from the cache
	var autoMemory *bool
	// In a pane the memory rules are part of the system prompt, which must equal the lead's.
	if isLean && config.Headless && config.Member.Role.Memory == "" {
		autoMemory = new(false)
	}
	return settingsDocument{
		DisableBundledSkills: isLean && !config.Member.Role.UsesSkills,
		AutoMemory:           autoMemory,
		Env: map[string]string{
			// In the process environment, a "1" in the user's settings would override this.
			"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "0",
			// The task tools must exist, deferred, for a call to reach redirectNativeTool. The reminder would recommend them.
			"CLAUDE_CODE_ENABLE_TODO_TOOLS":  "1",
			"CLAUDE_CODE_TODO_REMINDER_MODE": "off",
			// A completion waits for its check. Moved to the background, it would be repeated.
			"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "0",
		},
		CacheTTL:         config.CacheTTL,
		Hooks:            hooks,
		DisableAgentView: true,
	}
}

type mcpConfigDocument struct {
	Servers map[string]mcpServerSpec `json:"mcpServers"`
}

type mcpServerSpec struct {
	Command    string            `json:"command"`
	Args       []string          `json:"args"`
	Env        map[string]string `json:"env"`
	AlwaysLoad bool              `json:"alwaysLoad"`
}

func buildMCPConfig(config agent.RunConfig) mcpConfigDocument {
	env := map[string]string{
		agent.MCPReadySocketVar: filepath.Join(config.RuntimeDir, mcpReadySocket),
		agent.MCPHookSocketVar:  filepath.Join(config.RuntimeDir, mcpHookSocket),
	}
	for _, entry := range config.MCPEnv {
		key, value, _ := strings.Cut(entry, "=")
		env[key] = value
	}
	server := mcpServerSpec{Command: config.MCPCommand[0], Args: config.MCPCommand[1:], Env: env, AlwaysLoad: true}
	return mcpConfigDocument{Servers: map[string]mcpServerSpec{"teams": server}}
}

func writeJSONFile[T any](path string, document T) error {
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
