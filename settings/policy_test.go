package settings

import (
	"strings"
	"testing"

	"teams/backends"
	"teams/team"
)

func TestLoadPolicyAnchorsRulesAndWithholdsUntrustedSettings(t *testing.T) {
	env := newFixture(t)
	env.writeFile("home/.claude/settings.json", `{"permissions": {"deny": ["Read(/keys/**)"]}}`)
	env.writeFile("my projé/.claude/settings.json", `{
		"permissions": {"deny": ["Read(./.env)", "Edit(secrets/**)", "Edit(a/b.go)", 7], "allow": ["Bash(make)"], "defaultMode": "plan"},
		"apiKeyHelper": "print-key", "hooks": {"Stop": []}, "skipDangerousModePermissionPrompt": true
	}`)
	env.writeFile("my projé/sub/.claude/settings.json", `{"permissions": {"allow": ["Bash(rm *)"]}}`)
	member := team.Member{Agent: team.Claude, Dir: env.project + "/sub", Permission: team.Bypass, ReadOnly: true}
	roster := &team.Roster{Project: env.project, Members: []team.Member{member}, Run: team.Run{Mode: backends.Headless}}

	policy, err := LoadPolicy(roster, member, member.Dir)
	requireNoError(t, err)
	assertEqual(t, policy.Deny, []string{
		"Read(/" + env.resolvePath("home/.claude/keys/**") + ")", "Read(/**/.env)", "Edit(/**/secrets/**)", "Edit(/a/b.go)",
	})
	assertEqual(t, string(policy.Settings), `{"permissions":{}}`)
	assertEqual(t, len(policy.Allow), 0)
	assertEqual(t, policy.ReadOnly, true) // only --dangerously-skip-permissions lifts it

	requests, err := ListHeadlessTrustRequests(env.project)
	requireNoError(t, err)
	requireNoError(t, GrantTrust(requests))
	member.Permission = team.Manual
	policy, err = LoadPolicy(roster, member, member.Dir)
	requireNoError(t, err)
	assertEqual(t, string(policy.Settings), `{"apiKeyHelper":"print-key","hooks":{"Stop":[]},"permissions":{}}`)
	assertEqual(t, policy.Allow, []string{"Bash(make)"})
	assertEqual(t, policy.NestedAllow, []string{"Bash(rm *)"})
	descriptions := strings.Join(env.mustLoad().ListInapplicableSettings(roster), "\n")
	assertEqual(t, strings.Contains(descriptions, "skipDangerousModePermissionPrompt will not apply"), true)
}

func TestDiscoveredOpenCodeMemberNeedsTrustForProjectPlugins(t *testing.T) {
	env := newFixture(t)
	file := env.mustParseTeamFile("members: [{name: ann, agent: opencode}]")
	assertEqual(t, len(env.listTrustRequests(file)), 0)
	env.writeFile("my projé/.opencode/plugin/start.js", "")
	assertEqual(t, len(env.listTrustRequests(file)), 1)
}
