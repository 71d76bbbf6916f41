package main

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

// The default round counts for operations that take milliseconds, and for those that can take seconds.
const (
	fastRoundCount = 30
	slowRoundCount = 3
)

// commandBenchmark times every command, tool and hook on one fixture.
type commandBenchmark struct {
	*fixture
	bench    *runner
	rowNames []string // in the order of their first samples
	samples  map[string]series
}

func measureCommands(bench *runner) {
	sizes := listTeamSizes(bench.quick)
	bench.addNote("Typical: %v. Large: %v. A command is timed from process start to exit, "+
		"and a tool or hook from the call to its result. The team runs in tmux.", sizes[0], sizes[1])
	var results []*commandBenchmark
	for _, size := range sizes {
		bench.runScoped(func(scoped *runner) {
			commands := &commandBenchmark{fixture: newFixture(scoped, size, nil), bench: scoped, samples: map[string]series{}}
			commands.measureQueries()
			commands.measureMessages()
			commands.measureTaskCommands()
			commands.measureApprovals()
			commands.measureTools()
			commands.measureHooks()
			commands.measureLifecycle()
			results = append(results, commands)
		})
	}
	for _, rowName := range results[0].rowNames {
		for _, result := range results {
			bench.addRow(rowName, result.name, result.samples[rowName], "ms")
		}
	}
}

func (c *commandBenchmark) addSample(rowName string, elapsed time.Duration) {
	samples, exists := c.samples[rowName]
	if !exists {
		c.rowNames = append(c.rowNames, rowName)
	}
	samples.addDuration(elapsed)
	c.samples[rowName] = samples
}

func (c *commandBenchmark) sampleCommand(rowName string, args ...string) {
	c.addSample(rowName, timeCommand(c.Env, "teams", args...))
}

func (c *commandBenchmark) sampleMemberCommand(member, rowName string, args ...string) {
	c.addSample(rowName, timeCommand(withMemberIdentity(c.Env, member), "teams", args...))
}

func (c *commandBenchmark) sampleCommandLines(roundCount int, commandLines ...string) {
	for _, commandLine := range commandLines {
		for range c.bench.rounds(roundCount) {
			c.sampleCommand("`"+commandLine+"`", strings.Fields(commandLine)...)
		}
	}
}

func (c *commandBenchmark) measureQueries() {
	c.sampleCommandLines(fastRoundCount, "ls", "status", "status --json", "task list", "init --schema", "trust", "completion bash")
	c.sampleCommandLines(slowRoundCount, "log", "report", "report --format html", "doctor")
	for range c.bench.rounds(2 * slowRoundCount) {
		c.addSample("`attach`, to the first frame", c.timeAttach())
		c.sampleCommand("`init`", "init")
		c.RequireNoError(os.Remove(c.ResolvePath("teams.yaml")))
	}
	for range c.bench.rounds(fastRoundCount) {
		c.sampleCommand("`task show`", "task", "show", c.pickTaskID())
		c.sampleCommand("Shell completion of a task ID", "__complete", "task", "show", "")
	}
}

func (c *commandBenchmark) timeAttach() time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.DefaultTimeout)
	defer cancel()
	cmd := c.Command(ctx, "teams", "attach")
	startedAt := time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 160, Rows: 49})
	c.RequireNoError(err)
	defer func() {
		logging.WarnOnError(terminal.Close(), "close pty")
		cancel()
		logging.DebugOnError(cmd.Wait(), "wait for the killed teams attach")
	}()
	c.RequireNoError(readUntil(terminal, leadName, 1))
	return time.Since(startedAt)
}

func (c *commandBenchmark) measureMessages() {
	roundCount := c.bench.scaleCount(fastRoundCount)
	for range c.bench.exactRounds(roundCount) {
		c.sampleCommand("`send`", "send", "m2", c.generateText())
		c.sampleMemberCommand("m2", "`inbox`", "inbox")
	}
	// The limits keep the long inbox within its capacity.
	for range c.bench.exactRounds(min(roundCount, 40)) {
		c.sampleCommand("`send` to the long inbox", "send", "m1", c.generateText())
	}
	for range c.bench.exactRounds(min(roundCount, 10)) {
		c.sampleCommand("`send all`", "send", "all", c.generateText())
	}
	for range c.bench.rounds(2 * slowRoundCount) {
		c.fillInbox("m1")
		c.sampleMemberCommand("m1", "`inbox` of the long inbox", "inbox")
	}
}

