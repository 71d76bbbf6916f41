package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"teams/internal/errkind"
	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/internal/testenv"
	"teams/team"
)

// formatBlockingCommand returns a command that runs until the test creates the file name in the project.
func formatBlockingCommand(name string) string {
	return "until [ -e " + name + " ]; do sleep 0.1; done"
}

// newBackgroundCall returns a call that leaves command running. OpenCode has no such call.
func newBackgroundCall(agent, command string) mockmodel.Call {
	quoted := mockmodel.QuoteJSON(command)
	switch agent {
	case "codex":
		return newJSONCall("exec_command", fmt.Sprintf(`{"cmd":%s,"yield_time_ms":250}`, quoted))
	case "gemini":
		return newJSONCall("run_shell_command", fmt.Sprintf(`{"command":%s,"is_background":true}`, quoted))
	}
	return newJSONCall("Bash", fmt.Sprintf(`{"command":%s,"run_in_background":true}`, quoted))
}

// startActivityTeam starts one member, ann, that needs no approvals.
func startActivityTeam(t *testing.T, agent, mode string, flags ...string) (*fixture, *mockAgent) {
	f := newFixture(t, "ann")
	getAgentDriver(agent).install(f.Env, f.model)
	f.writeUserSettings(`{"permissions": {"allow": ["Bash"]}}`)
	permissionMode := team.Bypass
	if agent == "claude" { // it refuses that mode as root
		permissionMode = team.Manual
	}
	teamFile := f.writeTeamFile(fmt.Sprintf(
		"lead: {command: [sleep, infinity]}\nmembers:\n- {name: ann, role: ann, agent: %s, permissionMode: %s}\n", agent, permissionMode))
	f.MustRun("teams", append([]string{"up", "-f", teamFile, "--teammate-mode", mode, "--detach"}, flags...)...)
	return f, f.agents["ann"]
}

func (a *mockAgent) getMemberView() team.MemberView {
	a.T.Helper()
	var view team.View
	a.RequireNoError(json.Unmarshal([]byte(a.MustRun("teams", "status", "--json")), &view))
	return view.Members[len(view.Members)-1]
}

func (a *mockAgent) waitForActivity(text string, isBackground bool) {
	a.T.Helper()
	a.WaitUntil("the activity "+text, func() bool {
		view := a.getMemberView()
		return view.State == team.Working && strings.Contains(view.Activity.Text, text) && view.Activity.Background == isBackground
	})
}

func (f *fixture) waitForOutput(text string, args ...string) {
	f.T.Helper()
	f.WaitUntil(fmt.Sprintf("%q in the output of %v", text, args), func() bool { return strings.Contains(f.MustRun("teams", args...), text) })
}

func TestActivityAndBackgroundWork(t *testing.T) {
	for _, test := range []struct{ agent, mode, model string }{
		{"claude", "tmux", "claude-"}, {"codex", "headless", "gpt-5.5"}, {"opencode", "headless", "mock/main"}, {"gemini", "headless", "gemini-"},
	} {
		t.Run(test.agent, func(t *testing.T) {
			f, ann := startActivityTeam(t, test.agent, test.mode)
			f.MustRun("teams", "task", "add", ann.newTrigger())
			ann.waitForRequest()
			checkForegroundActivity(f, ann, test.agent, test.model)
			if test.agent != "opencode" {
				checkBackgroundCommand(f, ann, test.agent)
			}
			f.MustRun("teams", "send", "ann", "Report when you are done.") // so that a closing request follows
			ann.callTeamTool("update_task", `{"id":"1","status":"completed","result":"done"}`)
			ann.endTurn("The final message.")
			ann.waitForState(team.Idle)
			f.waitForOutput("assistant: The final message.", "peek", "ann")
			f.assertContains(f.MustRun("teams", "log", "--member", "ann"), "ann completed #1")
			if test.mode == "headless" {
				f.assertContains(f.MustRun("sh", "-c", "cat $HOME/.local/state/teams/*/logs/ann.log"), "released", "The final message.")
			}
		})
	}
}

