package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

func TestInProcessMatchesStandaloneClaudeCode(t *testing.T) {
	t.Parallel()
	markdown := "FIRST **bold** `code` 日本語 🎉 é\n\n```go\nfunc main() { println(\"hi\") }\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n" +
		strings.Repeat("Some words that wrap. ", 8) + "LAST"
	model := mockmodel.NewServer(func(request mockmodel.Request) mockmodel.Reply {
		if !strings.Contains(request.NewText, "ROWS") {
			return mockmodel.TextReply(markdown)
		}
		var rows string
		for index := range 60 {
			rows += fmt.Sprintf("- row %d.\n", index)
		}
		return mockmodel.TextReply(rows)
	})
	t.Cleanup(model.Close)
	env := testenv.New(t)
	env.UseTeams()
	env.UseClaude(model)
	const height, panelHeight = 40, 2
	standalone := newTerminal(env, "standalone", height, "claude")
	inProcess := newTerminal(env, "inprocess", height+panelHeight, "teams up")
	terminals := []terminal{standalone, inProcess}
	waitForEqualRows := func(firstText, lastText string) {
		t.Helper()
		defer func() {
			if t.Failed() {
				t.Logf("standalone:\n%q\nin-process:\n%q",
					standalone.captureStyledRows(firstText, lastText), inProcess.captureStyledRows(firstText, lastText))
			}
		}()
		const cursorFormat = "#{cursor_x},#{cursor_y},#{cursor_flag}"
		env.WaitUntil("equal cells and cursors", func() bool {
			expected := standalone.captureStyledRows(firstText, lastText)
			return expected != "" && expected == inProcess.captureStyledRows(firstText, lastText) &&
				standalone.expandFormat(cursorFormat) == inProcess.expandFormat(cursorFormat)
		})
	}

	for _, term := range terminals {
		term.waitForText("Claude Code v", "shift+tab")
		term.enterLine("show me")
	}
	waitForEqualRows("FIRST", "LAST")
	standalone.runTmux("resize-window", "-x", "70", "-y", strconv.Itoa(height-4))
	inProcess.runTmux("resize-window", "-x", "70", "-y", strconv.Itoa(height-4+panelHeight))
	waitForEqualRows("FIRST", "LAST")

	env.MustRun("tmux", "set-buffer", "pasted\nlines")
	for _, term := range terminals {
		term.sendKeys("-l", "ROWS\x1b[27;2;13~") // Shift+Enter
		term.waitForText("❯ ROWS")
		term.runTmux("paste-buffer", "-p")
		term.waitForText("ROWS pasted lines")
	}
	waitForEqualRows("ROWS", "lines")
	for _, term := range terminals {
		term.sendKeys("Enter")
		term.waitForText("row 59.")
	}
	multilineRequests := slices.DeleteFunc(model.Requests(), func(request mockmodel.Request) bool {
		return !strings.Contains(request.NewText, "ROWS\npasted\nlines")
	})
	if len(multilineRequests) != 2 {
		t.Errorf("%d requests contain the three lines as one prompt, expected 2", len(multilineRequests))
	}

	env.WaitUntil("the mouse wheel to scroll to the first row", func() bool {
		inProcess.sendKeys("-l", "\x1b[<64;10;10M")
		return strings.Contains(env.CapturePane("inprocess:"), "❯ show me")
	})
	inProcess.sendKeys("-l", "never mind")
	inProcess.waitForText("❯ never mind")
	inProcess.sendKeys("C-c")
	env.WaitUntil("Ctrl+C to clear the prompt", func() bool {
		contents := env.CapturePane("inprocess:")
		return !strings.Contains(contents, "never mind") && strings.Contains(contents, "● team-lead")
	})
}

