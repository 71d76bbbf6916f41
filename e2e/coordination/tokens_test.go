package coordination_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

// largeInput is a file that makes a new context cheaper than keeping the one that has read it.
var largeInput = strings.Repeat("LARGE-INPUT "+strings.Repeat("x", 67)+"\n", 600)

func newReadCall(path string) mockmodel.Call {
	return mockmodel.NewCall("Read", map[string]string{"file_path": path})
}

// findActiveTaskID returns the ID of the last task in request's conversation.
func findActiveTaskID(request mockmodel.Request) string {
	return findFirstGroup(`(?s).*<teams-task id="(\d+)"`, request.Text)
}

// readAndComplete is a teammate that reads input-ID for each task, and then completes it.
func (f *teamFixture) readAndComplete(request mockmodel.Request) mockmodel.Reply {
	taskID := findActiveTaskID(request)
	switch {
	case parseAssignedTaskID(request) != "":
		return mockmodel.ToolCallReply(newReadCall(f.ResolvePath("input-" + taskID)))
	case strings.Contains(request.NewText, "LARGE-INPUT"):
		return mockmodel.ToolCallReply(newCompleteTaskCall(taskID, "RESULT-"+taskID))
	}
	return mockmodel.TextReply("ok")
}

// newReaderFixture returns a fixture whose teammates run readAndComplete, on a model with a prompt cache.
func newReaderFixture(t *testing.T) *teamFixture {
	f := new(teamFixture)
	*f = newTeamFixture(t, func(_ string, request mockmodel.Request) mockmodel.Reply { return f.readAndComplete(request) })
	f.model.EnablePromptCache()
	for _, taskID := range []string{"1", "2", "3"} {
		f.WriteFile("input-"+taskID, largeInput)
	}
	return f
}

func (f teamFixture) waitForCompletedTasks(count int) {
	f.T.Helper()
	f.WaitUntil("the tasks to be completed", func() bool { return f.countCompletedTasks() == count })
	f.waitUntilQuiescent()
}

func (f teamFixture) typeLine(member, line string) {
	f.T.Helper()
	paneID := string(f.getMember(member).Pane)
	f.MustRun("tmux", "send-keys", "-t", paneID, "-l", line)
	f.WaitUntil("the typed text to appear", func() bool { return strings.Contains(f.CapturePane(paneID), line) })
	f.MustRun("tmux", "send-keys", "-t", paneID, "Enter")
	f.waitForDelivery(member, line)
}

func TestAutoContextDropsOnlyUnrelatedHistory(t *testing.T) {
	f := newReaderFixture(t)
	f.WriteFile("CLAUDE.md", "PROJECT-RULES\n")
	f.WriteFile(".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: USER-SKILL\n---\nDeploy.\n")
	// The user's Stop hook counts its runs, and refuses the first after a task.
	f.WriteFile("stop.sh", "#!/bin/sh\necho run >>stops\nif [ -e refuse ]; then rm refuse; echo RUN-THE-LINTER >&2; exit 2; fi\n")
	f.WriteFile(f.Home+"/.claude/settings.json", `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"./stop.sh"}]}]}}`)
	f.startTeam("-f", f.writeTeamFile("goal: THE-GOAL\nlead: {command: [sleep, infinity]}\nmembers: [{name: ann, brief: THE-BRIEF}]\n"))
	f.waitUntilQuiescent()
	f.MustRun("teams", "send", "ann", "SENT-INSTRUCTION")
	f.waitForDelivery("ann", "SENT-INSTRUCTION")
	f.waitUntilQuiescent()
	f.typeLine("ann", "TYPED-INSTRUCTION")
	f.waitUntilQuiescent()
	initialRequestCount := f.countRequests("ann")

	f.WriteFile("refuse", "")
	f.MustRun("teams", "task", "add", "First")
	f.waitForDelivery("ann", "RUN-THE-LINTER")
	f.waitForCompletedTasks(1)
	f.MustRun("teams", "task", "add", "Unrelated")
	f.MustRun("teams", "task", "add", "Dependent", "--after", "2")
	f.waitForCompletedTasks(3)

	unrelated := f.waitForDelivery("ann", `<teams-task id="2"`)
	f.assertEqual("replies in the new context", unrelated.ReplyCount, 0)
	for _, text := range []string{"THE-GOAL", "THE-BRIEF", "SENT-INSTRUCTION", "TYPED-INSTRUCTION", "RESULT-1", "PROJECT-RULES"} {
		f.assertEqual("copies of "+text+" in the new context", strings.Count(unrelated.Text, text), 1)
	}
	f.assertEqual("the new context reads most of its input from the cache", unrelated.Bill.ReadBytes > unrelated.Bill.WrittenBytes, true)
	dependent := f.waitForDelivery("ann", `<teams-task id="3"`)
	f.assertEqual("the user's skill is listed", strings.Contains(dependent.Text, "USER-SKILL"), true)
	f.assertEqual("the dependent task keeps the context", strings.Contains(dependent.Text, "LARGE-INPUT"), true)
	f.assertEqual("requests: two for each task, and one for the hook", f.countRequests("ann")-initialRequestCount, 7)
	f.assertEqual("Stop hook runs", strings.Count(f.ReadFile("stops"), "run"), initialRequestCount+3)
	transcripts, err := filepath.Glob(f.Home + "/.claude/projects/*/*.jsonl")
	f.RequireNoError(err)
	f.assertEqual("transcripts", len(transcripts), 2)
}

