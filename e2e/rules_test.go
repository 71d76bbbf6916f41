package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

// startHeadlessMembers starts membersYAML headless, with a lead that only sleeps.
func (f *fixture) startHeadlessMembers(membersYAML string, flags ...string) {
	f.T.Helper()
	teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\nmembers:\n" + membersYAML)
	args := []string{"up", "-f", teamFile, "--teammate-mode", "headless", "--approval-timeout", "5m", "--detach"}
	f.MustRun("teams", append(args, flags...)...)
}

func TestProjectSettingsFollowMember(t *testing.T) {
	f := newFixture(t, "ann", "bob")
	f.UseClaude(f.model)
	f.WriteFile(".gitignore", ".claude/\nCLAUDE.local.md\n")
	f.WriteFile("sub/secret.txt", "SECRET-TEXT")
	f.MustRun("sh", "-c", "git add . && git commit -qm Ignore")
	f.WriteFile("CLAUDE.local.md", "LOCAL-INSTRUCTION")
	f.WriteFile(".claude/hooks/guard", "#!/bin/sh\nif grep -q forbidden; then echo GUARD-REASON >&2; exit 2; fi\n")
	f.WriteFile(".claude/settings.json", `{
		"permissions": {"deny": ["Bash(touch:*)", "Read(/sub/secret.txt)"], "ask": ["Bash(mkdir asked*)"]},
		"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard"}]}]}
	}`)
	f.WriteFile("sub/.claude/settings.json", `{"permissions": {"allow": ["Bash(ln:*)"]}}`)
	f.startHeadlessMembers("- {name: ann, role: ann, dir: sub}\n- {name: bob, role: bob, worktree: true}\n",
		"--permission-mode", "default", "--allow", "Bash(touch *)", "--allow", "Bash(mkdir *)")
	for name, secretPath := range map[string]string{"ann": "secret.txt", "bob": "sub/secret.txt"} {
		member := f.agents[name]
		request := member.startTurn()
		if count := strings.Count(request.System+request.Text, "LOCAL-INSTRUCTION"); count != 1 {
			t.Errorf("%s has the local instructions %d times, expected 1", name, count)
		}
		f.assertContains(member.callTool(newBashCall("touch denied")), "denied")
		f.assertContains(member.callTool(newBashCall("mkdir forbidden")), "GUARD-REASON")
		if result := member.callTool(newBashCall("cat " + secretPath)); strings.Contains(result, "SECRET-TEXT") {
			t.Errorf("%s has read a denied file", name)
		}
		member.callAndApprove(newBashCall("mkdir asked"))
		member.callAndApprove(newBashCall("ln -s a b"))
	}
	f.assertExists("sub/denied", false)
}

func TestReadOnlyMemberAndTeamRules(t *testing.T) {
	for _, driver := range listAgentDrivers() {
		t.Run(driver.agent, func(t *testing.T) {
			f := newFixture(t, "ann")
			driver.install(f.Env, f.model)
			f.WriteFile(f.BinDir+"/suite", "#!/bin/sh\necho \"SUITE-$1-$2\"\n")
			f.WriteFile("draft.txt", "text")
			f.writeUserSettings(`{"permissions": {"defaultMode": "auto", "allow": ["Bash(rm:*)"], "deny": ["Bash(suite test secret)"]}}`)
			f.startHeadlessMembers(fmt.Sprintf("- {name: ann, role: ann, agent: %s, readOnly: true}\n", driver.agent))
			ann := f.agents["ann"]
			ann.startTurn()
			f.assertContains(ann.callTool(driver.newShellCall("git log --oneline && git diff | head -5")), "Start")
			for _, command := range []string{"rm draft.txt", "> draft.txt"} {
				ann.callAndDeny(driver.newShellCall(command))
				f.assertContains(f.ReadFile("draft.txt"), "text")
			}

			request := ann.requestApproval(driver.newShellCall("suite test one"))
			if expected := []string{"Bash(suite test *)"}; !slices.Equal(request.Rules, expected) {
				t.Fatalf("rules of %+v: expected %q", request, expected)
			}
			f.assertContains(f.MustRun("teams", "status"), "Bash(suite test *)")
			f.assertDenied(f.asMember("ann").Run("teams", "approve", request.ID, "--always"))
			f.MustRun("teams", "approve", request.ID, "--always")
			ann.waitForRequest()
			f.assertContains(ann.callTool(driver.newShellCall("suite test two 2>&1 | tail -3")), "SUITE-test-two")
			if result := ann.callTool(driver.newShellCall("suite test secret")); strings.Contains(result, "SUITE-") {
				t.Errorf("an allow rule has overridden a deny rule: %s", result)
			}
			ann.callAndDeny(driver.newShellCall("suite test three && echo true | sh"))
			f.MustRun("teams", "rules", "rm", "Bash(suite test *)")
			ann.callAndDeny(driver.newShellCall("suite test four"))
		})
	}
}

