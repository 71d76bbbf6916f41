package doctor

import (
	"os"
	"slices"

	"teams/internal/agent"
	"teams/settings"
	"teams/team"
)

// checkMemberSettings reports what would delay the members of roster, and the settings that they would not get.
func (c *projectConfig) checkMemberSettings(roster *team.Roster) []Check {
	var checks []Check
	addWarning := func(name, detail, fix string) {
		checks = append(checks, Check{Name: name, Status: Warning, Detail: detail, Fix: fix})
	}
	if slices.ContainsFunc(roster.Members, func(member team.Member) bool { return member.Agent == team.Claude }) {
		if !settings.IsTrustedInClaudeCode(roster.Project) {
			addWarning("trust", roster.Project+" is untrusted in Claude Code, so the lead will show its trust dialog before teammates start",
				"answer it there, or run `claude` in that directory once")
		}
		if path := agent.FindShellAlias(os.Getenv("HOME"), "claude"); path != "" {
			addWarning("setting", path+" defines claude as a shell alias or function, whose arguments will not apply to members",
				"pass them after `--`, or move them to your settings")
		}
	}
	for _, description := range c.settings.ListInapplicableSettings(roster) {
		addWarning("setting", description, "if a member needs it, run that member as Claude Code at the project's root")
	}
	return checks
}
