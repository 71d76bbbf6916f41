package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

func TestPluginRoleHookAndNativeTeamTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "team-lead", "ann")
	f.UseClaude(f.model)
	lead, ann := f.agents["team-lead"], f.agents["ann"]
	f.writeUserSettings(`{"agent":"boss"}`)
	f.WriteFile(getRolePath("boss"), "---\nname: boss\ndescription: d\ntools: Read\n---\n"+lead.getRoleMarker())
	shop := f.Root + "/my shop"
	f.WriteFile(shop+"/.claude-plugin/marketplace.json", `{"name":"shop","owner":{"name":"o"},"plugins":[{"name":"kit","source":"./kit"}]}`)
	f.WriteFile(shop+"/kit/.claude-plugin/plugin.json", `{"name":"kit"}`)
	f.WriteFile(shop+"/kit/agents/critic.md", "---\nname: critic\ndescription: d\nmodel: inherit\n---\n"+ann.getRoleMarker())
	f.WriteFile(shop+"/kit/gate", "#!/bin/sh\necho PLUGIN-GATE >&2\nexit 2\n")
	f.WriteFile(shop+"/kit/hooks/hooks.json",
		`{"hooks":{"TaskCompleted":[{"hooks":[{"type":"command","command":"\"${CLAUDE_PLUGIN_ROOT}/gate\""}]}]}}`)
	f.MustRun("claude", "plugin", "marketplace", "add", shop)
	f.MustRun("claude", "plugin", "install", "kit@shop")
	teamFile := f.writeTeamFile("lead: {model: claude-of-the-lead}\nmembers: [{name: ann, role: 'kit:critic'}, {name: bob, brief: BRIEF-BOB}]")
	f.MustRun("teams", "up", "-f", teamFile, "--teammate-mode", "headless", "--permission-mode", "default", "--detach")

	f.runSteps(t,
		step{"the agent setting applies only to the lead", func() {
			request := claudeFixture{f, ann}.waitForDelivery("BRIEF-BOB")
			f.assertContains(string(request.Body), `"name":"mcp__teams__update_task"`, `"name":"Bash"`)
			if slices.ContainsFunc(lead.startTurn().Tools, func(tool mockmodel.Tool) bool { return tool.Name == "Bash" }) {
				t.Error("the lead has Bash, which its role does not list")
			}
		}},
		step{"a native tool that the role lacks names the team's tool", func() {
			f.assertContains(lead.callTool(newJSONCall("SendMessage", `{"to":"ann","message":"m"}`)), "mcp__teams__send_message")
			lead.endTurnAndWait()
		}},
		step{"native team tools name the team's tools", func() {
			f.assertContains(ann.startTurn().Model, "claude-of-the-lead")
			for _, testCase := range []struct{ tool, input, expected string }{
				{"TaskCreate", `{"subject":"s","description":"d"}`, "create_tasks"},
				{"TaskList", `{}`, "team_status"},
				{"TaskUpdate", `{"taskId":"1","status":"completed"}`, "update_task"},
				{"SendMessage", `{"to":"bob","message":"m"}`, "send_message"},
				{"Agent", `{"name":"cat","description":"d","prompt":"p"}`, "spawn_teammates"},
			} {
				f.assertContains(ann.callTool(newJSONCall(testCase.tool, testCase.input)), "mcp__teams__"+testCase.expected)
			}
		}},
		step{"the plugin's hook blocks a completion", func() {
			f.MustRun("teams", "task", "add", "Work", "--owner", "ann")
			ann.callTeamTool("update_task", `{"id":"1","status":"in_progress"}`)
			f.assertContains(ann.callTeamTool("update_task", `{"id":"1","status":"completed","result":"r"}`), "PLUGIN-GATE")
			f.assertTaskStatus("1", "in_progress")
		}},
	)
}

func TestSlashCommandAsGoalIsExpanded(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"tmux", "headless"} {
		f := newClaudeLeadFixture(t, "{}", "[]")
		f.WriteFile(".claude/commands/audit.md", "---\ndescription: Audit\n---\nEXPANDED $ARGUMENTS")
		f.MustRun("teams", "up", "/audit src", "-f", f.getTeamFilePath(), "--teammate-mode", mode, "--detach", "--", "--allowedTools", "Read")
		request := claudeFixture{f, nil}.waitForDelivery("/audit")
		if count := strings.Count(request.Text, "EXPANDED src"); count != 1 {
			t.Errorf("%s: the first request contains the expanded command %d times, expected 1", mode, count)
		}
		f.agents["team-lead"].waitForState(team.Idle)
		f.MustRun("teams", "down")
	}
}

func TestRoleHookGatesOnlyItsMember(t *testing.T) {
	t.Parallel()
	f := newClaudeFixture(t, "{}")
	f.WriteFile(f.Home+"/.claude/agents/gated.md",
		"---\nhooks: {TaskCompleted: [{hooks: [{type: command, command: 'echo ROLE-GATE >&2; exit 2'}]}]}\n---\nWork.")
	teamFile := f.writeTeamFile("lead: {command: [sleep, '3600']}\nmembers: [{name: bob, command: [sleep, '3600']}]")
	f.MustRun("teams", "up", "-f", teamFile, "--teammate-mode", "headless", "--detach")
	f.MustRun("teams", "spawn", "ann", "--role", "gated", "--model", "inherit")
	f.MustRun("teams", "task", "add", "First", "--owner", "ann")
	f.MustRun("teams", "task", "add", "Second", "--owner", "bob")
	if model := f.waitForDelivery("First").Model; model == "inherit" {
		t.Errorf("the API received the model name %q", model)
	}
	f.assertDenied(f.asMember("ann").Run("teams", "task", "done", "1"), "ROLE-GATE")
	f.asMember("bob").MustRun("teams", "task", "claim", "2")
	f.asMember("bob").MustRun("teams", "task", "done", "2")
}

func TestOtherAgentsRefuseRoleFields(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.UseCodex(f.model)
	for fields, expected := range map[string]string{"effort: low\nmemory: user": "effort, memory", "model: sonnet": `model "sonnet"`} {
		f.WriteFile(getRolePath("expert"), "---\n"+fields+"\n---\nWork.")
		f.assertExitCode(f.tryStartMembers("  - {name: ann, agent: codex, role: expert}"), 2, expected)
	}
}