func TestTeamToolsRunUnaskedInPlanModeWithWrapperSettings(t *testing.T) {
	f := newClaudeFixture(t, "{}")
	f.MustRun("mv", f.BinDir+"/claude", f.BinDir+"/real-claude")
	f.WriteFile(f.Home+"/wrapper.json", `{"permissions": {"deny": ["Read(README.md)"]}}`)
	f.WriteFile(f.BinDir+"/claude", "#!/bin/sh\nexec real-claude \"$@\" --settings ~/wrapper.json\n")
	f.assertExitCode(f.tryStartTeam("headless", "plan"), 2, "wrapper script", "--settings")
	f.WriteFile(f.BinDir+"/claude", "#!/bin/sh\nfile=$HOME/wrapper.json\nexec real-claude --settings \"$file\" \"$@\"\n")
	f.startTeam("headless", "plan")
	f.ann.startTurn()
	f.ann.sendMessage("team-lead", "FROM-PLAN-MODE")
	f.waitForLeadMessage("FROM-PLAN-MODE")
	f.assertContains(f.ann.callTool(mockmodel.NewCall("Read", stringMap{"file_path": f.ResolvePath("README.md")})), "denied")
}

func TestFirstRunShowsOneTrustDialog(t *testing.T) {
	f := newClaudeLeadFixture(t, "{}", "[{name: ann, role: ann}]")
	statePath := f.Home + "/.claude.json"
	f.WriteFile(statePath, strings.Replace(f.ReadFile(statePath), `"hasTrustDialogAccepted":true`, "", 1))
	f.assertContains(f.Run("teams", "doctor").Stdout, "untrusted in Claude Code")
	upResult := make(chan int, 1)
	go func() {
		result := f.Run("teams", "up", "-f", f.getTeamFilePath(), "--teammate-mode", "tmux", "--permission-mode", "default", "--detach")
		upResult <- result.ExitCode
	}()
	f.WaitUntil("ann to wait for the lead", func() bool {
		return strings.Contains(f.Run("teams", "status", "--json").Stdout, "after the dialog in the pane of team-lead")
	})
	lead, ann := f.agents["team-lead"], f.agents["ann"]
	leadPane := lead.getPane()
	leadPane.waitForText("I trust this")
	leadPane.sendKeyUntil("Down", "the selection to move", func() bool { return strings.Contains(f.CapturePanes(), "❯ Yes") })
	leadPane.sendKeyUntil("Enter", "the lead to start", func() bool { return lead.getStatus().State == team.Idle })
	ann.waitForState(team.Idle)
	if exitCode := <-upResult; exitCode != 0 {
		t.Errorf("exit code of teams up: got %d, expected 0", exitCode)
	}
}

func TestOpenCodeAllowAlwaysKeepsTheTeamsChecks(t *testing.T) {
	f := newFixture(t, "ann")
	driver := getAgentDriver("opencode")
	driver.install(f.Env, f.model)
	f.writeUserSettings(`{"permissions": {"deny": ["Edit(locked.txt)"]}}`)
	f.startMembers("- {name: ann, role: ann, agent: opencode}\n")
	ann := f.agents["ann"]
	ann.startTurn()
	ann.requestApproval(driver.newWriteCall(f.ResolvePath("first.txt"), "text"))
	pane := ann.getPane()
	pane.waitForText("Allow always")
	pane.sendKeys("Right", "Enter")
	pane.waitForText("Confirm")
	pane.sendKeys("Enter")
	ann.waitForRequest()
	ann.callTool(driver.newWriteCall(f.ResolvePath("second.txt"), "text"))
	f.assertExists("second.txt", true)
	ann.callTool(driver.newWriteCall(f.ResolvePath("locked.txt"), "text"))
	f.assertExists("locked.txt", false)
}