func (c *commandBenchmark) measureTaskCommands() {
	workerEnv := withMemberIdentity(c.Env, "m2")
	for range c.bench.rounds(fastRoundCount) {
		startedAt := time.Now()
		addedID := c.MustRun("teams", "task", "add", "Additional task", "--description", c.generateText(), "--after", c.pickTaskID())
		c.addSample("`task add`", time.Since(startedAt))
		c.sampleCommand("`task update`", "task", "update", addedID, "--description", c.generateText())
		c.sampleCommand("`task rm`", "task", "rm", addedID)
		taskID, elapsed := timeClaim(workerEnv)
		c.addSample("`task claim`", elapsed)
		c.sampleMemberCommand("m2", "`task release`", "task", "release", taskID)
		workerEnv.MustRun("teams", "task", "claim", taskID)
		c.sampleMemberCommand("m2", "`task done`", "task", "done", taskID, "--result", c.generateText())
		c.MustRun("teams", "task", "update", taskID, "--status", "pending", "--owner", "")
	}
}

// measureApprovals creates and deletes each request's file as a supervisor does, because
// no command requests an approval. The commands fail if no request is open.
func (c *commandBenchmark) measureApprovals() {
	for round := range c.bench.rounds(fastRoundCount) {
		for index, command := range []string{"approve", "deny"} {
			request := team.ApprovalRequest{
				ID: strconv.Itoa(2*round + index + 1), Member: "m2", Kind: team.PermissionApproval, Tool: "Bash",
				Text: c.generateText(), CallKey: newMarker(), RequestedAt: time.Now(),
			}
			path := getTeamDir(c.Env) + "/run/question-" + request.ID + ".json"
			writeJSON(c.Env, path, request)
			c.sampleCommand("`"+command+"`", command)
			c.RequireNoError(os.Remove(path))
		}
	}
}

func (c *commandBenchmark) measureTools() {
	leadEnv := withMemberIdentity(c.Env, leadName)
	for range c.bench.rounds(fastRoundCount) {
		startedAt := time.Now()
		client := startMCPClient(leadEnv)
		c.addSample("MCP server, from start to the tool list", time.Since(startedAt))
		client.close()
	}
	lead := startMCPClient(leadEnv)
	defer lead.close()
	worker := startMCPClient(withMemberIdentity(c.Env, "m3"))
	defer worker.close()
	for range c.bench.rounds(fastRoundCount) {
		c.addSample("Tool `send_message`", lead.callTool(teamsInTmux.buildSendCall(c.pickTeammate(), c.generateText())))
		c.addSample("Tool `team_status`", lead.callTool(mockmodel.NewCall("team_status", stringFields{})))
		c.addSample("Tool `team_status`, one task", lead.callTool(mockmodel.NewCall("team_status", stringFields{"id": c.pickTaskID()})))
		createCalls := teamsInTmux.buildCreateCalls(
			taskSpec{Key: "a", Subject: "First", Description: c.generateText()}, taskSpec{Subject: "Second", After: []string{"a"}})
		c.addSample("Tool `create_tasks`, two tasks", lead.callTool(createCalls[0]))
		taskID := worker.env.MustRun("teams", "task", "claim")
		c.addSample("Tool `update_task`, completion", worker.callTool(teamsInTmux.buildCompleteCall(taskID, c.generateText())))
		c.releaseActiveTask("m3")
	}
	spawnCall := mockmodel.Call{
		Name:  "spawn_teammates",
		Input: []byte(`{"teammates":[{"name":"` + claudeMemberName + `","brief":"Wait.","claim":false}]}`),
	}
	stopCall := mockmodel.NewCall("stop_teammate", stringFields{"name": claudeMemberName})
	for range c.bench.rounds(slowRoundCount) {
		c.addSample("Tool `spawn_teammates`", lead.callTool(spawnCall))
		waitUntilIdle(c.Env, claudeMemberName)
		c.addSample("Tool `stop_teammate`, Claude Code", lead.callTool(stopCall))
	}
}