func checkForegroundActivity(f *fixture, ann *mockAgent, agent, model string) {
	command := formatBlockingCommand("released") + "; echo OUT$((40+2))"
	ann.startToolCall(getAgentDriver(agent).newShellCall(command))
	ann.waitForActivity(command, false)
	f.assertContains(f.MustRun("teams", "status"), ": "+command+" (", model)
	f.WriteFile("released", "")
	ann.waitForRequest()
	f.waitForOutput("OUT42", "peek", "ann")
}

// checkBackgroundCommand leaves a command running, which must not keep the member from becoming idle after its task.
func checkBackgroundCommand(f *fixture, ann *mockAgent, agent string) {
	ann.callTool(newBackgroundCall(agent, formatBlockingCommand("finished")))
	ann.replyWithText("I will continue when it ends.")
	ann.waitForActivity("finished", true)
	if len(ann.requests) > 0 {
		f.T.Fatalf("the waiting member got a request: %s", ann.waitForRequest().NewText)
	}
	f.WriteFile("finished", "")
	f.assertContains(ann.waitForRequest().NewText, "finished")
	ann.callTool(newBackgroundCall(agent, formatBlockingCommand("never")))
}

func TestCodexWaitsForSubagent(t *testing.T) {
	f := newFixture(t, "ann")
	f.UseCodex(f.model)
	configPath := f.Home + "/.codex/config.toml"
	f.WriteFile(configPath, f.ReadFile(configPath)+"[features]\nmulti_agent_v2 = true\n")
	f.startMembers("- {name: ann, role: ann, agent: codex}\n")
	ann := f.agents["ann"]
	ann.startTurn()
	ann.startToolCall(newJSONCall("collaboration__spawn_agent", `{"task_name":"research","message":"Read the code."}`))
	var subagent pendingRequest
	for range 2 { // the subagent inherits the conversation, and its request races with its parent's
		if strings.Contains(ann.waitForRequest().NewText, "NEW_TASK") {
			subagent = ann.pending
		} else {
			ann.replyWithText("I will continue when it ends.")
		}
	}
	ann.waitForActivity("", true)
	subagent.reply <- mockmodel.TextReply("The result.")
	f.assertContains(ann.waitForRequest().NewText, "Your job has ended")
	ann.endTurnAndWait()
	f.waitForOutput("(subagent) assistant: The result.", "peek", "ann")
}

func TestStoppedAgentIsRecovered(t *testing.T) {
	f, ann := startActivityTeam(t, "claude", "headless", "--stall-timeout", "8s")
	ann.startTurn()
	ann.startToolCall(newBashCall(formatBlockingCommand("released")))
	ann.waitForActivity("released", false)
	pid := ann.getStatus().PID
	f.Signal(pid, syscall.SIGSTOP)
	f.waitForLeadMessage("is still running Bash: until")
	f.waitForOutput("is still running Bash: until", "log")
	f.WriteFile("released", "")
	ann.waitForRequest()
	if actual := ann.getStatus().PID; actual != pid {
		t.Fatalf("the agent was restarted during a tool call: pid %d, expected %d", actual, pid)
	}

	f.Signal(pid, syscall.SIGSTOP)
	request := ann.waitForRequest()
	f.assertContains(request.Text, "TRG-ann-001", "You were restarted")
	ann.endTurnAndWait()
	f.assertContains(f.MustRun("teams", "log"), "ann stalled")
}