func TestInProcessPanelControlsTeam(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "coordinator", "coder")
	f.UseClaude(f.model)
	f.WriteFile("team.yaml", `name: api
lead: {role: coordinator}
members:
  - {name: coder, role: coder, brief: Wait.}
  - {name: ticker, command: 'echo ticker output; exec sleep 600', claim: false}
tasks:
  - {subject: Reset the timer, owner: ticker}
`)
	term := newTerminal(f.Env, "user", 40, "teams up -f team.yaml --permission-mode default")
	term.waitForText("❯ ● team-lead idle", "● coder idle", "● ticker")
	f.MustRun("teams", "send", "ticker", "hello")
	term.waitForText("1 unread")

	// An approval request from a hidden member marks its row and rings the terminal bell. It can be answered in that member's TUI.
	coder := f.agents["coder"]
	coder.startTurn()
	f.MustRun("tmux", "set-hook", "-g", "alert-bell", "set -g @bell yes")
	coder.startToolCall(newBashCall("touch allowed"))
	term.waitForText("! coder waiting", "needs you")
	f.WaitUntil("the terminal bell", func() bool { return f.Run("tmux", "show", "-gv", "@bell").Stdout == "yes\n" })
	term.sendKeys("S-Down")
	term.waitForText("❯ ! coder", "touch allowed", "Yes")
	term.sendKeys("Enter")
	coder.waitForRequest()
	f.assertExists("allowed", true)
	coder.endTurnAndWait()
	term.waitForText("❯ ● coder idle")

	term.sendKeys("C-]", "t")
	term.waitForText("Tasks", "Reset the timer")
	term.sendKeys("q")
	term.waitForText("❯ ● coder")

	f.MustRun("teams", "spawn", "newcomer", "Wait too.")
	term.waitForText("● newcomer idle")
	term.sendKeys("C-]", "Down", "x", "Enter")
	term.waitForText("❯ ○ ticker stopped", "ticker output")

	term.sendKeys("S-Up", "S-Up")
	term.waitForText("❯ ● team-lead")
	term.enterLine("/exit")
	term.waitUntilRestored()
}

func TestInProcessTeamOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"TERM", "KILL", "down", "terminal closed", "detach key"} {
		t.Run(cause, func(t *testing.T) {
			f := newFixture(t)
			f.WriteFile("team.yaml", "lead: {command: 'echo lead output; sleep 600'}\nmembers:\n"+
				`  - {name: nohup, command: 'trap "" HUP; echo ignoring SIGHUP; sleep 600'}`)
			term := newTerminal(f.Env, "user", 24, "sh -c 'echo $$ >pid; exec teams up -f team.yaml'")
			term.waitForText("lead output")
			term.sendKeys("S-Down")
			term.waitForText("ignoring SIGHUP")
			switch cause {
			case "down":
				f.MustRun("teams", "down")
				term.waitUntilRestored()
				return
			case "terminal closed":
			case "detach key":
				term.sendKeys("C-]", "d")
				term.waitForText("is running with 2 member(s)")
			default:
				f.MustRun("sh", "-c", "kill -"+cause+" $(cat pid)")
			}
			second := newTerminal(f.Env, "second", 30, "teams attach")
			term.runTmux("kill-session")
			second.waitForText("❯ ● nohup", "ignoring SIGHUP")
			second.sendKeys("S-Up")
			second.waitForText("lead output")
			f.MustRun("teams", "down")
			second.waitUntilRestored()
		})
	}
}

func TestInProcessStartsDetached(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteFile("team.yaml", "lead: {command: 'echo lead output; teams attach; echo code $?; read line'}\n")
	f.MustRun("teams", "up", "-f", "team.yaml", "--detach", "--teammate-mode", "in-process")
	term := newTerminal(f.Env, "user", 24, "teams attach")
	term.waitForText("lead output", "only the user", "code 4")
	term.sendKeys("Enter")
	term.waitUntilRestored()
}

func TestInProcessRequiresTerminal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteFile("team.yaml", "lead: {command: [sleep, '600']}\n")
	f.assertExitCode(f.Run("teams", "up", "-f", "team.yaml"), 3, "terminal")
	if pids := f.ListProcesses(); len(pids) > 0 {
		t.Errorf("processes %v are still running", pids)
	}
}
