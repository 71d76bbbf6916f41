package e2e_test

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/internal/testenv"
	"teams/team"
)

// getCacheableSystemPrompt returns the system prompt without its first block, a billing header
// that is derived from the first message and is not cached.
func getCacheableSystemPrompt(request mockmodel.Request) string {
	return regexp.MustCompile(`^x-anthropic-billing-header.*`).ReplaceAllString(request.System, "")
}

func TestClaudeStartsWithConfiguredPromptToolsAndEnvironment(t *testing.T) {
	f := newClaudeFixture(t, `{"env":{"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS":"1"},"subagentPromptCacheTtl":"1h"}`)
	f.Setenv("CLAUDE_CODE_CHILD_NOTES_DIR=/of/the/parent")
	goal := "/clear --help " + strings.Repeat("'q' \"$(id)\" 世界\n", 11_000) + "END;"
	f.WriteFile("sub/file", "")
	f.WriteFile(getRolePath("reader"), "---\nname: reader\ntools: Read, Bash\ndisallowedTools: Bash\n---\nOnly read.\n")
	teamFile := f.writeTeamFile(fmt.Sprintf(`
goal: %q
members:
  - {name: ann, role: ann, brief: BRIEF-ANN}
  - {name: bob, dir: sub, brief: BRIEF-BOB}
  - {name: dan, brief: BRIEF-DAN}
  - {name: cat, role: reader, model: claude-scripted, brief: BRIEF-CAT}
`, goal))
	for _, mode := range []string{"tmux", "headless"} {
		initialRequestCount := len(f.model.Requests())
		f.MustRun("teams", "up", "-f", teamFile, "--name", mode, "--teammate-mode", mode, "--permission-mode", "default", "--detach",
			"--", "--allowedTools", "Bash(env)")
		waitForFirstRequest := func(text string) mockmodel.Request {
			var firstRequest mockmodel.Request
			f.WaitUntil("a member's first request", func() bool {
				for _, request := range f.model.Requests()[initialRequestCount:] {
					if request.ReplyCount == 0 && strings.Contains(request.FirstText, text) {
						firstRequest = request
						return true
					}
				}
				return false
			})
			f.assertContains(string(firstRequest.Body), `"name":"mcp__teams__send_message"`)
			return firstRequest
		}
		if strings.Contains(waitForFirstRequest(goal).FirstText, "Another Claude session") {
			t.Error("the goal was delivered as a cross-session message, expected a user prompt")
		}
		for _, pid := range f.ListProcesses() {
			if commandLine := strings.Join(proc.ReadArgs(pid), " "); strings.Contains(commandLine, "$(id)") {
				t.Errorf("the goal is in the command line of process %d: %.200s", pid, commandLine)
			}
		}

		annRequest := waitForFirstRequest("BRIEF-ANN")
		bobRequest := waitForFirstRequest("BRIEF-BOB")
		readerRequest := waitForFirstRequest("BRIEF-CAT")
		danRequest := waitForFirstRequest("BRIEF-DAN")
		isSameSystemPrompt := getCacheableSystemPrompt(danRequest) == getCacheableSystemPrompt(bobRequest)
		if !isSameSystemPrompt || !reflect.DeepEqual(annRequest.Tools, bobRequest.Tools) {
			t.Errorf("teammates cannot share a prompt cache: system prompts or tools differ:\n%s\n\n%s", danRequest.System, bobRequest.System)
		}
		f.assertContains(string(annRequest.Body), `"ttl":"1h"`)
		f.assertContains(bobRequest.FirstText, f.ResolvePath("sub"))
		f.assertContains(readerRequest.Model, "claude-scripted")
		f.assertContains(string(readerRequest.Body), `"name":"Read"`)
		for _, tool := range readerRequest.Tools {
			if slices.Contains([]string{"Bash", "Write", "Edit", "SendMessage"}, tool.Name) {
				t.Errorf("the role reader is offered the tool %s", tool.Name)
			}
		}

		f.ann.startTurn()
		environment := f.ann.callTool(newBashCall("env"))
		f.assertContains(environment, "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=0")
		if strings.Contains(environment, "/of/the/parent") {
			t.Error("the member inherited CLAUDE_CODE_CHILD_NOTES_DIR from the parent session")
		}
		f.ann.endTurnAndWait()
		f.MustRun("teams", "down")
	}
}

