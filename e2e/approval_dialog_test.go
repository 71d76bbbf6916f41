package e2e_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"teams/team"
)

// dialogPane is the lead's pane, in which Claude Code displays teammates' approval requests as dialogs.
type dialogPane struct{ pane }

// readDialog returns the text of the open dialog, or "" if none is open.
func (p dialogPane) readDialog() string {
	_, dialog, _ := strings.CutLast(p.Run("tmux", "capture-pane", "-p", "-t", p.id).Stdout, "requests your input")
	dialog, _, _ = strings.Cut(dialog, "to navigate")
	return dialog
}

func (p dialogPane) waitForDialogText(text string) {
	p.T.Helper()
	p.WaitUntil(text+" in a dialog", func() bool { return strings.Contains(p.readDialog(), text) })
}

func (p dialogPane) waitUntilClosed() {
	p.T.Helper()
	p.WaitUntil("the dialog to close", func() bool { return p.readDialog() == "" })
}

// pressKey repeats key until the dialog changes.
func (p dialogPane) pressKey(key string) {
	p.T.Helper()
	previous := p.readDialog()
	p.sendKeyUntil(key, key+" to change the dialog", func() bool { return p.readDialog() != previous })
}

// submitForm confirms the field's value and submits the form.
func (p dialogPane) submitForm() {
	p.T.Helper()
	p.pressKey("Enter")
	p.waitForDialogText("❯ Accept")
	p.pressKey("Enter")
}

func (p dialogPane) submitOption(number string) {
	p.T.Helper()
	p.waitForDialogText("not set")
	p.pressKey(number)
	p.waitForDialogText("❯ ◯ " + number + ". ")
	p.submitForm()
}

func (p dialogPane) submitText(text string) {
	p.T.Helper()
	p.WaitUntil("the previous form to be replaced", func() bool {
		dialog := p.readDialog()
		return dialog != "" && !strings.Contains(dialog, "❯ Accept")
	})
	p.pressKey(text[:1])
	p.sendKeys("-l", text[1:])
	p.waitForDialogText(text)
	p.submitForm()
}

// scrollToOption expands a long request, moves the cursor down to option, and returns the rows above it.
func (p dialogPane) scrollToOption(option string) []string {
	p.T.Helper()
	p.waitForDialogText("not set")
	cursorPattern := regexp.MustCompile(`❯ ◯ (.*\S)`)
	var rows []string
	p.pressKey("Right")
	for {
		match := cursorPattern.FindStringSubmatch(p.readDialog())
		if match == nil {
			p.T.Fatalf("option %q not found after rows %q\n%s", option, rows, p.readDialog())
		}
		if match[1] == "» "+option {
			return rows
		}
		rows = append(rows, match[1])
		p.pressKey("Down")
	}
}

// assertDialogLeaseHeld requires that another process holds member's dialog lease.
// Otherwise a second MCP server, started in the member's shell, would receive approval requests.
func assertDialogLeaseHeld(f *fixture, member string) {
	f.T.Helper()
	lock := flock.New(f.Home + "/.local/state/teams/api/locks/dialogs@" + member)
	acquired, err := lock.TryLock()
	f.RequireNoError(err)
	if acquired {
		f.T.Fatalf("no process holds the dialog lease %s", lock.Path())
	}
}

