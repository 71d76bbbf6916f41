package e2e_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

// TestGemini covers the parts that teams implements for an ACP agent: the pane and the permission modes.
func TestGemini(t *testing.T) {
	f := newFixture(t, "editor", "planner", "bypasser")
	f.UseGemini(f.model)
	driver := getAgentDriver("gemini")
	f.disallowEditTools("bypasser")
	f.startMembers(`
  - {name: editor, role: editor, agent: gemini, permissionMode: acceptEdits}
  - {name: planner, role: planner, agent: gemini, permissionMode: plan, model: gemini-2.5-flash}
  - {name: bypasser, role: bypasser, agent: gemini, permissionMode: bypassPermissions}
`)
	editor, planner, bypasser := f.agents["editor"], f.agents["planner"], f.agents["bypasser"]
	editor.startTurn()
	editor.endTurnAndWait()
	tui := editor.getPane()
	f.runSteps(t,
		step{"typed and pasted input", func() {
			f.MustRun("tmux", "set-buffer", "first line\nsecond line")
			f.MustRun("tmux", "paste-buffer", "-p", "-t", tui.id)
			tui.sendKeys(" "+editor.newTrigger(), "Enter")
			f.assertContains(editor.waitForRequest().NewText, "first line\nsecond line")
			editor.endTurn("safe \x1b]2;title\x07")
			tui.waitForText(`safe \x1b]2;title\x07`)
		}},
		step{"delivery preserves unsent input", func() {
			tui.sendKeys("half a ")
			tui.waitForText("half a")
			editor.startTurn()
			editor.endTurnAndWait()
			tui.sendKeys("thought "+editor.newTrigger(), "Enter")
			f.assertContains(editor.waitForRequest().NewText, "half a thought")
		}},
		step{"acceptEdits", func() {
			editor.callTool(driver.newWriteCall(f.ResolvePath("plain.txt"), "text"))
			f.assertExists("plain.txt", true)
			editor.callAndDeny(driver.newWriteCall(f.ResolvePath(".mcp.json"), "text"))
			f.assertExists(".mcp.json", false)
		}},
		step{"a message preempts one tool call", func() {
			editor.callTool(driver.newWriteCall(f.ResolvePath("earlier.txt"), "EARLIER WORK"))
			f.MustRun("teams", "send", "editor", "URGENT")
			for callCount := 0; !strings.Contains(editor.pending.NewText, "URGENT"); callCount++ {
				if callCount == 50 {
					f.T.Fatalf("none of %d tool calls was preempted", callCount)
				}
				f.RequireNoError(os.RemoveAll(f.ResolvePath("deferred.txt")))
				editor.startToolCall(driver.newWriteCall(f.ResolvePath("deferred.txt"), strconv.Itoa(callCount)))
				editor.waitForRequest()
			}
			f.assertExists("deferred.txt", false)
			f.assertContains(editor.pending.Text, "EARLIER WORK", deferredCallNotice)
			f.MustRun("teams", "send", "editor", "URGENT TOO")
			editor.startToolCall(driver.newWriteCall(f.ResolvePath("deferred.txt"), "repeated"))
			editor.waitForRequest()
			f.assertContains(f.ReadFile("deferred.txt"), "repeated")
		}},
		step{"approval in the pane", func() {
			editor.requestApproval(driver.newShellCall("touch yes"))
			tui.waitForText("Allow?")
			tui.sendKeys("y", "Enter")
			editor.waitForRequest()
			f.assertExists("yes", true)
			editor.requestApproval(driver.newShellCall("touch no"))
			tui.waitForText("? touch no")
			tui.sendKeys("n too risky", "Enter")
			f.assertContains(editor.waitForRequest().NewText, "too risky")
			f.assertExists("no", false)
			editor.endTurnAndWait()
		}},
		step{"Esc interrupts without losing a message", func() {
			f.MustRun("teams", "send", "editor", "KEEP THIS "+editor.newTrigger())
			editor.waitForRequest()
			tui.sendKeys("Escape")
			editor.waitForState(team.Idle)
			editor.endTurn("too late")
			f.assertContains(editor.startTurn().Text, "KEEP THIS")
			editor.requestApproval(driver.newShellCall("touch interrupted"))
			tui.sendKeys("Escape")
			editor.waitForState(team.Idle)
			editor.endTurn("never requested")
			if approval := editor.getStatus().approval; approval.ID != "" {
				f.T.Fatalf("approval request %+v is still open after the interrupt", approval)
			}
			f.assertExists("interrupted", false)
		}},
		step{"bypassPermissions enforces denials and the role", func() {
			bypasser.startTurn()
			bypasser.callTool(driver.newShellCall("touch unprompted"))
			f.assertExists("unprompted", true)
			f.assertContains(bypasser.callTool(driver.newWriteCall(f.ResolvePath("forbidden.txt"), "text")), "does not change files")
			f.assertExists("forbidden.txt", false)
			bypasser.callAndDeny(driver.newShellCall("touch  no"))
			f.assertExists("no", false)
			bypasser.endTurnAndWait()
		}},
		step{"plan", func() {
			f.assertContains(planner.startTurn().Model, "flash")
			f.assertContains(planner.callTeamTool("team_status", "{}"), "editor")
			planner.callTool(driver.newWriteCall(f.ResolvePath("early.txt"), "text"))
			f.assertExists("early.txt", false)
			planner.callTool(driver.newWriteCall("plan.md", "THE PLAN"))
			approval := planner.requestApproval(mockmodel.NewCall("exit_plan_mode", stringMap{"plan_filename": "plan.md"}))
			f.assertContains(string(approval.Kind)+" "+approval.Text, "plan THE PLAN")
			f.MustRun("teams", "approve", approval.ID)
			planner.waitForRequest()
			planner.callAndApprove(driver.newShellCall("touch planned"))
			f.assertExists("planned", true)
			planner.endTurnAndWait()
		}},
		step{"exit", func() {
			tui.sendKeys("/exit", "Enter")
			editor.waitForState(team.Stopped)
		}},
	)
}

