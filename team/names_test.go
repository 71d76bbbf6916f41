package team_test

import (
	"os"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

func TestNormalizeName(t *testing.T) {
	for input, expected := range map[string]string{" Ann  Lee ": "ann-lee", "API_v2.1": "api_v2.1", "Zoe\u0308": "zo\u00eb"} {
		name, err := team.NormalizeName(input)
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, name, expected)
	}
	invalid := []string{"", " ", "..", "a/b", `a\b`, "-f", "a+b", "a\x1b", "#(x)", strings.Repeat("n", 65), "Lead", "ALL", "human"}
	for _, input := range invalid {
		_, err := team.NormalizeMemberName(input)
		teamtest.RequireError(t, err, errkind.Usage, "name")
	}
}

func TestDeriveName(t *testing.T) {
	for project, expected := range map[string]string{"/src/My App.v2": "my-app-v2", "/src/...": "team"} {
		spec := team.Spec{Roster: team.Roster{Project: project}}
		teamtest.RequireEqual(t, spec.DeriveName(), expected)
	}
}

func TestTextLimits(t *testing.T) {
	teamtest.RequireNoError(t, team.CheckText("the goal", strings.Repeat("x", team.MaxTextBytes)))
	teamtest.RequireError(t, team.CheckText("the goal", strings.Repeat("x", team.MaxTextBytes+1)), errkind.Usage, "limit of 256 KB")
	teamtest.RequireError(t, team.CheckText("the goal", "caf\xe9"), errkind.Usage, "UTF-8")
	teamtest.RequireEqual(t, team.Truncate(strings.Repeat("é", 20), 12), "é… [cut]")
}

func TestParseAgentAndPermissionMode(t *testing.T) {
	agent, err := team.ParseAgent(" Codex ")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, agent, team.Codex)
	_, err = team.ParseAgent("command")
	teamtest.RequireError(t, err, errkind.Usage, "unknown agent")
	for input, expected := range map[string]team.PermissionMode{"manual": team.Manual, "ACCEPTEDITS": team.AcceptEdits} {
		mode, err := team.ParsePermissionMode(input)
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, mode, expected)
	}
	_, err = team.ParsePermissionMode("all")
	teamtest.RequireError(t, err, errkind.Usage, "unknown permission mode")
}

func TestFindProjectRoot(t *testing.T) {
	root := t.TempDir()
	teamtest.RequireNoError(t, os.MkdirAll(root+"/a/b", 0o700))
	teamtest.RequireEqual(t, team.FindProjectRoot(root+"/a/b"), root+"/a/b")
	teamtest.RequireNoError(t, os.Mkdir(root+"/.git", 0o700))
	teamtest.RequireEqual(t, team.FindProjectRoot(root+"/a/b"), root)
}
