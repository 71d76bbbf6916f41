package e2e_test

import (
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// runLeadScript runs `teams run` with a Claude Code lead whose model follows script.
func runLeadScript(t *testing.T, script func(mockmodel.Request) mockmodel.Reply, flags ...string) (*fixture, testenv.Result) {
	f := &fixture{Env: testenv.New(t), model: mockmodel.NewServer(script)}
	t.Cleanup(f.model.Close)
	f.UseClaude(f.model)
	f.UseTeams()
	f.WriteFile("schema.json", `{"type":"object","required":["verdict"]}`)
	return f, f.Run("teams", append([]string{"run", "Write fix.txt", "--permission-mode", "default"}, flags...)...)
}

func TestRunFailsAfterAnUnconfirmedDenial(t *testing.T) {
	t.Parallel()
	f, result := runLeadScript(t, func(request mockmodel.Request) mockmodel.Reply {
		if request.ReplyCount == 0 {
			return mockmodel.ToolCallReply(getAgentDriver("claude").newWriteCall("fix.txt", "fixed"))
		}
		return mockmodel.TextReply("The work is done.")
	})
	f.assertExitCode(result, 1, "Denied call by team-lead, Write", "fix.txt", "Tokens: ")
}

func TestRunSucceedsAfterAConfirmationAndACorrectedAnswer(t *testing.T) {
	t.Parallel()
	f, result := runLeadScript(t, func(request mockmodel.Request) mockmodel.Reply {
		switch {
		case request.ReplyCount == 0:
			return mockmodel.ToolCallReply(getAgentDriver("claude").newWriteCall("fix.txt", "fixed"))
		case strings.Contains(request.NewText, "Call report_goal"):
			return mockmodel.ToolCallReply(mockmodel.NewCall("mcp__teams__report_goal", stringMap{"status": "met"}))
		case strings.Contains(request.NewText, "Your final answer is invalid"):
			return mockmodel.TextReply("```json\n{\"verdict\":\"pass\"}\n```")
		}
		return mockmodel.TextReply("The file was correct already.")
	}, "--output-schema", "schema.json")
	f.assertExitCode(result, 0, "Denied call by team-lead")
	if result.Stdout != "{\"verdict\":\"pass\"}\n" {
		t.Errorf("stdout is %q, expected only the JSON answer", result.Stdout)
	}
}
