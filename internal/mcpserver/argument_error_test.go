package mcpserver

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/team"
)

func TestGuessedArgumentsGetTheValidKeys(t *testing.T) {
	client, _ := connectClient(t, createTeam(t), team.DefaultLeadName, nil)
	for _, test := range []struct{ tool, arguments, expected string }{
		{"send_message", `{"to":"ann","message":"Hello"}`, `the key "message" is unknown; the valid keys are text, to`},
		{"update_task", `{"taskId":"1"}`, `the key "taskId" is unknown; the valid keys are `},
		{"create_tasks", `{"tasks":[{"subject":"A","blockedBy":["1"]}]}`, `"blockedBy" is unknown; the valid keys are after, description,`},
		{"create_tasks", `{"title":"A"}`, `the valid keys are tasks (a list of objects with after, description,`},
		{"create_tasks", `{"tasks":["A"]}`, `each item of tasks must have the type object`},
		{"send_message", `{"to":"user","text":"Hello"}`, team.User},
	} {
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: test.tool, Arguments: jsontext.Value(test.arguments)})
		requireNoError(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if !strings.Contains(text, test.expected) || result.IsError == (test.expected == team.User) {
			t.Errorf("%s %s: got %q, expected %q", test.tool, test.arguments, text, test.expected)
		}
	}
}
