package e2e_test

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/team"
)

// commandTeamYAML is a team whose members only sleep. The test runs commands on their behalf.
const commandTeamYAML = `name: api
lead: {command: [sleep, '3600']}
members:
  - {name: ann, command: [sleep, '3600'], dir: sub, env: {FLAVOUR: mint}}
  - {name: bob, command: [sleep, '3600']}
`

// startCommandTeam starts teamYAML, a variant of commandTeamYAML, in headless mode.
func (f *fixture) startCommandTeam(teamYAML string) {
	f.T.Helper()
	f.WriteFile("sub/keep", "")
	f.MustRun("teams", "up", "-f", f.writeTeamFile(teamYAML), "--teammate-mode", "headless", "--detach")
}

// taskClient adds and completes tasks as ann. Each function returns the denial message, or "" on success.
type taskClient struct {
	addTask      func(subject string) string
	completeTask func(taskID string) string
}

func newCLITaskClient(f *fixture) taskClient {
	bindSubcommand := func(subcommand string) func(string) string {
		return func(argument string) string {
			result := f.asMember("ann").Run("teams", "task", subcommand, argument)
			if result.ExitCode == 0 {
				return ""
			}
			f.assertDenied(result)
			return result.Stderr
		}
	}
	return taskClient{addTask: bindSubcommand("add"), completeTask: bindSubcommand("done")}
}

