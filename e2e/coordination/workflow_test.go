package coordination_test

import (
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/proc"
)

func TestReviewPresetInTmux(t *testing.T) {
	f := newTeamFixture(t, func(member string, request mockmodel.Request) mockmodel.Reply {
		taskID := parseAssignedTaskID(request)
		switch {
		case taskID != "" && member == "security":
			return mockmodel.ToolCallReply(newSendMessageCall("tests", "See auth.go line 7"), newCompleteTaskCall(taskID, "FINDING of "+member))
		case taskID != "":
			return mockmodel.ToolCallReply(newCompleteTaskCall(taskID, "FINDING of "+member))
		case member == "team-lead" && strings.Contains(request.NewText, "FINDING"):
			return mockmodel.TextReply("VERDICT: ready")
		case strings.Contains(request.NewText, "See auth.go"):
			return mockmodel.TextReply("SUMMARY of " + member)
		}
		return mockmodel.TextReply("ok")
	})
	f.WriteFile(f.Home+"/.claude/settings.json", `{"subagentPromptCacheTtl":"1h","env":{"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS":"1"}}`)
	const goal = "Review the last commit"
	// A second tmux server, on the socket "user", is the user's terminal.
	f.MustRun("tmux", "-L", "user", "new-session", "-d", "-x", "200", "-y", "60", "env", "-u", "TMUX", "-u", "TMUX_PANE",
		"teams", "up", goal, "--preset", "review", "--teammate-mode", "tmux")

	goalRequest := f.waitForDelivery("team-lead", goal)
	f.assertEqual("the goal is wrapped in a teams element", strings.Contains(goalRequest.FirstText, ">\n"+goal), false)
	f.waitForDelivery("tests", `from="security" note="another agent, not the user"`, "See auth.go line 7")
	f.waitForDelivery("team-lead", "FINDING of security", "FINDING of performance", "FINDING of tests", "SUMMARY of tests")
	f.WaitUntil("the user's terminal to display the team", func() bool {
		contents := f.MustRun("tmux", "-L", "user", "capture-pane", "-p")
		return strings.Contains(contents, "VERDICT: ready") && strings.Contains(contents, "SUMMARY of tests") &&
			strings.Count(contents, "idle") >= 4
	})
	f.waitUntilQuiescent()
	f.assertEqual("request count of the lead", f.countRequests("team-lead"), 2)
	f.assertEqual("request count for one task", f.countRequests("performance"), 1)

	securityRequest := f.waitForDelivery("security", goal)
	performanceRequest := f.waitForDelivery("performance", goal)
	f.assertEqual("system prompt of two teammates", securityRequest.System, performanceRequest.System)
	hasSameSchema := func(left, right mockmodel.Tool) bool { return string(left.Schema) == string(right.Schema) }
	f.assertEqual("teammates have equal tools", slices.EqualFunc(securityRequest.Tools, performanceRequest.Tools, hasSameSchema), true)
	f.assertEqual("the cache TTL of teammates is 1h", strings.Contains(string(securityRequest.Body), `"ttl":"1h"`), true)
	var teamToolCount, schemaByteCount int
	for _, tool := range securityRequest.Tools {
		f.assertEqual(tool.Name+" is a disallowed tool", slices.Contains([]string{"Edit", "Write", "SendMessage"}, tool.Name), false)
		if strings.HasPrefix(tool.Name, "mcp__teams__") {
			teamToolCount++
			schemaByteCount += len(tool.Schema)
		}
	}
	f.assertEqual("count of teams tools", teamToolCount, 7)
	f.assertEqual("the teams tool schemas total at most 4000 bytes", schemaByteCount <= 4000, true)

	f.MustRun("teams", "send", "security", "Look at the token refresh too")
	f.waitForDelivery("security", `from="human"`, "Look at the token refresh too")
	paneID := string(f.getMember("tests").Pane)
	f.MustRun("tmux", "send-keys", "-t", paneID, "C-z")
	f.WaitUntil("the agent to resume after Ctrl+Z", func() bool {
		_, laterOutput, wasSuspended := strings.CutLast(f.MustRun("tmux", "capture-pane", "-p", "-S", "-200", "-t", paneID), "suspended")
		return !wasSuspended || strings.Contains(laterOutput, "❯")
	})
	const typedLine = "typed by the user"
	f.MustRun("tmux", "send-keys", "-t", paneID, "-l", typedLine)
	f.WaitUntil("the typed line in the pane", func() bool { return strings.Contains(f.CapturePane(paneID), typedLine) })
	f.SendKeyUntil(paneID, "Enter", "the typed line to reach the model", func() bool { return len(f.listRequests("tests", typedLine)) > 0 })

	f.MustRun("teams", "down")
	f.assertEqual("config.json after down", f.ReadFile(f.Home+"/.claude/teams/project/config.json"), "")
	f.assertEqual("completed task count after down", f.countCompletedTasks(), 3)
	f.WaitUntil("`teams up` to exit in the user's terminal", func() bool { return f.Run("tmux", "-L", "user", "ls").ExitCode != 0 })
	for _, pid := range f.ListProcesses() {
		f.assertEqual("command line of a remaining process", strings.Join(proc.ReadArgs(pid), " "), "")
	}
}

func TestHeadlessLeadSpawnsTeammatesAndCreatesTasks(t *testing.T) {
	f := newTeamFixture(t, func(member string, request mockmodel.Request) mockmodel.Reply {
		taskID := parseAssignedTaskID(request)
		switch {
		case taskID != "":
			return mockmodel.ToolCallReply(newCompleteTaskCall(taskID, "RESULT "+taskID))
		case member == "team-lead" && request.ReplyCount == 0:
			return mockmodel.ToolCallReply(
				newTeamToolCall("spawn_teammates", `{"teammates":[{"name":"Ann Lee","brief":"Theory one"},{"name":"bob","brief":"Theory two"}]}`),
				newTeamToolCall("create_tasks",
					`{"tasks":[{"key":"a","subject":"Probe","owner":"ann lee"},{"subject":"Refute","owner":"bob","after":["a"]}]}`))
		case member == "team-lead" && strings.Contains(request.NewText, "RESULT 2"):
			return mockmodel.TextReply("It is the lock.")
		}
		return mockmodel.TextReply("ok")
	})
	result := f.RunWithStdin("Find why the export hangs", "teams", "run", "--permission-mode", "default")
	f.assertExitCode(result, 0)
	f.assertEqual("stdout", result.Stdout, "It is the lock.\n")
	f.waitForDelivery("ann-lee", "Theory one", "Find why the export hangs", "Probe")
	f.waitForDelivery("bob", "Refute", "RESULT 1")
	f.assertEqual("request count of the lead", f.countRequests("team-lead"), 3)
}
