package e2e_test

import (
	"encoding/json/v2"
	"strings"
	"syscall"
	"testing"

	"teams/internal/proc"
	"teams/internal/report"
	"teams/team"
)

// openDashboard runs `teams status --watch` in a terminal, and resizes that to 80 columns by 24 rows.
func openDashboard(f *fixture) terminal {
	term := newTerminal(f.Env, "watch", 30, "teams status --watch")
	term.waitForText("q quit")
	term.runTmux("resize-window", "-x", "80", "-y", "24")
	term.WaitUntil("the key hints to move to the last row", func() bool {
		return strings.Contains(term.runTmux("capture-pane", "-p", "-S", "23", "-E", "23"), "q quit") &&
			strings.Contains(term.runTmux("capture-pane", "-p", "-S", "0", "-E", "0"), "running since")
	})
	return term
}

// TestDashboard operates a team only through the dashboard, and then checks its report.
func TestDashboard(t *testing.T) {
	f := newFixture(t, "worker")
	f.UseClaude(f.model)
	teamFile := f.writeTeamFile(`
name: watched
lead: {command: [sleep, infinity]}
members:
  - {name: worker, role: worker, permissionMode: default}
`)
	f.MustRun("teams", "up", "Monitor the build", "-f", teamFile, "--teammate-mode", "tmux", "--detach")
	worker := f.agents["worker"]
	term := openDashboard(f)
	f.runSteps(t,
		step{"send a message", func() {
			term.waitForText("Monitor the build", "worker idle")
			term.sendKeys("Down", "m", "Hello "+worker.newTrigger(), "Enter")
			f.assertContains(worker.waitForRequest().NewText, "Hello")
			term.waitForText("human → worker: Hello", "worker working")
		}},
		step{"a long command is approved only after it is fully displayed", func() {
			worker.requestApproval(newBashCall("touch allowed\n" + strings.Repeat("true\n", 30) + "echo the-end"))
			f.assertContains(f.MustRun("teams", "status"), "│ echo the-end", "`teams approve 1`")
			term.waitForText("worker asks to use Bash")
			term.sendKeys("!", "y")
			term.waitForText("Not allowed yet", "echo the-end")
			f.assertExists("allowed", false)
			term.sendKeys("y")
			f.assertContains(worker.waitForRequest().NewText, "the-end")
			f.assertExists("allowed", true)
		}},
		step{"deny a call", func() {
			worker.requestApproval(newBashCall("touch denied"))
			term.waitForText("For you", "touch denied")
			term.sendKeys("!", "n", "Do not change that", "Enter")
			f.assertContains(worker.waitForRequest().NewText, "Do not change that")
			f.assertExists("denied", false)
		}},
		step{"answer a question", func() {
			worker.requestApproval(newJSONCall("AskUserQuestion", `{"questions":[{"question":"Which store?","header":"Store","multiSelect":false,
				"options":[{"label":"Redis","description":"shared"},{"label":"Memory","description":"local"}]}]}`))
			term.waitForText("worker asks: Which store?")
			term.sendKeys("!", "y", "Down", "Down", "Enter")
			f.assertContains(worker.waitForRequest().NewText, "Memory")
			worker.endTurnAndWait()
		}},
		step{"add a task", func() {
			term.sendKeys("a", "Count <b>widgets</b>", "Enter", worker.newTrigger(), "Enter", "Enter", "Enter")
			f.assertContains(worker.waitForRequest().NewText, "widgets")
			term.waitForText("● #1 Count <b>widgets</b> worker in progress")
			worker.finishTask(`{"id":"1","status":"completed","result":"@repo has <i>three</i>"}`, "ok")
			term.waitForText("✓ #1", "1 of 1 completed", "TOKENS")
		}},
		step{"focus a pane", func() {
			paneID := worker.getStatus().Pane
			term.waitForText("❯ worker")
			term.sendKeys("Enter")
			f.WaitUntil("the worker's pane to be active", func() bool {
				return f.MustRun("tmux", "display", "-p", "-t", paneID, "#{pane_active}") == "1"
			})
			f.WaitUntil("the dashboard to exit", func() bool { return term.expandFormat("#{pane_current_command}") == "bash" })
		}},
		step{"shutdown", func() {
			term.enterLine("clear; teams status --watch")
			term.waitForText("q quit")
			f.MustRun("teams", "down")
			term.waitForText("The team has ended", "teams resume --team watched")
			term.sendKeys("q")
			term.waitUntilRestored()
		}},
		step{"report", func() {
			markdown := f.MustRun("teams", "report")
			f.assertContains(markdown, "1 of 1 task completed", "3 questions", "```text\n@repo has <i>three</i>\n```", "## Tokens")
			f.assertContains(f.MustRun("teams", "report", "--format", "html"), "Count &lt;b&gt;widgets", `<i class="waiting" style=`)
			var teamReport report.Report
			f.RequireNoError(json.Unmarshal([]byte(f.MustRun("teams", "report", "--json")), &teamReport))
			member := teamReport.Members[1]
			if member.Completed != 1 || member.Seconds[team.Working] == 0 || member.Seconds[team.Waiting] == 0 || member.Tokens.Total() == 0 {
				f.T.Fatalf("expected 1 completed task and nonzero working time, waiting time and tokens, got %+v", member)
			}
		}},
	)
}

func TestDashboardIsReadOnlyInsideMember(t *testing.T) {
	f := newFixture(t)
	f.startMembers("  - {name: watcher, command: [env, -u, TEAMS_MEMBER, teams, status, --watch]}\n")
	watcherPane := (&mockAgent{fixture: f, name: "watcher"}).getPane()
	watcherPane.waitForText("q quit")
	watcherPane.sendKeys("m", "a", "?") // if m or a opened a form, ? would be text input and would not open the help
	watcherPane.waitForText("Look")
}

// isSupervisor reports whether the command line of pid is `teams pane SPEC`.
func isSupervisor(pid int) bool {
	args := proc.ReadArgs(pid)
	return len(args) == 3 && args[1] == "pane"
}

func TestDashboardDetectsKilledTeam(t *testing.T) {
	f := newFixture(t)
	f.startMembers("  - {name: sleeper, command: [sleep, infinity]}\n")
	term := openDashboard(f)
	// SIGSTOP comes first, so that no supervisor can publish the exit of another.
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range f.ListProcesses() {
			if isSupervisor(pid) {
				f.Signal(pid, signal)
			}
		}
	}
	term.waitForText("The team has ended")
}

func TestDashboardAsInProcessTaskView(t *testing.T) {
	f := newFixture(t)
	f.WriteFile("team.yaml", `
lead: {command: "echo lead output; sleep infinity"}
members:
  - {name: other, command: "echo teammate output; sleep infinity"}
tasks:
  - {subject: Fix the build}
`)
	term := newTerminal(f.Env, "user", 24, "teams up -f team.yaml")
	term.waitForText("lead output")

	externalDashboard := openDashboard(f)
	externalDashboard.sendKeys("o")
	externalDashboard.waitForText("lead output", "ctrl+] panel")

	term.sendKeys("C-]", "t")
	term.waitForText("○ #1 Fix the build")
	term.sendKeys("Escape")
	term.waitForText("lead output")
	term.sendKeys("C-]", "t")
	term.waitForText("○ #1 Fix the build")
	term.sendKeys("Down", "Enter")
	term.waitForText("teammate output")
}