func newMCPTaskClient(t *testing.T, f *fixture) taskClient {
	transport := &mcp.CommandTransport{Command: f.asMember("ann").WithVars("TEAMS_TEAM=api").Command(t.Context(), "teams", "mcp")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	f.RequireNoError(err)
	t.Cleanup(func() { _ = session.Close() }) // t.Context has already killed the server, so Close returns that error
	bindTool := func(toolName, inputFormat string) func(string) string {
		return func(argument string) string {
			params := &mcp.CallToolParams{Name: toolName, Arguments: jsontext.Value(fmt.Sprintf(inputFormat, argument))}
			result, err := session.CallTool(t.Context(), params)
			f.RequireNoError(err)
			if !result.IsError {
				return ""
			}
			return result.Content[0].(*mcp.TextContent).Text
		}
	}
	return taskClient{
		addTask:      bindTool("create_tasks", `{"tasks":[{"subject":%q}]}`),
		completeTask: bindTool("update_task", `{"id":%q,"status":"completed"}`),
	}
}

// blockingHookScript saves its input to input.json, and blocks the operation while the file "block" exists.
const blockingHookScript = `#!/bin/sh
cat >"$CLAUDE_PROJECT_DIR/input.json"
teams task list >/dev/null || exit 1 # deadlocks if the hook runs under the task list lock
if [ -e "$CLAUDE_PROJECT_DIR/block" ]; then echo "BLOCKED in $PWD" >&2; exit 2; fi
`

func TestTaskHooksRunForCLIAndMCP(t *testing.T) {
	const hookGroupsJSON = `[{"hooks":[{"type":"command","command":"\"$CLAUDE_PROJECT_DIR\"/hook.sh"}]}]`
	for _, source := range []string{"settings", "team file"} {
		t.Run(source, func(t *testing.T) {
			f := newFixture(t)
			f.WriteFile("hook.sh", blockingHookScript)
			teamYAML := commandTeamYAML
			if source == "settings" {
				f.writeUserSettings(fmt.Sprintf(`{"hooks":{"TaskCreated":%s,"TaskCompleted":%[1]s,"TeammateIdle":%[1]s}}`, hookGroupsJSON))
			} else {
				teamYAML += fmt.Sprintf("hooks: {TaskCreated: [%s], TaskCompleted: [%[1]s], TeammateIdle: [%[1]s]}\n", f.ResolvePath("hook.sh"))
			}
			f.startCommandTeam(teamYAML)
			f.writeUserSettings("{}") // hooks are read only at startup
			ann := f.asMember("ann")
			enableBlocking := func() { f.WriteFile("block", "") }
			disableBlocking := func() { f.RequireNoError(os.Remove(f.ResolvePath("block"))) }
			for clientName, client := range map[string]taskClient{"CLI": newCLITaskClient(f), "MCP": newMCPTaskClient(t, f)} {
				subject := "Through " + clientName
				enableBlocking()
				f.assertContains(client.addTask(subject), "BLOCKED in "+f.ResolvePath("sub"))
				hookInput := f.ReadFile("input.json")
				f.assertContains(hookInput, `"TaskCreated"`, `"team_name"`, `"api"`, `"teammate_name"`, `"ann"`, `"task_subject"`, subject)
				if slices.ContainsFunc(f.listTasks(), func(task team.Task) bool { return task.Subject == subject }) {
					t.Fatalf("the %s client created a task that the hook blocked", clientName)
				}
				disableBlocking()
				if denial := client.addTask(subject); denial != "" {
					t.Fatalf("the %s client could not add a task: %s", clientName, denial)
				}
				taskID := ann.MustRun("teams", "task", "claim")

				enableBlocking()
				f.assertContains(client.completeTask(taskID), "BLOCKED")
				f.assertContains(f.ReadFile("input.json"), `"TaskCompleted"`, `"task_id"`, `"`+taskID+`"`)
				f.assertDenied(f.Run("teams", "task", "done", taskID), "BLOCKED")
				f.assertTaskStatus(taskID, "in_progress")
				disableBlocking()
				client.completeTask(taskID)
				f.assertTaskStatus(taskID, "completed")
			}

			enableBlocking()
			for range 3 {
				f.assertDenied(ann.Run("teams", "task", "claim", "--wait"), "TeammateIdle", "BLOCKED")
			}
			claimCommand := ann.Command(t.Context(), "teams", "task", "claim", "--wait")
			f.RequireNoError(claimCommand.Start())
			f.waitForLeadMessage("ann is stuck: a TeammateIdle hook")
			disableBlocking()
			f.MustRun("teams", "task", "add", "More")
			f.RequireNoError(claimCommand.Wait())
		})
	}
}

func TestHookJSONOutputBlocksOrStopsMember(t *testing.T) {
	f := newFixture(t)
	f.startCommandTeam(commandTeamYAML + "hooks: {TaskCompleted: ['cat \"$CLAUDE_PROJECT_DIR\"/output.json']}\n")
	ann := f.asMember("ann")
	taskID := f.MustRun("teams", "task", "add", "One", "--owner", "ann")
	ann.MustRun("teams", "task", "claim", taskID)
	f.WriteFile("output.json", `{"decision":"block","reason":"NOT YET"}`)
	f.assertDenied(ann.Run("teams", "task", "done", taskID), "NOT YET")
	f.WriteFile("output.json", `{"continue":false,"stopReason":"ENOUGH"}`)
	f.assertDenied(ann.Run("teams", "task", "done", taskID), "ENOUGH")
	f.waitForLeadMessage("hook stopped ann: ENOUGH")
	f.WaitUntil("the task to be released", func() bool { return f.getTask(taskID).Status == team.Pending })
}

func TestIdleHookFeedbackStartsTurn(t *testing.T) {
	f := newClaudeFixture(t, `{"hooks":{"TeammateIdle":[{"hooks":[{"type":"command","command":"./hook.sh"}]}]}}`)
	f.WriteFile("hook.sh", blockingHookScript+"echo >>passed\n")
	f.startTeam("headless", "default")
	f.WaitUntil("the hook to pass", func() bool { return f.ReadFile("passed") != "" })
	f.ann.startTurn()
	f.WriteFile("block", "")
	f.ann.endTurn("ok")
	f.assertContains(f.waitForDelivery("BLOCKED").NewText, "TeammateIdle")
	f.waitForLeadMessage("ann is stuck")
	f.ann.waitForState(team.Idle)
	f.assertContains(f.ReadFile("input.json"), `"session_id"`, f.Home+"/.claude/projects/")
}

func TestBrokenHooksDoNotStopTeam(t *testing.T) {
	f := newFixture(t)
	f.writeUserSettings(`{"hooks":{
		"TaskCreated":[{"hooks":[
			{"type":"command","command":"sleep 4321 & sleep 4321","timeout":0.3},
			{"type":"command","command":"./missing.sh"},
			{"type":"command","command":"head -c 100000000 /dev/zero"}]}],
		"TaskCompleted":[{"hooks":[{"type":"command","command":"echo FIRST >&2; yes | head -c 100000000 >&2; echo LAST >&2; exit 2"}]}]}}`)
	f.WriteFile("missing.sh", "#!/bin/sh\n")
	f.startCommandTeam(commandTeamYAML)
	f.MustRun("rm", "missing.sh")
	addResult := f.Run("teams", "task", "add", "Continue")
	f.assertContains(addResult.Stderr, "timed out after 300ms", "./missing.sh", "not found", "did not block")
	f.assertContains(f.MustRun("teams", "log"), "timed out", "not found")
	for _, pid := range f.ListProcesses() {
		if strings.Contains(f.ReadFile("/proc/"+strconv.Itoa(pid)+"/cmdline"), "4321") {
			t.Errorf("process %d of the hook that timed out is still running", pid)
		}
	}
	doneResult := f.Run("teams", "task", "done", strings.TrimSpace(addResult.Stdout))
	f.assertDenied(doneResult, "FIRST", "LAST")
	if len(doneResult.Stderr) > 100_000 {
		t.Errorf("stderr has %d bytes, expected at most 100000", len(doneResult.Stderr))
	}
}

func TestTaskCheckGatesCompletion(t *testing.T) {
	f := newFixture(t)
	f.startCommandTeam(commandTeamYAML)
	ann, bob := f.asMember("ann"), f.asMember("bob")
	f.assertDenied(ann.Run("teams", "task", "add", "Mine", "--check", "true"), "check")
	taskID := f.MustRun("teams", "task", "add", "Prove it", "--check", `echo "$FLAVOUR in $PWD"; test -e proof`)
	ann.MustRun("teams", "task", "claim", taskID)
	f.assertDenied(ann.Run("teams", "task", "update", taskID, "--check", "true"), "check")
	f.WriteFile("proof", "") // in bob's working directory, not in ann's
	for range 4 {
		f.assertDenied(ann.Run("teams", "task", "done", taskID), "mint in "+f.ResolvePath("sub"))
	}
	f.assertDenied(ann.Run("teams", "task", "done", taskID), "refusals it is released")
	f.waitForLeadMessage("ann is stuck")
	f.assertTaskStatus(taskID, "pending")
	bob.MustRun("teams", "task", "claim", taskID)
	bob.MustRun("teams", "task", "done", taskID)

	taskID = f.MustRun("teams", "task", "add", "Never", "--check", "./missing.sh")
	f.assertDenied(f.Run("teams", "task", "done", taskID), "not found")
}