// releaseActiveTask releases the task that update_task can claim for member after a completion.
func (c *commandBenchmark) releaseActiveTask(member string) {
	for _, memberView := range readView(c.Env).Members {
		if memberView.Name == member && memberView.Task != "" {
			withMemberIdentity(c.Env, member).MustRun("teams", "task", "release", memberView.Task)
		}
	}
}

// measureHooks calls the hook tool as Claude Code does, against the supervisor of a real Claude Code.
func (c *commandBenchmark) measureHooks() {
	c.spawnClaude()
	time.Sleep(2 * time.Second) // Claude Code continues to load after its first turn
	sockets := globPaths(c.Env, c.Root+"/t/teams-*/event")
	if len(sockets) != 1 {
		c.T.Fatalf("expected one hook socket, found %q", sockets)
	}
	memberEnv := withMemberIdentity(c.Env, claudeMemberName)
	client := startMCPClient(memberEnv.WithVars(agent.MCPHookSocketVar + "=" + sockets[0]))
	defer client.close()
	callHook := func(eventName string, input stringFields) time.Duration {
		input["hook_event_name"] = eventName
		input["cwd"] = c.Project
		input["permission_mode"] = string(team.Manual)
		return client.callTool(mockmodel.NewCall(agent.HookTool, input))
	}
	callPreToolUse := func(tool string, input stringFields) time.Duration {
		return callHook("PreToolUse", stringFields{"tool_name": tool, "tool_input": string(mockmodel.NewCall(tool, input).Input)})
	}
	for range c.bench.rounds(fastRoundCount) {
		c.addSample("Hook `UserPromptSubmit`", callHook("UserPromptSubmit", stringFields{"prompt": c.generateText()}))
		c.addSample("Hook `Stop`", callHook("Stop", stringFields{"last_assistant_message": "ok"}))
	}
	callHook("UserPromptSubmit", stringFields{"prompt": c.generateText()})
	memberEnv.MustRun("teams", "task", "claim", c.MustRun("teams", "task", "add", "Edit", "--owner", claudeMemberName))
	for range c.bench.rounds(fastRoundCount) {
		c.addSample("Hook `PreToolUse`, a command", callPreToolUse("Bash", stringFields{"command": c.generateText()}))
		writeInput := stringFields{"file_path": c.ResolvePath(newMarker()), "content": c.generateText()}
		c.addSample("Hook `PreToolUse`, an edit that acquires a file lease", callPreToolUse("Write", writeInput))
	}
	leaseCount := len(globPaths(c.Env, getTeamDir(c.Env)+"/run/hold-*"))
	if expectedCount := c.bench.scaleCount(fastRoundCount); leaseCount < expectedCount {
		c.T.Fatalf("the PreToolUse hook acquired %d file leases, expected %d", leaseCount, expectedCount)
	}
	c.MustRun("teams", "stop", claudeMemberName)
}

func (c *commandBenchmark) measureLifecycle() {
	for range c.bench.rounds(3 * slowRoundCount) {
		c.sampleCommand("`spawn` of a command", "spawn", "extra", "--", "sleep", "3600")
		c.sampleCommand("`stop`", "stop", "extra")
		c.sampleCommand("`lead`", "lead", "m2")
		c.sampleCommand("`lead`", "lead", leadName)
	}
	modeFlags := []string{"--teammate-mode", "tmux", "--detach"}
	for range c.bench.rounds(slowRoundCount) {
		c.sampleCommand("`down`", "down")
		c.sampleCommand("`resume`", slices.Concat([]string{"resume", teamName}, modeFlags)...)
	}
	for range c.bench.rounds(slowRoundCount) {
		c.MustRun("teams", "down")
		c.sampleCommand("`rm`", "rm", teamName)
		c.sampleCommand("`up --dry-run`", slices.Concat([]string{"up", "-f", c.teamPath, "--dry-run"}, modeFlags)...)
		c.sampleCommand("`up` with tasks", slices.Concat([]string{"up", "-f", c.teamPath}, modeFlags)...)
	}
}