func TestClaudeTUI(t *testing.T) {
	f := newClaudeFixture(t, `{"permissions":{"allow":["Bash(./wait.sh)"]}}`)
	f.WriteFile("wait.sh", "#!/bin/sh\n: >waiting\nuntil [ -e go ]; do sleep 0.05; done\nrm go waiting\n")
	f.startTeam("tmux", "default")
	ann := f.ann
	f.runSteps(t,
		step{"delivery neither submits nor changes unsent input", func() {
			f.sendKeys("-l", "half a line")
			f.waitForPaneText("❯ half a line")
			if strings.Contains(ann.startTurn().Text, "half a line") {
				f.T.Fatalf("the delivery submitted the unsent input")
			}
			ann.endTurnAndWait()
			f.sendKeys("-l", " "+ann.newTrigger())
			f.waitForPaneText("❯ half a line TRG")
			f.sendKeys("Enter")
			f.assertContains(ann.waitForRequest().NewText, "half a line TRG")
			ann.endTurnAndWait()
		}},
		step{"Left does not move the session to the background", func() {
			f.sendKeys("Left")
			f.sendKeys("-l", "still here")
			f.waitForPaneText("❯ still here")
			f.sendKeys("C-u")
			ann.startTurn()
			ann.endTurnAndWait()
		}},
		step{"a message is delivered with the result of the running call", func() {
			ann.startTurn()
			ann.startToolCall(newBashCall("./wait.sh"))
			f.WaitUntil("the call to run", func() bool { return f.pathExists("waiting") })
			f.MustRun("teams", "send", "ann", "MID-TURN")
			f.WaitUntil("the message to be queued", func() bool { return strings.Contains(f.readTranscripts(), "MID-TURN") })
			f.assertContains(f.ReadFile(f.Home+"/.claude/teams/solo/inboxes/ann.json"), "MID-TURN") // not yet acknowledged
			f.WriteFile("go", "")
			f.assertContains(ann.waitForRequest().NewText, "MID-TURN")
			ann.endTurnAndWait()
			f.assertDeliveredOnce("MID-TURN")
		}},
		step{"Yes in the pane closes the approval request", func() {
			ann.startTurn()
			ann.requestApproval(newBashCall("touch yes && sh wait.sh"))
			f.waitForPaneText("proceed?")
			ann.getPane().sendKeyUntil("Enter", "the call to run", func() bool { return f.pathExists("yes") })
			f.WaitUntil("the approval request to close", func() bool {
				status := ann.getStatus()
				return status.approval.ID == "" && status.State == team.Working
			})
			f.WriteFile("go", "")
			ann.waitForRequest()
			ann.endTurnAndWait()
		}},
		step{"a call denied in the pane needs approval despite an allow rule", func() {
			ann.startTurn()
			ann.requestApproval(newBashCall("touch no"))
			f.waitForPaneText("proceed?")
			ann.endTurn("ok")
			f.interruptTurn()
			ann.startTurn()
			ann.endTurnAndWait()
			f.writeUserSettings(`{"permissions":{"allow":["Bash(touch no)"]}}`)
			f.MustRun("teams", "down")
			f.MustRun("teams", "resume", "--team", "solo", "--teammate-mode", "tmux", "--detach")
			ann.startTurn()
			ann.callAndDeny(newBashCall("touch  no"))
			f.assertExists("no", false)
			ann.endTurnAndWait()
		}},
		step{"Esc ends the turn and no task is claimed", func() {
			ann.startTurn()
			ann.waitForState(team.Working)
			f.interruptTurn()
			ann.endTurn("too late")
			taskID := f.MustRun("teams", "task", "add", "Unclaimed")
			if task := f.getTask(taskID); task.Owner != "" {
				f.T.Fatalf("expected a task with no owner, got %+v", task)
			}
			f.MustRun("teams", "task", "rm", taskID)
			ann.startTurn()
			ann.endTurnAndWait()
		}},
		step{"a built-in dialog sets the waiting state", func() {
			f.enterLine("/model")
			ann.waitForState(team.Waiting)
			f.MustRun("teams", "send", "ann", "BEHIND-DIALOG")
			ann.getPane().sendKeyUntil("Escape", "the dialog to close", func() bool { return ann.getStatus().State != team.Waiting })
			f.waitForDelivery("BEHIND-DIALOG")
			f.assertDeliveredOnce("BEHIND-DIALOG")
		}},
		step{"the agent restarts when its MCP server is killed", func() {
			pid := ann.getStatus().PID
			for _, descendantPID := range proc.ListDescendants(pid, nil) {
				if slices.Contains(proc.ReadArgs(descendantPID), "mcp") {
					f.Signal(descendantPID, syscall.SIGKILL)
				}
			}
			ann.waitForRestart(pid, team.Idle)
			f.assertContains(ann.startTurn().Text, "BEHIND-DIALOG")
			f.assertContains(ann.callTeamTool("team_status", "{}"), "team-lead")
			ann.endTurnAndWait()
		}},
		step{"compaction sets the working state", func() {
			f.enterLine("/compact " + ann.newTrigger())
			ann.waitForRequest()
			ann.waitForState(team.Working)
			ann.endTurn("<summary>" + ann.getRoleMarker() + "</summary>")
			ann.waitForState(team.Idle)
			f.assertContains(ann.startTurn().Text, "You are ann")
			ann.endTurnAndWait()
		}},
		step{"identity and task are resent after /clear", func() {
			taskID := f.MustRun("teams", "task", "add", "ACTIVE-TASK "+ann.newTrigger())
			ann.waitForRequest()
			f.interruptTurn()
			ann.endTurn("too late")
			f.assertContains(f.MustRun("teams", "status"), "you interrupted it")
			f.sendKeys("C-u")
			f.enterLine("/clear")
			f.WaitUntil("a new session", func() bool { return strings.Contains(f.readTranscripts(), "<command-name>/clear") })
			f.enterLine("TYPED " + ann.getRoleMarker())
			f.assertContains(f.waitForDelivery("TYPED").Text, "You are ann", "Wait.", "ACTIVE-TASK")
			f.MustRun("teams", "task", "rm", taskID)
		}},
		step{"a restart after /clear resumes the new session", func() {
			ann.waitForState(team.Idle)
			f.enterLine("/clear")
			f.WaitUntil("a new session", func() bool { return strings.Count(f.readTranscripts(), "<command-name>/clear") == 2 })
			f.MustRun("teams", "send", "ann", "FRESH "+ann.getRoleMarker())
			f.WaitUntil("the session to be saved", func() bool {
				return strings.Contains(f.readTranscripts(), `"content":"Another`) && f.waitForDelivery("FRESH").ReplyCount == 0
			})
			ann.startTurn()
			ann.endTurnAndWait()
			pid := ann.getStatus().PID
			f.Signal(pid, syscall.SIGTERM)
			ann.waitForRestart(pid, team.Idle)
			f.assertContains(ann.startTurn().FirstText, "FRESH")
			ann.endTurnAndWait()
		}},
	)
}

