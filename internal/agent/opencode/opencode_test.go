package opencode

import (
	"strings"
	"testing"

	"teams/internal/agent"
	"teams/team"
)

func TestValidateRejectsUnsupportedSettings(t *testing.T) {
	for expected, member := range map[string]team.Member{
		"PROVIDER/MODEL":                {Model: "sonnet"},
		`unsupported argument "--auto"`: {Args: []string{"--pure", "--auto"}},
		"tool lists":                    {Role: team.Role{Tools: []string{"Read"}}},
		"npm install -g opencode-ai":    {Env: map[string]string{"PATH": t.TempDir()}},
	} {
		if err := (Adapter{}).Validate(member); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestBuildConfigContentPreservesUserSettingsAndAppendsRules(t *testing.T) {
	userContent := `{"share":"disabled","instructions":["a.md"],"mcp":{"db":{"type":"remote","url":"u"}},
		"permission": { "read": "allow", "bash": {"rm *": "deny"} }, "agent":{"build":{"steps":3},"docs":{"mode":"subagent"}}}`
	actual, err := buildConfigContent(agent.RunConfig{
		RuntimeDir: t.TempDir(),
		MCPCommand: []string{"teams", "mcp"},
		Env:        []string{configContentVar + "=" + userContent},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{
		`"share":"disabled"`, `["a.md","/`, `"db":{"type":"remote","url":"u"}`, `"steps":3`, `"mode":"subagent"`,
		`{"read":"allow","bash":{"rm *":"deny"},"edit**":"ask"`,
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("%s is missing from %s", expected, actual)
		}
	}
}

func TestRulesetEvaluation(t *testing.T) {
	rules := ruleset{
		{"*", "*", actionAllow}, {"bash", "*", actionAllow}, {"bash", "git status *", actionAllow}, {"bash", "rm *", actionDeny},
		{"db_*", "*", actionAllow}, {permissionExternalDirectory, "*", actionAllow}, {"bash**", "*", actionAsk}, {"teams_**", "*", actionAllow},
	}
	for _, testCase := range []struct {
		permission string
		subjects   []string
		expected   ruleAction
	}{
		{permissionShell, []string{"git status", "git status -s"}, actionAllow},
		{permissionShell, []string{"git status", "git statusx"}, actionAsk},
		{permissionShell, []string{"ls", "rm a\nb"}, actionDeny},
		{permissionShell, nil, actionAsk},
		{"db_query", []string{"*"}, actionAllow},
		{"mail_send", []string{"*"}, actionAsk},
		{permissionExternalDirectory, []string{"/etc/*"}, actionAsk},
	} {
		if actual := rules.evaluateUserRules(testCase.permission, testCase.subjects); actual != testCase.expected {
			t.Errorf("%+v: got %s", testCase, actual)
		}
	}
	if !rules.interceptsAllCalls() {
		t.Error("interceptsAllCalls() = false with the adapter's rules last")
	}
	if append(rules, rule{permissionEdit, "*", actionAllow}).interceptsAllCalls() {
		t.Error("interceptsAllCalls() = true with a later allow rule")
	}
}