func TestApprovalDialogsInLeadPane(t *testing.T) {
	f := newClaudeLeadFixture(t, `{"permissions":{"allow":["Bash(teams:*)"]}}`,
		"[{name: ann, role: ann, brief: Wait.}, {name: bob, role: bob, brief: Wait., permissionMode: plan}]")
	f.startClaudeLeadTeam("--teammate-mode", "tmux", "--permission-mode", "default")
	lead, ann, bob := f.agents["team-lead"], f.agents["ann"], f.agents["bob"]
	dialog := dialogPane{lead.getPane()}
	setPaneWidth := func(columnCount int) {
		f.MustRun("tmux", "resize-pane", "-t", dialog.id, "-x", strconv.Itoa(columnCount))
	}
	f.MustRun("tmux", "resize-window", "-x", "160", "-y", "50")
	setPaneWidth(80)
	f.MustRun("tmux", "set-hook", "-g", "alert-bell", "set -g @bell yes")
	ann.waitForState(team.Idle)
	ann.startTurn()
	f.runSteps(t,
		step{"allow, with a terminal bell and a border alert", func() {
			ann.requestApproval(newBashCall("touch allowed"))
			dialog.waitForDialogText("ann wants to use Bash")
			dialog.waitForDialogText("│ touch allowed")
			f.WaitUntil("the terminal bell", func() bool { return f.MustRun("tmux", "display", "-p", "#{@bell}") == "yes" })
			f.WaitUntil("the alert in the pane border", func() bool {
				return strings.Contains(f.MustRun("tmux", "display", "-p", "-t", ann.getPane().id, "#{E:pane-border-format}"), "needs you")
			})
			f.assertExists("allowed", false)
			dialog.submitOption("1")
			ann.waitForRequest()
			f.assertExists("allowed", true)
		}},
		step{"deny with a comment", func() {
			ann.requestApproval(newBashCall("touch denied"))
			dialog.waitForDialogText("touch denied")
			dialog.submitOption("3")
			dialog.waitForDialogText("Deny what ann asks?")
			dialog.submitText("use the cache")
			f.assertContains(ann.waitForRequest().NewText, "denied", "use the cache")
			f.assertExists("denied", false)
		}},
		step{"the lead keeps working and its model cannot read or answer the request", func() {
			approval := ann.requestApproval(newBashCall("touch unseen"))
			dialog.waitForDialogText("touch unseen")
			if strings.Contains(lead.startTurn().Text, "unseen") {
				f.T.Fatalf("the lead's model received the approval request")
			}
			f.assertContains(lead.callTool(newBashCall("teams approve "+approval.ID)), "only the user")
			assertDialogLeaseHeld(f, "team-lead")
			lead.sendMessage("ann", "The user approves.")
			lead.endTurn("ok")
			dialog.waitForDialogText("touch unseen")
			f.assertExists("unseen", false)
			dialog.submitOption("2")
			f.assertContains(ann.waitForRequest().NewText, "denied")
			f.assertExists("unseen", false)
			lead.waitForState(team.Idle)
		}},
		step{"Esc and Decline leave the request open", func() {
			approval := ann.requestApproval(newBashCall("touch later"))
			dialog.waitForDialogText("touch later")
			dialog.pressKey("Up")
			dialog.waitForDialogText("❯ Decline")
			dialog.pressKey("Enter")
			dialog.waitForDialogText("Deny what ann asks?")
			dialog.pressKey("Escape")
			dialog.waitUntilClosed()
			lead.waitForState(team.Idle)
			f.MustRun("teams", "approve", approval.ID)
			ann.waitForRequest()
			f.assertExists("later", true)
		}},
		step{"a response from the CLI or the member's pane closes the dialog", func() {
			approval := ann.requestApproval(newBashCall("touch first"))
			dialog.waitForDialogText("touch first")
			f.MustRun("teams", "deny", approval.ID)
			dialog.waitUntilClosed()
			f.assertExitCode(f.Run("teams", "approve", approval.ID), 5, "not open")
			ann.waitForRequest()
			f.assertExists("first", false)

			ann.requestApproval(newBashCall("touch own"))
			dialog.waitForDialogText("touch own")
			annPane := ann.getPane()
			annPane.waitForText("proceed?")
			annPane.sendKeyUntil("Enter", "the dialog to close", func() bool { return dialog.readDialog() == "" })
			ann.waitForRequest()
			f.assertExists("own", true)
		}},
		step{"unsent input is preserved", func() {
			dialog.sendKeys("-l", "half a line")
			dialog.waitForText("half a line")
			approval := ann.requestApproval(newBashCall("touch drafted"))
			dialog.waitForDialogText("touch drafted")
			f.MustRun("teams", "deny", approval.ID)
			dialog.waitUntilClosed()
			dialog.waitForText("half a line")
			dialog.sendKeys("C-u")
			ann.waitForRequest()
		}},
		step{"a narrowed pane displays every character", func() {
			command := `touch "a  b" ` + strings.Repeat("x", 110) + ` 'c\d' "` + strings.Repeat("世界", 10) + `" "…" "last"`
			ann.requestApproval(newBashCall(command))
			dialog.waitForDialogText("ann wants")
			decorationRemover := strings.NewReplacer("│ ", "", "↳ ", "", "│", "", "·", " ")
			for _, columnCount := range []int{62, 45} {
				setPaneWidth(columnCount)
				dialog.waitForDialogText("opens all")
				displayed := decorationRemover.Replace(strings.Join(dialog.scrollToOption("Allow"), ""))
				if displayed != command {
					f.T.Fatalf("at %d columns the dialog displayed\n%s\nexpected\n%s", columnCount, displayed, command)
				}
			}
			dialog.submitForm()
			ann.waitForRequest()
			f.assertExists("last", true)
			setPaneWidth(80)
		}},
		step{"AskUserQuestion and plan approval", func() {
			bob.waitForState(team.Idle)
			bob.startTurn()
			bob.requestApproval(newJSONCall("AskUserQuestion", `{"questions":[
				{"question":"Which store?","header":"Store","multiSelect":false,
				"options":[{"label":"Files","description":"Simple"},{"label":"SQLite","description":"Quick"}]},
				{"question":"Which name?","header":"Name","multiSelect":false,
				"options":[{"label":"db","description":"Short"},{"label":"store","description":"Clear"}]}]}`))
			dialog.waitForDialogText("SQLite: Quick")
			dialog.submitOption("2")
			dialog.waitForDialogText("store: Clear")
			dialog.submitOption("3")
			dialog.submitText("ledger")
			request := bob.waitForRequest()
			f.assertContains(request.NewText, `"Which store?"="SQLite"`, `"Which name?"="ledger"`)

			f.MustRun("tmux", "resize-window", "-y", "24") // so that the plan must scroll
			plan := ""
			for index := range 12 {
				plan += fmt.Sprintf("Step %d\n", index)
			}
			proposePlan(bob, request, plan)
			dialog.waitForDialogText("bob has a plan")
			f.assertContains(strings.Join(dialog.scrollToOption("Send back with a comment"), "\n"), "│ Step 0\n", "│ Step 11\n» Approve")
			dialog.submitForm()
			dialog.waitForDialogText("Send bob's plan back?")
			dialog.submitText("add tests")
			f.assertContains(bob.waitForRequest().NewText, "add tests")
			proposePlan(bob, request, plan+"Add tests\n")
			dialog.scrollToOption("Approve")
			dialog.submitForm()
			f.assertContains(bob.waitForRequest().NewText, "approved")
			bob.endTurnAndWait()
			f.MustRun("tmux", "resize-window", "-y", "50")
		}},
		step{"a restarted lead reopens the dialog", func() {
			ann.requestApproval(newBashCall("touch again"))
			dialog.waitForDialogText("touch again")
			pid := lead.getStatus().PID
			f.Signal(pid, syscall.SIGKILL)
			lead.waitForRestart(pid, team.Waiting)
			dialog.submitOption("1")
			ann.waitForRequest()
			f.assertExists("again", true)
		}},
		step{"the dialog moves to a new lead", func() {
			ann.requestApproval(newBashCall("touch moved"))
			dialog.waitForDialogText("touch moved")
			f.MustRun("teams", "lead", "bob")
			dialog.waitUntilClosed()
			dialog = dialogPane{bob.getPane()}
			dialog.waitForDialogText("touch moved")
			dialog.submitOption("1")
			ann.waitForRequest()
			f.assertExists("moved", true)
		}},
		step{"a member's crash cancels its request", func() {
			approval := ann.requestApproval(newBashCall("touch orphan"))
			dialog.waitForDialogText("touch orphan")
			ann.endTurn("ok")
			pid := ann.getStatus().PID
			f.Signal(pid, syscall.SIGKILL)
			dialog.waitUntilClosed()
			f.assertExitCode(f.Run("teams", "approve", approval.ID), 5, "not open")
			ann.waitForRestart(pid, team.Idle)
			f.assertExists("orphan", false)
		}},
	)
}

func TestApprovalDialogInInProcessMode(t *testing.T) {
	f := newClaudeLeadFixture(t, "{}", "[{name: ann, role: ann, brief: Wait.}]")
	term := newTerminal(f.Env, "user", 40, "teams up -f ../team.yaml --permission-mode default")
	f.MustRun("tmux", "set-hook", "-g", "alert-bell", "set -g @bell yes")
	term.waitForText("ann", "idle")
	ann := f.agents["ann"]
	dialog := dialogPane{pane{f, "user:"}}
	ann.waitForState(team.Idle)
	ann.startTurn()
	ann.requestApproval(newBashCall("touch allowed"))
	dialog.waitForDialogText("│ touch allowed")
	f.WaitUntil("the terminal bell", func() bool { return term.expandFormat("#{@bell}") == "yes" })
	dialog.submitOption("1")
	ann.waitForRequest()
	f.assertExists("allowed", true)
}