// runLead runs `teams run` with a Claude Code lead whose model is script.
func runLead(t *testing.T, script func(mockmodel.Request) mockmodel.Reply, args ...string) testenv.Result {
	env := testenv.New(t)
	env.UseTeams()
	model := mockmodel.NewServer(script)
	t.Cleanup(model.Close)
	env.UseClaude(model)
	env.WriteFile(env.Home+"/.claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	env.WriteFile("app.js", `require("net").createServer().listen(0, "127.0.0.1")`)
	return env.Run("teams", append([]string{"run", "The goal"}, args...)...)
}

func TestRunWaitsForSubagentButNotForServer(t *testing.T) {
	leadIsWaiting := make(chan struct{})
	result := runLead(t, func(request mockmodel.Request) mockmodel.Reply {
		switch {
		case strings.Contains(request.FirstText, "SUBAGENT-PROMPT"):
			<-leadIsWaiting
			return mockmodel.TextReply("SUBAGENT-RESULT")
		case request.ReplyCount == 0:
			return mockmodel.ToolCallReply(newBackgroundCall("claude", "node app.js"),
				mockmodel.NewCall("Agent", stringMap{"description": "Research", "prompt": "SUBAGENT-PROMPT"}))
		case strings.Contains(request.Text, "SUBAGENT-RESULT"):
			return mockmodel.TextReply("The final answer.")
		}
		close(leadIsWaiting)
		return mockmodel.TextReply("I will report when it is back.")
	})
	if result.ExitCode != 0 || result.Stdout != "The final answer.\n" {
		t.Fatalf("expected the final answer, got %+v", result)
	}
}

func TestRunPrintsStructuredOutput(t *testing.T) {
	result := runLead(t, func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.ToolCallReply(newJSONCall("StructuredOutput", `{"verdict":"pass"}`))
	}, "--", "--json-schema", `{"type":"object"}`)
	if result.ExitCode != 0 || result.Stdout != `{"verdict":"pass"}`+"\n" {
		t.Fatalf("expected the JSON answer, got %+v", result)
	}
}

func TestLongCheckIsNotMovedToBackground(t *testing.T) {
	f := newFixture(t, "ann")
	f.UseClaude(f.model)
	f.Setenv("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS=100") // in place of the default of 120 s
	f.startMembers("- {name: ann, role: ann}\n")
	ann := f.agents["ann"]
	f.MustRun("teams", "task", "add", ann.newTrigger(), "--check", "echo run >> runs; "+formatBlockingCommand("released"))
	ann.waitForRequest()
	ann.startToolCall(ann.newTeamToolCall("update_task", `{"id":"1","status":"completed","result":"done"}`))
	f.WaitUntil("the call to have run for 2 s", func() bool {
		activity := ann.getMemberView().Activity
		return strings.HasSuffix(activity.Tool, "update_task") && time.Since(activity.StartedAt) > 2*time.Second
	})
	f.WriteFile("released", "")
	f.waitForOutput("result: Task #1 is completed", "peek", "ann")
	if runs := f.ReadFile("runs"); runs != "run\n" {
		t.Fatalf("expected one run of the check, got %q", runs)
	}
}

func TestTokenBudgetHoldsWhileRunIsSuspended(t *testing.T) {
	f := newFixture(t, "ann")
	f.UseClaude(f.model)
	ann := f.agents["ann"]
	teamFile := f.writeTeamFile("members:\n- {name: ann, role: ann}\ntasks:\n- {subject: " + ann.newTrigger() + "}\n")
	run := f.Command(t.Context(), "teams", "run", "-f", teamFile, "--max-tokens", "100")
	f.RequireNoError(run.Start())
	ann.waitForRequest()
	ann.waitForState(team.Working)
	agentPID := ann.getStatus().PID
	f.Signal(run.Process.Pid, syscall.SIGSTOP)
	ann.startToolCall(newBashCall("ls"))
	f.WaitUntil("the agent to exit", func() bool { return !proc.IsAlive(agentPID) })
	f.Signal(run.Process.Pid, syscall.SIGCONT)
	if err := run.Wait(); run.ProcessState.ExitCode() != int(errkind.Limit) {
		t.Fatalf("expected the exit code of a limit, got %v", err)
	}
}
