package settings

import (
	"cmp"
	"encoding/json/jsontext"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

// maxListedRoles bounds the names in the error for an unknown role.
const maxListedRoles = 60

// RoleLoader resolves role names to the agent definitions that Claude Code loads in one directory.
type RoleLoader struct {
	// Warnings describes each field of the applied roles that has no effect.
	Warnings []string

	settings         *Settings
	workingDirectory string
	definitions      []*agentDefinition // in descending order of precedence; read on first use
	invalidFiles     map[string]error   // by normalized file stem
	trustRequests    []TrustRequest
}

// agentDefinition is a Markdown file in an agents directory.
type agentDefinition struct {
	*markdownFile
	name   string  // a plugin's has the prefix "PLUGIN:"
	plugin *plugin // nil unless it is a plugin's
}

// NewRoleLoader returns a loader for a team that was started in workingDirectory.
func (s *Settings) NewRoleLoader(workingDirectory string) *RoleLoader {
	return &RoleLoader{settings: s, workingDirectory: workingDirectory}
}

// ApplyRole sets member.Role from the agent definition named member.Role.Name. Tools that member
// already disallows stay disallowed. The definition's permission mode applies if member has none and
// it is no more permissive than the default. With a blank role name it does nothing.
// The member must not start unless ListTrustRequests returns nothing.
func (l *RoleLoader) ApplyRole(member *team.Member) error {
	if isBlank(member.Role.Name) {
		return nil
	}
	role, definition, err := l.loadRole(member.Role.Name)
	if err != nil {
		return err
	}
	disallowedTools := slices.Concat(member.Role.DisallowedTools, role.DisallowedTools)
	slices.Sort(disallowedTools)
	role.DisallowedTools = slices.Compact(disallowedTools)
	member.Role = role
	if definition == nil {
		return nil
	}
	if mode := l.parsePermissionMode(definition); member.Permission == "" && !mode.MorePermissiveThan(team.Manual) {
		member.Permission = mode
	}
	member.Worktree = member.Worktree || definition.getString("isolation") == "worktree"
	l.addTrustRequest(definition, role)
	return nil
}

// GetMainAgent returns the role that the "agent" setting names. If there is no such role, it adds
// a warning and returns "", because Claude Code then starts with no agent.
func (l *RoleLoader) GetMainAgent() string {
	name := l.settings.MainAgent
	if name == "" {
		return ""
	}
	if _, _, err := l.loadRole(name); err != nil {
		l.addWarning(`the "agent" setting does not apply to the lead: ` + err.Error())
		return ""
	}
	return name
}

// loadRole returns the role named roleName and its definition, which is nil for a built-in role.
func (l *RoleLoader) loadRole(roleName string) (team.Role, *agentDefinition, error) {
	if err := l.readDefinitions(); err != nil {
		return team.Role{}, nil, err
	}
	roleName = strings.TrimSpace(roleName)
	index := slices.IndexFunc(l.definitions, func(definition *agentDefinition) bool { return definition.name == roleName })
	if index < 0 {
		index = slices.IndexFunc(l.definitions, func(definition *agentDefinition) bool { return strings.EqualFold(definition.name, roleName) })
	}
	if index < 0 {
		if err := l.invalidFiles[normalize(roleName)]; err != nil {
			return team.Role{}, nil, err
		}
		for _, role := range listBuiltInRoles() {
			if strings.EqualFold(role.Name, roleName) {
				return role, nil, nil
			}
		}
		index = slices.IndexFunc(l.definitions, func(definition *agentDefinition) bool { return definition.hasAlias(roleName) })
	}
	if index < 0 {
		return team.Role{}, nil, l.newUnknownRoleError(roleName)
	}
	role, err := l.buildRole(l.definitions[index])
	return role, l.definitions[index], err
}

// hasAlias reports whether roleName is a plugin agent's name without its prefix, or PLUGIN:FILE.
func (d *agentDefinition) hasAlias(roleName string) bool {
	return d.plugin != nil && (strings.HasSuffix(normalize(d.name), ":"+normalize(roleName)) ||
		strings.EqualFold(d.plugin.name+":"+getFileStem(d.path), roleName))
}

// listBuiltInRoles returns the agents that are part of Claude Code. The last two have tool lists that
// exclude the team's tools and cannot be extended, so they are redefined, without their prompts.
func listBuiltInRoles() []team.Role {
	editTools := []string{"Edit", "NotebookEdit", "Write"}
	return []team.Role{
		{Name: "claude", IsBuiltIn: true},
		{Name: "general-purpose", IsBuiltIn: true},
		{Name: "Explore", IsBuiltIn: true, DisallowedTools: editTools},
		{Name: "Plan", IsBuiltIn: true, DisallowedTools: editTools},
		{Name: "claude-code-guide", Model: "haiku", Tools: []string{"Bash", "Read", "WebFetch", "WebSearch"}},
		{Name: "statusline-setup", Model: "sonnet", Tools: []string{"Read", "Edit"}},
	}
}

func (l *RoleLoader) newUnknownRoleError(roleName string) error {
	var names []string
	for _, definition := range l.definitions {
		names = append(names, sanitize.Line(definition.name, 64))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > maxListedRoles {
		names = append(names[:maxListedRoles], "…")
	}
	for _, role := range listBuiltInRoles() {
		names = append(names, role.Name)
	}
	return errkind.Usage.Errorf("unknown role %.80q; use one of %s, or define it in %s",
		roleName, strings.Join(names, ", "), filepath.Join(l.settings.project, ".claude", "agents"))
}

func (l *RoleLoader) readDefinitions() error {
	if l.invalidFiles != nil {
		return nil
	}
	directories, err := l.settings.listClaudeDirectories(l.workingDirectory)
	if err != nil {
		return err
	}
	l.invalidFiles = map[string]error{}
	for _, directory := range directories {
		l.addDefinitions(filepath.Join(directory, "agents"), nil)
	}
	for _, enabled := range l.settings.plugins {
		for _, path := range enabled.listComponentPaths("agents", func(manifest pluginManifest) jsontext.Value { return manifest.Agents }) {
			l.addDefinitions(path, enabled)
		}
	}
	return nil
}

// addDefinitions reads the definitions at or below root. owner is their plugin, or nil.
func (l *RoleLoader) addDefinitions(root string, owner *plugin) {
	for _, path := range listMarkdownFiles(root) {
		file, err := readMarkdownFile(path)
		if err == nil && owner == nil && !file.hasFrontMatter {
			err = file.errorf(1, "an agent definition starts with front matter between two --- lines")
		}
		if err != nil {
			logging.DebugOnError(err, "read agent definition")
			l.invalidFiles[normalize(getFileStem(path))] = err
			continue
		}
		name := cmp.Or(file.getString("name"), getFileStem(path))
		if owner != nil {
			name = owner.name + ":" + getNamespace(root, path) + name
		}
		l.definitions = append(l.definitions, &agentDefinition{markdownFile: file, name: name, plugin: owner})
	}
}

func (l *RoleLoader) addWarning(warning string) {
	if !slices.Contains(l.Warnings, warning) {
		l.Warnings = append(l.Warnings, warning)
	}
}