func TestGeminiReportsUntrustedDirectory(t *testing.T) {
	f := newFixture(t)
	f.UseGemini(f.model)
	trustFile := f.Home + "/.gemini/trustedFolders.json"
	f.RequireNoError(os.Remove(trustFile))
	result := f.tryStartMembers("  - {name: worker, agent: gemini}\n")
	f.assertContains(result.Stderr, "gemini does not trust")
	f.assertExists(trustFile, false)
}

// TestGenericACPAgent runs OpenCode through the generic ACP adapter, configured only with its command.
func TestGenericACPAgent(t *testing.T) {
	f := newFixture(t, "worker")
	f.UseOpenCode(f.model)
	f.startMembers(`
  - name: worker
    role: worker
    agent: acp
    command: [opencode, acp]
    model: mock/other
    env: {OPENCODE_PERMISSION: '{"*":"ask"}'}
`)
	worker := f.agents["worker"]
	f.assertContains(worker.startTurn().Model, "other")
	f.assertContains(worker.callTeamTool("team_status", "{}"), "team-lead")
	approval := worker.requestApproval(getAgentDriver("opencode").newShellCall("touch allowed"))
	f.assertContains(approval.Text, "touch allowed")
	f.MustRun("teams", "send", "worker", "LATER "+worker.newTrigger())
	f.MustRun("teams", "approve", approval.ID)
	worker.waitForRequest()
	f.assertExists("allowed", true)
	worker.endTurn("REMEMBER")
	f.assertContains(worker.waitForRequest().NewText, "LATER")
	worker.endTurnAndWait()
	if usage := worker.getStatus().Usage; usage.Output == 0 {
		t.Errorf("expected output tokens, got usage %+v", usage)
	}
	f.Signal(worker.getStatus().PID, syscall.SIGKILL)
	f.assertContains(worker.startTurn().Text, "REMEMBER")
	worker.endTurnAndWait()
}