func TestClaudeQuestionAndPlanApproval(t *testing.T) {
	for _, mode := range []string{"tmux", "headless"} {
		t.Run(mode, func(t *testing.T) {
			f := newClaudeFixture(t, "{}")
			f.startTeam(mode, "plan", "--approval-timeout", "5m")
			ann := f.ann
			ann.startTurn()
			approval := ann.requestApproval(newJSONCall("AskUserQuestion", `{"questions":[
				{"question":"Which store?","header":"Store","multiSelect":false,
				"options":[{"label":"Files","description":"Simple"},{"label":"SQLite","description":"Quick"}]}]}`))
			f.assertContains(approval.Text, "Which store?", "SQLite: Quick")
			f.MustRun("teams", "approve", approval.ID, "--answer", "SQLite")
			request := ann.waitForRequest()
			f.assertContains(request.NewText, `"Which store?"="SQLite"`)

			plan := strings.Repeat("A step.\n", 2000) + "The last step."
			approval = proposePlan(ann, request, plan)
			f.assertContains(approval.Text, plan)
			f.MustRun("teams", "deny", approval.ID, "--comment", "ADD TESTS")
			f.assertContains(ann.waitForRequest().NewText, "ADD TESTS")
			approval = proposePlan(ann, request, "The plan, with tests.")
			f.assertContains(approval.Text, "The plan, with tests.")
			f.MustRun("teams", "approve", approval.ID)
			f.assertContains(ann.waitForRequest().NewText, "approved")
			ann.endTurnAndWait()
		})
	}
}