func TestTeamWorksWithoutMod(t *testing.T) {
	f := newReaderFixture(t)
	claudePath, err := filepath.EvalSymlinks(f.BinDir + "/claude")
	f.RequireNoError(err)
	f.WriteFile(f.Root+"/without-mod", "#!/bin/sh\n"+
		"for arg; do shift; case $arg in --plugin-dir=*) ;; *) set -- \"$@\" \"$arg\";; esac; done\n"+
		"exec "+claudePath+" \"$@\"\n")
	f.LinkProgram("claude", f.Root+"/without-mod")
	f.startTeam("-f", f.writeTeamFile("context: fresh\nlead: {command: [sleep, infinity]}\nmembers: [{name: ann, brief: THE-BRIEF}]\n"+
		"tasks: [First, Second]\n"))
	f.waitForCompletedTasks(2)
	second := f.waitForDelivery("ann", `<teams-task id="2"`, "THE-BRIEF", "RESULT-1")
	f.assertEqual("replies in the new context", second.ReplyCount, 0)
	f.assertEqual("requests, with a closing one for each task", f.countRequests("ann"), 6)
}

func TestTeammatesAndForksReadTheLeadsCache(t *testing.T) {
	var f teamFixture
	f = newTeamFixture(t, func(member string, request mockmodel.Request) mockmodel.Reply {
		taskID := findActiveTaskID(request)
		switch {
		case parseAssignedTaskID(request) == "2":
			return mockmodel.ToolCallReply(
				mockmodel.NewCall("Write", map[string]string{"file_path": f.ResolvePath("edited"), "content": "x"}),
				mockmodel.NewCall("Bash", map[string]string{"command": "cd " + f.Project + " && touch edited"}))
		case taskID != "":
			return mockmodel.ToolCallReply(newCompleteTaskCall(taskID, "RESULT-"+taskID))
		case member != team.DefaultLeadName || request.ReplyCount > 2:
			return mockmodel.TextReply("ok")
		}
		return mockmodel.ToolCallReply([]mockmodel.Call{
			newReadCall(f.ResolvePath("input")),
			newTeamToolCall("spawn_teammates", `{"teammates":[{"name":"ann","brief":"B"},{"name":"bob","brief":"B","fork":true,"worktree":true}]}`),
			newTeamToolCall("create_tasks", `{"tasks":[{"subject":"One","owner":"ann"},{"subject":"Two","owner":"bob"}]}`),
		}[request.ReplyCount])
	})
	f.model.EnablePromptCache()
	f.WriteFile("input", largeInput)
	f.MustRun("sh", "-c", "git add . && git commit -qm Input")
	f.MustRun("teams", "up", "Review", "--teammate-mode", "headless", "--detach", "--permission-mode", "acceptEdits")
	f.waitForCompletedTasks(2)

	requests := f.model.Requests()
	lead := requests[0]
	teammate := f.waitForDelivery("ann", `<teams-task id="1"`)
	f.assertEqual("requests of the teammate", f.countRequests("ann"), 1)
	f.assertEqual("the teammate reads the tools and the system prompt", teammate.Bill.ReadBytes > 15_000, true)
	f.assertEqual("the lead has a deferred tool",
		slices.ContainsFunc(lead.Tools, func(tool mockmodel.Tool) bool { return tool.Name == "Workflow" }), false)
	forkRequests := slices.DeleteFunc(requests, func(request mockmodel.Request) bool { return findActiveTaskID(request) != "2" })
	f.assertEqual("requests of the fork", len(forkRequests), 2)
	f.assertEqual("the fork reads the lead's input from the cache", forkRequests[0].Bill.ReadBytes > len(largeInput), true)
	f.assertEqual("denials", strings.Count(forkRequests[1].NewText, "is the lead's directory"), 2)
	f.assertEqual("the lead's directory is changed", f.MustRun("git", "status", "--porcelain"), "")
}
