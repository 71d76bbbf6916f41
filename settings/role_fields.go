package settings

import (
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"
	"strings"

	"teams/team"
)

// buildRole converts definition. Like Claude Code, it skips a field that has an invalid value.
func (l *RoleLoader) buildRole(definition *agentDefinition) (team.Role, error) {
	role := team.Role{
		Name:            definition.name,
		Prompt:          definition.body,
		IsSystemPrompt:  true,
		Tools:           definition.listAllowedTools(),
		DisallowedTools: definition.getNames("disallowedTools"),
		Model:           definition.getString("model"),
		Memory:          l.getEnum(definition, "memory", "user", "project", "local"),
		OmitClaudeMD:    normalize(definition.getString("omitClaudeMd")) == "true",
	}
	colors := []string{"red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan"}
	if color := definition.getString("color"); slices.Contains(colors, color) {
		role.Color = color
	}
	if effort, err := strconv.Atoi(definition.getString("effort")); err == nil {
		role.Effort = strconv.Itoa(effort)
	} else {
		role.Effort = l.getEnum(definition, "effort", "low", "medium", "high", "xhigh", "max")
	}
	if maxTurns, err := strconv.Atoi(definition.getString("maxTurns")); err == nil {
		role.MaxTurns = max(maxTurns, 0)
	}
	if err := l.addSkills(definition, &role); err != nil {
		return team.Role{}, err
	}
	if err := definition.checkTextSize(0, "the role's prompt", role.Prompt); err != nil {
		return team.Role{}, err
	}
	if definition.plugin != nil { // Claude Code ignores the remaining fields in a plugin
		role.Prompt = strings.ReplaceAll(definition.plugin.expandVariables(role.Prompt), "${CLAUDE_PROJECT_DIR}", l.settings.project)
		return role, nil
	}
	role.InitialPrompt = definition.getString("initialPrompt")
	if err := l.addHooks(definition, &role); err != nil {
		return team.Role{}, err
	}
	var err error
	role.MCPServers, err = definition.parseMCPServers()
	return role, err
}

// listAllowedTools returns nil if the definition allows all tools. An empty value allows only the team's.
func (d *agentDefinition) listAllowedTools() []string {
	tools := d.getNames("tools")
	switch {
	case d.fields["tools"] == nil || slices.Contains(tools, "*"):
		return nil
	case len(tools) == 0:
		return []string{team.TeamServerTools}
	}
	return tools
}

// getEnum returns the value of key if it is one of validValues. For another value it adds a warning and returns "".
func (l *RoleLoader) getEnum(definition *agentDefinition, key string, validValues ...string) string {
	value := normalize(definition.getString(key))
	if value == "" || slices.Contains(validValues, value) {
		return value
	}
	l.addWarning(definition.errorf(0, "%s %.40q is ignored; use one of %s", key, value, strings.Join(validValues, ", ")).Error())
	return ""
}

// parsePermissionMode returns the definition's mode, or "" if it has no valid one.
func (l *RoleLoader) parsePermissionMode(definition *agentDefinition) team.PermissionMode {
	value := definition.getString("permissionMode")
	if value == "" || definition.plugin != nil {
		return ""
	}
	mode, err := team.ParsePermissionMode(value)
	if err != nil {
		l.addWarning(definition.errorf(0, "permissionMode is ignored: %w", err).Error())
	}
	return mode
}

func (l *RoleLoader) addSkills(definition *agentDefinition, role *team.Role) error {
	for _, name := range definition.getNames("skills") {
		role.UsesSkills = true
		found, err := l.settings.findSkill(name, l.workingDirectory)
		if err != nil {
			return err
		}
		if found == nil {
			l.addWarning(definition.errorf(0, "the skill %.80q is not preloaded, because no skill file has that name", name).Error())
			continue
		}
		role.SkillText += found.formatText(name)
		if err := definition.checkTextSize(0, "the text of the role's skills", role.SkillText); err != nil {
			return err
		}
	}
	return nil
}

// isSessionHookEvent reports whether Claude Code itself runs the hooks of event.
func isSessionHookEvent(event string) bool {
	return slices.Contains([]string{
		"ConfigChange", "CwdChanged", "DirectoryAdded", "Elicitation", "ElicitationResult", "FileChanged", "InstructionsLoaded",
		"MessageDisplay", "Notification", "PermissionDenied", "PermissionRequest", "PostCompact", "PostModelSwitch", "PostToolBatch",
		"PostToolUse", "PostToolUseFailure", "PreCompact", "PreModelSwitch", "PreToolUse", "SessionEnd", "SessionStart", "Setup", "Stop",
		"StopFailure", "SubagentStart", "SubagentStop", "UserPromptExpansion", "UserPromptSubmit", "WorktreeCreate", "WorktreeRemove",
	}, event)
}

func (l *RoleLoader) addHooks(definition *agentDefinition, role *team.Role) error {
	data, err := definition.getJSON("hooks")
	if err != nil || data == nil {
		return err
	}
	var groupsByEvent map[string]jsontext.Value
	teamLayer := &layer{sourceFile: &sourceFile{path: definition.path}}
	isValid := decodeLenientJSON(data, &groupsByEvent) == nil && decodeLenientJSON(data, &teamLayer.document.Hooks) == nil
	if !isValid {
		l.addWarning(definition.errorf(0, "hooks is ignored; it must map each event to a list of groups").Error())
		return nil
	}
	warnings, err := teamLayer.parseHooks()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		l.addWarning(warning)
	}
	role.TeamHooks = teamLayer.hooks
	for _, event := range listHookEvents(&role.TeamHooks) {
		delete(groupsByEvent, event.name)
	}
	for _, event := range slices.Sorted(maps.Keys(groupsByEvent)) {
		if !isSessionHookEvent(event) || groupsByEvent[event].Kind() != '[' {
			l.addWarning(definition.errorf(0, "hooks.%.40s is ignored; it is not a known event with a list of groups", event).Error())
			delete(groupsByEvent, event)
		}
	}
	if len(groupsByEvent) > 0 {
		role.SessionHooks = groupsByEvent
	}
	return nil
}

// parseMCPServers returns the servers that the definition configures inline. An entry that is
// only a name refers to a server that the session has already.
func (d *agentDefinition) parseMCPServers() (map[string]jsontext.Value, error) {
	data, err := d.getJSON("mcpServers")
	if data.Kind() != '[' {
		return nil, err
	}
	var servers map[string]jsontext.Value
	for _, entry := range listDeclarations(data) {
		var inlineServers map[string]jsontext.Value
		if decodeLenientJSON(entry, &inlineServers) == nil {
			servers = mergeMaps(servers, inlineServers)
		}
	}
	if servers["teams"] != nil {
		return nil, d.errorf(0, `mcpServers: "teams" is the name of the team's own server; rename it`)
	}
	return servers, nil
}
