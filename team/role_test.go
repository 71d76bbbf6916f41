package team_test

import (
	"testing"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

func TestModelPrecedence(t *testing.T) {
	roster := teamtest.NewRoster(t)
	roster.Template.Agent = team.Claude
	roster.Template.Model = "flag"
	roster.FindMember(roster.Lead).Model = "leads"
	for _, test := range []struct {
		agent                            team.Agent
		memberModel, roleModel, expected string
	}{
		{"", "", "", "flag"},
		{"", "", "sonnet", "sonnet"},
		{"", "own", "sonnet", "own"},
		{"", "Inherit", "sonnet", "leads"},
		{"", "", "inherit", "leads"},
		{team.Codex, "", "inherit", ""},
		{team.Codex, "own", "sonnet", "own"},
	} {
		member := roster.ApplyDefaults(team.Member{Agent: test.agent, Model: test.memberModel, Role: team.Role{Model: test.roleModel}})
		teamtest.RequireEqual(t, member.Model, test.expected)
		teamtest.RequireNoError(t, member.CheckRoleFields())
	}
	member := roster.ApplyDefaults(team.Member{Agent: team.Codex, Role: team.Role{Model: "sonnet"}})
	teamtest.RequireError(t, member.CheckRoleFields(), errkind.Usage, "give the member a model")
}
