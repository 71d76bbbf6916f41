package team

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"teams/internal/errkind"
)

// TeamServerTools is the entry of a tool list that names all of the team's tools.
const TeamServerTools = "mcp__teams"

// Role is an agent definition, read when the member joins. It refers to no file, so it can be sent to another host.
type Role struct {
	Name   string `json:"name,omitzero"`
	Prompt string `json:"prompt,omitzero"`
	// IsSystemPrompt is true if Prompt replaces Claude Code's system prompt. Otherwise it is part of the first message.
	IsSystemPrompt bool `json:"isSystemPrompt,omitzero"`
	// IsBuiltIn is true if Claude Code has its own definition of Name.
	IsBuiltIn       bool     `json:"isBuiltIn,omitzero"`
	Tools           []string `json:"tools,omitempty"` // empty allows all tools
	DisallowedTools []string `json:"disallowedTools,omitempty"`
	// Model is the definition's model, until ApplyDefaults has moved it to the member.
	Model         string `json:"model,omitzero"`
	Effort        string `json:"effort,omitzero"` // a level or an integer
	Memory        string `json:"memory,omitzero"`
	Color         string `json:"color,omitzero"`
	InitialPrompt string `json:"initialPrompt,omitzero"`
	MaxTurns      int    `json:"maxTurns,omitzero"`
	OmitClaudeMD  bool   `json:"omitClaudeMd,omitzero"`
	// UsesSkills keeps Claude Code's bundled skills for a teammate. SkillText is the content of the skills to preload.
	UsesSkills bool   `json:"usesSkills,omitzero"`
	SkillText  string `json:"skillText,omitzero"`
	// SessionHooks and MCPServers are in Claude Code's format, by event and by server name.
	SessionHooks map[string]jsontext.Value `json:"sessionHooks,omitempty"`
	MCPServers   map[string]jsontext.Value `json:"mcpServers,omitempty"`
	// TeamHooks run after the team's hooks, for this member's events.
	TeamHooks Hooks `json:"teamHooks,omitzero"`
}

// HasRoleSystemPrompt reports whether the member's agent receives Role.Prompt as its system prompt.
func (m *Member) HasRoleSystemPrompt() bool { return m.Agent == Claude && m.Role.IsSystemPrompt }

// CheckRoleFields returns a usage error if the member's role has a field that only Claude Code implements,
// and the member is another agent.
func (m *Member) CheckRoleFields() error {
	if m.Agent == Claude {
		return nil
	}
	role := &m.Role
	var fields []string
	for field, isSet := range map[string]bool{
		"effort": role.Effort != "", "memory": role.Memory != "", "initialPrompt": role.InitialPrompt != "",
		"maxTurns": role.MaxTurns != 0, "omitClaudeMd": role.OmitClaudeMD, "skills": role.UsesSkills,
		"hooks": len(role.SessionHooks) > 0, "mcpServers": len(role.MCPServers) > 0,
	} {
		if isSet {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	switch {
	case len(fields) > 0:
		return errkind.Usage.Errorf("%s cannot apply these fields of role %q: %s; use agent claude, or remove them from the role",
			m.Agent, role.Name, strings.Join(fields, ", "))
	case role.Model != "" && m.Model == "":
		return errkind.Usage.Errorf("%s cannot use the model %q of role %q, which is a name of Claude Code's; "+
			"use agent claude, or give the member a model", m.Agent, role.Model, role.Name)
	}
	return nil
}

// applyRoleModel gives member its role's model if it has none, and resolves "inherit". It leaves
// member.Model empty if the template's model applies.
func (r *Roster) applyRoleModel(member *Member) {
	if member.Agent == Claude || IsInheritModel(member.Role.Model) {
		member.Model = cmp.Or(member.Model, member.Role.Model)
		member.Role.Model = ""
	}
	if !IsInheritModel(member.Model) {
		return
	}
	member.Model = ""
	if lead := r.FindMember(r.Lead); lead != nil && lead.Agent == member.Agent {
		member.Model = lead.Model
	}
}

// IsInheritModel reports whether model is "inherit", which selects the lead's model.
func IsInheritModel(model string) bool { return strings.EqualFold(strings.TrimSpace(model), "inherit") }

// GetHooks returns the team's hooks, followed by those of the role of memberName.
func (r *Roster) GetHooks(memberName string) Hooks {
	member := r.FindMember(memberName)
	if member == nil {
		return r.Hooks
	}
	roleHooks := member.Role.TeamHooks
	return Hooks{
		TeammateIdle:  slices.Concat(r.Hooks.TeammateIdle, roleHooks.TeammateIdle),
		TaskCreated:   slices.Concat(r.Hooks.TaskCreated, roleHooks.TaskCreated),
		TaskCompleted: slices.Concat(r.Hooks.TaskCompleted, roleHooks.TaskCompleted),
	}
}
