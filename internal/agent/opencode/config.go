package opencode

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/permission"
	"teams/team"
)

// configContentVar holds settings that OpenCode merges over its configuration files.
const configContentVar = "OPENCODE_CONFIG_CONTENT"

// OpenCode's built-in agents, for before and after plan approval.
const (
	planAgent  = "plan"
	buildAgent = "build"
)

// mcpTimeoutMillis is an hour, because a call can wait for a task's check or a hook.
const mcpTimeoutMillis = 3_600_000

func getInitialAgent(mode team.PermissionMode) string {
	if mode == team.Plan {
		return planAgent
	}
	return buildAgent
}

// configContent is the part of OpenCode's settings that the adapter extends. If the
// user has also set configContentVar, its other fields are preserved in order.
type configContent struct {
	Model        string                     `json:"model,omitzero"`
	DefaultAgent string                     `json:"default_agent"`
	Instructions []string                   `json:"instructions"`
	MCP          map[string]mcpServerConfig `json:"mcp"`
	Permission   permissionConfig           `json:"permission"`
	Agents       map[string]agentConfig     `json:"agent"`
	Experimental struct {
		// Without it, one denial also denies the concurrent calls and ends the turn.
		ContinueOnDeny bool           `json:"continue_loop_on_deny"`
		UnknownFields  jsontext.Value `json:",embed"`
	} `json:"experimental"`
	UnknownFields jsontext.Value `json:",embed"`
}

type mcpServerConfig struct {
	Type          string            `json:"type,omitzero"`
	Command       []string          `json:"command,omitempty"`
	Environment   map[string]string `json:"environment,omitempty"`
	Enabled       *bool             `json:"enabled,omitzero"`
	TimeoutMillis int               `json:"timeout,omitzero"`
	UnknownFields jsontext.Value    `json:",embed"`
}

type agentConfig struct {
	Permission    permissionConfig `json:"permission"`
	UnknownFields jsontext.Value   `json:",embed"`
}

// permissionConfig makes every call with side effects a permission request in every mode,
// so that file leases are enforced, for subagents too. The last matching rule wins. The
// double asterisk keeps an adapter rule from replacing a user rule with the same key, and
// marks it for ruleset.evaluateUserRules to skip.
type permissionConfig struct {
	UserRules jsontext.Value `json:",embed"`
	Edit      ruleAction     `json:"edit**,omitzero"`
	Shell     ruleAction     `json:"bash**,omitzero"`
	Web       ruleAction     `json:"web**,omitzero"`
	Task      ruleAction     `json:"task**,omitzero"`
	MCP       ruleAction     `json:"*_**,omitzero"` // MCP tools are named SERVER_TOOL
	Plan      ruleAction     `json:"plan_e**,omitzero"`
	Teams     ruleAction     `json:"teams_**,omitzero"`
}

// MarshalJSON writes the user's rules first; by default an embedded value comes last.
func (config permissionConfig) MarshalJSON() ([]byte, error) {
	type withoutMarshaler permissionConfig
	userRules := config.UserRules
	config.UserRules = nil
	adapterRules, err := json.Marshal(withoutMarshaler(config))
	switch {
	case err != nil:
		return nil, err
	case len(userRules) <= len("{}"):
		return adapterRules, nil
	case len(adapterRules) <= len("{}"):
		return userRules, nil
	}
	return []byte(string(userRules[:len(userRules)-1]) + "," + string(adapterRules[1:])), nil
}

// buildConfigContent returns a member's value of configContentVar. It writes the
// system prompt to a file in config.RuntimeDir, to which the value refers.
func buildConfigContent(config agent.RunConfig) (string, error) {
	content := configContent{MCP: map[string]mcpServerConfig{}, Agents: map[string]agentConfig{}}
	if userContent := agent.Getenv(config.Env, configContentVar); userContent != "" {
		if err := json.Unmarshal([]byte(userContent), &content); err != nil {
			return "", errkind.Usage.Errorf("cannot extend %s (%w); move those settings to opencode.json", configContentVar, err)
		}
	}
	promptPath, err := writeSystemPrompt(config)
	if err != nil {
		return "", err
	}
	content.Instructions = append(content.Instructions, promptPath)
	content.Model = cmp.Or(config.Member.Model, content.Model)
	content.DefaultAgent = getInitialAgent(config.Member.Permission)
	content.Experimental.ContinueOnDeny = true
	content.MCP["teams"] = buildMCPServerConfig(config)
	content.addPermissionRules(config.Member)
	data, err := json.Marshal(content, json.Deterministic(true))
	return string(data), err
}

func buildMCPServerConfig(config agent.RunConfig) mcpServerConfig {
	environment := map[string]string{}
	for _, variable := range config.MCPEnv {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	return mcpServerConfig{
		Type: "local", Command: config.MCPCommand, Environment: environment, Enabled: new(true), TimeoutMillis: mcpTimeoutMillis,
	}
}

func (content *configContent) addPermissionRules(member team.Member) {
	rules := permissionConfig{
		Edit: actionAsk, Shell: actionAsk, Web: actionAsk, Task: actionAsk, MCP: actionAsk, Plan: actionDeny, Teams: actionAllow,
	}
	if permission.IsReadOnly(member) {
		rules.Edit = actionDeny
	}
	rules.UserRules = content.Permission.UserRules
	content.Permission = rules
	// An agent's rules are evaluated after the global rules, so each agent needs a copy.
	for agentName, planToolAction := range map[string]ruleAction{buildAgent: actionDeny, planAgent: actionAllow} {
		userConfig := content.Agents[agentName]
		rules.UserRules = userConfig.Permission.UserRules
		rules.Plan = planToolAction
		content.Agents[agentName] = agentConfig{Permission: rules, UnknownFields: userConfig.UnknownFields}
	}
}
