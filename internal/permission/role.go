package permission

import (
	"slices"

	"teams/internal/errkind"
	"teams/team"
)

// IsEditTool reports whether tool modifies a file. It takes Claude Code's tool names,
// which are also the names in a role.
func IsEditTool(tool string) bool {
	return slices.Contains([]string{"Edit", "Write", "MultiEdit", "NotebookEdit"}, tool)
}

// CheckRole is for agents other than Claude Code. It returns an error if the tool lists
// of member's role restrict anything other than edits.
func CheckRole(member team.Member) error {
	disallowsOtherTools := slices.ContainsFunc(member.Role.DisallowedTools, func(tool string) bool { return !IsEditTool(tool) })
	if len(member.Role.Tools) > 0 || disallowsOtherTools {
		return errkind.Usage.Errorf("%s cannot enforce the tool lists of role %q, which name Claude Code's tools; "+
			"use agent claude, or leave only disallowedTools: Edit, Write", member.Agent, member.Role.Name)
	}
	return nil
}

// IsReadOnly reports whether a member that has passed CheckRole must not edit files.
// Those agents have one tool, or one permission, for all edits.
func IsReadOnly(member team.Member) bool {
	return slices.ContainsFunc(member.Role.DisallowedTools, func(tool string) bool { return tool != "NotebookEdit" })
}