// Claude Code withholds messages from other processes in bypassPermissions mode, and rate-limits them in every mode.
func TestClaudeReceivesMessageBurstInBypassMode(t *testing.T) {
	f := newClaudeFixture(t, `{"skipDangerousModePermissionPrompt":true}`)
	f.Setenv("IS_SANDBOX=1") // the tests may run as root
	f.startTeam("tmux", "bypassPermissions", "--dangerously-skip-permissions")
	largeMessage := strings.Repeat("many words ", 23_000) + "END"
	f.RunWithStdin(largeMessage, "teams", "send", "ann", "-")
	f.waitForDelivery(largeMessage)
	const messageCount = 200
	for index := range messageCount {
		message := fmt.Sprintf("BURST-%03d", index)
		f.MustRun("teams", "send", "ann", message)
		f.waitForDelivery(message)
	}
	if count := strings.Count(f.ann.startTurn().Text, "BURST-"); count != messageCount {
		t.Errorf("the session contains %d messages, expected %d", count, messageCount)
	}
	f.ann.callTool(newBashCall("touch unprompted"))
	f.assertExists("unprompted", true)
}

func TestClaudeDeliveryWithoutMessageSocket(t *testing.T) {
	for _, mode := range []string{"tmux", "headless"} {
		t.Run(mode, func(t *testing.T) {
			f := newClaudeFixture(t, `{"crossSessionInbound":"refuse"}`)
			f.startTeam(mode, "default")
			f.ann.startTurn()
			f.ann.callTeamTool("team_status", "{}")
			f.ann.endTurnAndWait()
			f.RunWithStdin(strings.Repeat("§§ ", 50_000)+"END-OF-LARGE", "teams", "send", "ann", "-")
			if count := strings.Count(f.waitForDelivery("END-OF-LARGE").Text, "§"); count != 100_000 {
				t.Fatalf("%d characters were delivered, expected 100000", count)
			}
			// In the TUI, after eight hook-started turns with no tool call, only user input starts a turn.
			for index := range 9 {
				message := fmt.Sprint("ROW-", index)
				f.MustRun("teams", "send", "ann", message)
				f.WaitUntil("the delivery of "+message, func() bool {
					if f.ann.getStatus().State == team.Waiting {
						f.enterLine("continue")
						f.waitForDelivery(message)
					}
					_, delivered := f.model.WaitForRequest(0, func(request mockmodel.Request) bool { return strings.Contains(request.NewText, message) })
					return delivered
				})
				f.ann.waitForState(team.Idle)
			}
		})
	}
}

func TestClaudeDropsLateDuplicateMessage(t *testing.T) {
	f := newClaudeFixture(t, `{"crossSessionInbound":"hold"}`)
	f.startTeam("tmux", "default")
	f.MustRun("teams", "send", "ann", "HELD")
	f.waitForDelivery("HELD")
	f.ann.waitForState(team.Idle)
	f.writeUserSettings(`{"crossSessionInbound":"accept"}`)
	f.WaitUntil("the duplicate to be rejected", func() bool {
		return strings.Contains(f.readTranscripts()+f.CapturePanes(), "delivered already")
	})
	f.assertDeliveredOnce("HELD")
	f.assertDeliveredOnce("Wait.")
}

