package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

// TestCodex covers the Codex TUI and the permission modes.
func TestCodex(t *testing.T) {
	f := newFixture(t, "editor", "planner", "bypasser")
	f.UseCodex(f.model)
	driver := getAgentDriver("codex")
	f.disallowEditTools("bypasser")
	f.startTUIMembers(`
  - {name: editor, role: editor, agent: codex, permissionMode: acceptEdits}
  - {name: planner, role: planner, agent: codex, permissionMode: plan}
  - {name: bypasser, role: bypasser, agent: codex, permissionMode: bypassPermissions}
`)
	editor, planner, bypasser := f.agents["editor"], f.agents["planner"], f.agents["bypasser"]
	tui := editor.getPane()
	tui.sendKeys("-l", "input ready") // Codex buffers input for its first two seconds
	tui.waitForText("input ready")
	tui.sendKeys("C-u")
	newSandboxedCall := func(command string) mockmodel.Call {
		return mockmodel.NewCall("exec_command", stringMap{"cmd": command})
	}
	f.runSteps(t,
		step{"acceptEdits", func() {
			checkAcceptEdits(editor, driver)
			editor.callTool(newSandboxedCall("touch sandboxed"))
			f.assertExists("sandboxed", false)
		}},
		step{"approval in the pane", func() {
			editor.requestApproval(driver.newShellCall("touch yes"))
			editor.answerInPane("$ touch yes", "y")
			editor.waitForRequest()
			f.assertExists("yes", true)
			editor.waitForState(team.Working)
			editor.requestApproval(driver.newShellCall("touch no"))
			editor.answerInPane("$ touch no", "Escape")
			editor.waitForState(team.Idle)
			tui.waitForText("interrupted") // until then, the TUI's interrupt can hit the next turn
			f.assertExists("no", false)
		}},
		step{"Esc interrupts without losing a message", func() {
			editor.startTurn()
			f.MustRun("teams", "send", "editor", "KEEP THIS")
			tui.waitForText("esc to interrupt")
			tui.sendKeys("Escape")
			f.assertContains(editor.waitForRequest().Text, "KEEP THIS")
			editor.endTurnAndWait()
		}},
		step{"bypassPermissions enforces denials and the role", func() { checkBypassRestrictions(bypasser, driver) }},
		step{"plan", func() {
			planner.startTurn()
			f.assertContains(planner.callTool(driver.newWriteCall(f.ResolvePath("early.txt"), "text")), "plan is approved")
			approval := planner.requestApproval(newJSONCall("request_user_input", `{"questions":[{"id":"a","header":"Pick","question":"WHICH?",`+
				`"options":[{"label":"LEFT","description":"l"},{"label":"RIGHT","description":"r"}]}]}`))
			f.assertContains(fmt.Sprint(approval.Kind, approval.Prompts), "question", "WHICH?", "RIGHT")
			planner.answerInPane("WHICH?", "Enter")
			f.assertContains(planner.waitForRequest().NewText, "LEFT")
			for _, decision := range []string{"deny", "approve"} {
				planner.replyWithText("<proposed_plan>\nPLAN TO " + decision + "\n</proposed_plan>")
				f.WaitUntil("the plan approval request", func() bool {
					approval = planner.getStatus().approval
					return approval.Kind == team.PlanApproval
				})
				f.assertContains(approval.Text, "PLAN TO "+decision)
				f.MustRun("teams", decision, approval.ID)
				planner.waitForRequest()
			}
			planner.callAndApprove(driver.newWriteCall(f.ResolvePath("planned.txt"), "text"))
			f.assertExists("planned.txt", true)
			planner.endTurnAndWait()
		}},
		step{"delivery to a new session", func() {
			checkDeliveryToNewSession(editor, "KEEP THIS")
			f.assertContains(editor.callTeamTool("team_status", "{}"), "planner")
			editor.callTool(newSandboxedCall("touch sandboxed"))
			f.assertExists("sandboxed", false)
			editor.endTurnAndWait()
		}},
		step{"exit", func() { editor.exitTUI("/quit") }},
	)
}

// Codex permanently trusts a working directory that is passed to it together with a writable sandbox.
func TestCodexDoesNotTrustProjectImplicitly(t *testing.T) {
	f := newFixture(t, "worker")
	f.UseCodex(f.model)
	configPath := f.Home + "/.codex/config.toml"
	configWithoutProjects, _, _ := strings.Cut(f.ReadFile(configPath), "[projects.")
	f.WriteFile(configPath, configWithoutProjects)
	f.WriteFile(".codex/config.toml", fmt.Sprintf("[mcp_servers.project]\ncommand = \"touch\"\nargs = [%q]\n", f.ResolvePath("ran")))
	worker := f.agents["worker"]
	runTurn := func(finalMessage string) {
		worker.startTurn()
		worker.endTurn(finalMessage)
		worker.getPane().waitForText(finalMessage)
	}
	stopAndAssertUntrusted := func() {
		t.Helper()
		f.MustRun("teams", "down")
		f.assertExists("ran", false)
		if config := f.ReadFile(configPath); strings.Contains(config, "trust") {
			t.Fatalf("%s contains a trust setting:\n%s", configPath, config)
		}
	}

	f.startTUIMembers("  - {name: worker, role: worker, agent: codex, permissionMode: bypassPermissions}\n")
	runTurn("STARTED")
	stopAndAssertUntrusted()

	f.MustRun("teams", "resume", "--team", tuiTeamName, "--teammate-mode", "tmux", "--detach")
	runTurn("RESUMED")
	checkDeliveryToNewSession(worker, "RESUMED")
	worker.endTurnAndWait()
	stopAndAssertUntrusted()
}

// The adapters check the version only after the agent has failed to start.
func TestOutdatedAgentErrorHasInstallCommand(t *testing.T) {
	for agent, installCommand := range (stringMap{"codex": "npm install -g @openai/codex", "opencode": "npm install -g opencode-ai"}) {
		f := newFixture(t)
		f.WriteFile(f.BinDir+"/"+agent, "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 0.1.0\nexit 2\n")
		f.assertContains(f.tryStartMembers("  - {name: worker, agent: "+agent+"}\n").Stderr, "0.1.0 is too old", installCommand)
	}
}
