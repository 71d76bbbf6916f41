package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// replyAsReviewer approves the task of a review request. It returns false for any other request.
func replyAsReviewer(request mockmodel.Request) (mockmodel.Reply, bool) {
	match := regexp.MustCompile(`Review task #(\d+)`).FindStringSubmatch(request.NewText)
	if match == nil {
		return mockmodel.Reply{}, false
	}
	return mockmodel.ToolCallReply(mockmodel.NewCall("mcp__teams__update_task", stringMap{"id": match[1], "status": "completed"})), true
}

func TestAgentReviewsAgentsWork(t *testing.T) {
	writeAndComplete := func(content string) mockmodel.Reply {
		return mockmodel.ToolCallReply(
			mockmodel.NewCall("Bash", stringMap{"command": "echo " + content + " >code"}),
			mockmodel.NewCall("mcp__teams__update_task", stringMap{"id": "1", "status": "completed", "result": "Written"}))
	}
	model := mockmodel.NewServer(func(request mockmodel.Request) mockmodel.Reply {
		text := request.NewText
		switch {
		case strings.Contains(text, `<teams-task id="1"`):
			return writeAndComplete("DRAFT")
		case strings.Contains(text, "sent it back") && strings.Contains(text, "NEEDS-WORK"):
			return writeAndComplete("FINAL")
		case strings.Contains(text, "+DRAFT"):
			verdict := stringMap{"id": "1", "status": "pending", "result": "NEEDS-WORK"}
			return mockmodel.ToolCallReply(mockmodel.NewCall("mcp__teams__update_task", verdict))
		case strings.Contains(text, "+FINAL"):
			return mockmodel.TextReply("ok") // it approves only after the reminder
		case strings.Contains(text, "#1 still waits for your review"):
			return mockmodel.ToolCallReply(mockmodel.NewCall("mcp__teams__update_task", stringMap{"id": "1", "status": "completed"}))
		}
		return mockmodel.TextReply("ok")
	})
	t.Cleanup(model.Close)
	f := &fixture{Env: testenv.New(t), model: model}
	f.UseTeams()
	f.UseClaude(model)
	teamFile := f.writeTeamFile("reviewer: bob\ncheck: test ! -e bad\nmembers: [ann, {name: bob, claim: false}]\ntasks: [Write it]")
	f.MustRun("teams", "run", "-f", teamFile, "--worktrees", "--permission-mode", "acceptEdits")
	f.MustRun("teams", "merge")
	f.assertContains(f.ReadFile("code"), "FINAL")
	f.assertContains(f.MustRun("teams", "log"), "bob reviewed: task 1 is sent back. NEEDS-WORK", "bob reviewed: task 1 is approved")
}