func TestClaudeTrustDialogSetsWaitingState(t *testing.T) {
	f := newClaudeFixture(t, "{}")
	configPath := f.Home + "/.claude.json"
	f.WriteFile(configPath, strings.Replace(f.ReadFile(configPath), `"hasTrustDialogAccepted":true`, "", 1))
	f.tryStartTeam("tmux", "default")
	f.WaitUntil("ann to be waiting", func() bool {
		state := f.ann.getStatus().State
		if state != team.Starting && state != team.Waiting {
			t.Fatalf("ann is %s, expected starting or waiting", state)
		}
		return state == team.Waiting
	})
	tui := f.ann.getPane()
	f.assertContains(f.MustRun("teams", "status"), "trust", tui.id)
	tui.sendKeyUntil("Down", "Yes to be selected", func() bool { return strings.Contains(f.CapturePanes(), "❯ Yes") })
	tui.sendKeyUntil("Enter", "the dialog to close", func() bool { return !strings.Contains(f.CapturePanes(), "❯ Yes") })
	f.waitForDelivery("Wait.")
	f.ann.waitForState(team.Idle)
}

func TestClaudeStartFailureReportsCause(t *testing.T) {
	f := newClaudeFixture(t, `{"disableAllHooks":true}`)
	assertStartFails := func(expectedError string, flags ...string) {
		t.Helper()
		if result := f.tryStartTeam("tmux", "default", flags...); result.ExitCode == 0 || !strings.Contains(result.Stderr, expectedError) {
			t.Fatalf("expected a failure with %q, got %+v", expectedError, result)
		}
		f.waitForAllProcessesToExit()
	}
	assertStartFails("settings.json:1: disableAllHooks")
	f.writeUserSettings("{}")
	assertStartFails("unknown option '--no-such-flag'", "--", "--no-such-flag")
}

func TestClaudeRunFailsAfterAPIRetries(t *testing.T) {
	for _, statusCode := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		env := testenv.New(t)
		model := mockmodel.NewServer(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Status: statusCode} })
		t.Cleanup(model.Close)
		env.UseTeams()
		env.UseClaude(model)
		result := env.WithVars("CLAUDE_CODE_MAX_RETRIES=1").Run("teams", "run", "Do it", "--retry-timeout", "2s")
		requestCount := len(model.Requests())
		if result.ExitCode == 0 || !strings.Contains(result.Stderr, strconv.Itoa(statusCode)) || requestCount < 2 {
			t.Errorf("expected a retry and a failure with HTTP %d, got %d requests and %+v", statusCode, requestCount, result)
		}
	}
}

func TestClaudeUsageIncludesSubagentsAndCost(t *testing.T) {
	f := newClaudeFixture(t, "{}")
	f.startTeam("headless", "default")
	f.ann.startTurn()
	f.ann.callTool(mockmodel.NewCall("Agent", stringMap{"description": "Look", "prompt": "SUBAGENT-WORK"}))
	f.waitForDelivery("SUBAGENT-WORK")
	f.ann.endTurn("ok")
	waitForCostPerRequest := func() float64 {
		var costPerRequest float64
		f.WaitUntil("every request to be counted once", func() bool {
			status := f.ann.getStatus()
			requestCount := int64(len(f.model.Requests()))
			costPerRequest = status.Usage.CostUSD / float64(requestCount)
			return status.State == team.Idle && status.Usage.Output == requestCount*mockmodel.ReplyUsage.Output && costPerRequest > 0
		})
		return costPerRequest
	}
	waitForCostPerRequest()
	f.MustRun("teams", "down")
	f.MustRun("teams", "resume", "--team", "solo", "--teammate-mode", "headless", "--detach")
	f.ann.waitForState(team.Idle)
	initialCostPerRequest := waitForCostPerRequest()
	f.ann.startTurn()
	f.ann.endTurnAndWait()
	f.WaitUntil("the cost to increase by one request", func() bool {
		ratio := waitForCostPerRequest() / initialCostPerRequest
		return ratio > 0.999 && ratio < 1.001
	})
}
