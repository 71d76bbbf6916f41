package settings

import (
	"slices"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/service"
	"teams/team"
)

func TestTemplatesAreValidAndNeedNoTrust(t *testing.T) {
	for _, name := range append(ListPresets(), "") {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			text, err := GetTemplate(name)
			requireNoError(t, err)
			file := env.mustParseTeamFile(string(text))
			assertEqual(t, env.listTrustRequests(file), nil)
			assertMatchesSchema(t, text)
			env.assertValidTeamSpec(file)
		})
	}
}

// assertValidTeamSpec validates the file's owners and dependencies.
func (env fixture) assertValidTeamSpec(file *TeamFile) {
	env.Helper()
	spec := team.Spec{Roster: team.Roster{Project: env.project, Members: file.Members}, Tasks: file.Tasks}
	_, err := service.ValidateSpec(env.Context(), &spec)
	requireNoError(env, err)
}

func TestReadOnlyPresetsAssignEveryTeammateAndDisallowEdits(t *testing.T) {
	for name, expected := range map[string][]string{
		"Review":  {"security", "performance", "tests"},
		"debug":   {"logic", "state", "history"},
		"explore": {"ux", "architecture", "devils-advocate"},
	} {
		file, err := LoadPreset(name)
		requireNoError(t, err)
		var initialOwners []string
		for _, task := range file.Tasks {
			if task.After == nil {
				initialOwners = append(initialOwners, task.Owner)
			}
		}
		assertEqual(t, initialOwners, expected)
		for _, member := range append(file.Members, *file.Lead) {
			canWrite := !slices.Contains(member.Role.DisallowedTools, "Write")
			if canWrite || member.Permission != "" || !strings.Contains(member.Brief, "Change no files") {
				t.Errorf("%s of %s is not read-only: %+v", member.Name, name, member)
			}
		}
	}
}

func TestUnknownPreset(t *testing.T) {
	_, err := LoadPreset("starter")
	assertErrorKind(t, err, errkind.Usage, "review, debug, explore, build")
	_, err = GetTemplate("../presets/review")
	assertErrorKind(t, err, errkind.Usage, "unknown preset")
}
