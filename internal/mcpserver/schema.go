package mcpserver

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/prompt"
)

// registerTools adds the team's tools to server. The schemas are written by hand, because
// every byte of them is part of every model request.
func (h *toolHandler) registerTools(server *mcp.Server) {
	registerTool(server, "send_message",
		`Message a member of your team by name, "lead", or "all". An idle member gets it immediately; `+
			`a busy one at its next tool call. Replies arrive automatically.`,
		`{"type":"object","properties":{"to":{"type":"string"},"text":{"type":"string"}},"required":["to","text"]}`,
		h.sendMessage)
	registerTool(server, "create_tasks",
		`Add tasks to the shared list, all in one call. Idle teammates claim open tasks themselves.`,
		`{"type":"object","properties":{"tasks":{"type":"array","items":{"type":"object","properties":{
			"key":{"type":"string","description":"A name for use in after"},
			"subject":{"type":"string"},
			"description":{"type":"string","description":"All its owner needs, and completion criteria"},
			"owner":{"type":"string","description":"Omit to let any teammate claim it"},
			"priority":{"type":"integer"},
			"after":{"type":"array","items":{"type":"string"},"description":"Keys in this call, or task ids, that must be completed first"}
		},"required":["subject"]}}},"required":["tasks"]}`,
		h.createTasks)
	registerTool(server, "update_task",
		`Complete your task with its result, which returns your next task or ends your turn. `+
			`Also claims (in_progress), releases or retries (pending), `+
			`fails, amends or deletes a task.`,
		`{"type":"object","properties":{"id":{"type":"string"},
			"status":{"type":"string","enum":["pending","in_progress","completed","failed","deleted"]},
			"owner":{"type":"string"},"description":{"type":"string"},"after":{"type":"array","items":{"type":"string"}},
			"result":{"type":"string","description":"Your report, or the reason for failed or pending"}},"required":["id"]}`,
		h.updateTask)
	registerTool(server, "team_status",
		`Show the members and the tasks, or with id one task and its result. Never poll: you are notified when needed.`,
		`{"type":"object","properties":{"id":{"type":"string"},"offset":{"type":"integer"}}}`,
		h.getStatus)
	registerTool(server, "spawn_teammates",
		`Start teammates, all in one call. For the lead, and members permitted to spawn.`,
		`{"type":"object","properties":{"teammates":{"type":"array","items":{"type":"object","properties":{
			"name":{"type":"string"},
			"brief":{"type":"string","description":"Its role, its files and what you know"},
			"role":{"type":"string","description":"A subagent type"},
			"agent":{"type":"string","enum":["claude","codex","opencode","gemini"]},
			"model":{"type":"string"},
			"dir":{"type":"string","description":"A project directory"},
			"permissionMode":{"type":"string","description":"Only stricter than yours; with plan, the user approves its plan first"},
			"worktree":{"type":"boolean","description":"Give it its own git worktree"},
			"host":{"type":"string"},
			"maySpawn":{"type":"boolean"},
			"fork":{"type":"boolean","description":"Copy your conversation; cheaper if it needs what you have read"},
			"context":{"type":"string","enum":["auto","keep","fresh"]},
			"claim":{"type":"boolean","description":"false: it takes only tasks assigned to it"}
		},"required":["name","brief"]}}},"required":["teammates"]}`,
		h.spawnTeammates)
	registerTool(server, "stop_teammate",
		`Stop a teammate. Its task is released.`,
		`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`,
		h.stopTeammate)
	registerTool(server, "report_goal",
		`Lead only: declare that the goal failed or, when asked, confirm that it is met.`,
		`{"type":"object","properties":{"status":{"type":"string","enum":["met","failed"]},"reason":{"type":"string"}},"required":["status"]}`,
		h.reportGoal)
}

// registerTool adds a tool that decodes its arguments into an Input and calls handle. If
// handle returns both text and an error, the result contains both.
func registerTool[Input any](server *mcp.Server, name, description, schema string, handle func(context.Context, Input) (string, error)) {
	decodeAndHandle := func(ctx context.Context, arguments []byte) (string, error) {
		var input Input
		if len(arguments) > 0 {
			if err := json.Unmarshal(arguments, &input, jsontext.AllowInvalidUTF8(true), json.RejectUnknownMembers(true)); err != nil {
				return "", fmt.Errorf("the arguments do not match the schema of %s, so nothing was done: %s", name, describeArgumentError(schema, err))
			}
		}
		return handle(ctx, input)
	}
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: jsontext.Value(schema)}
	server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := decodeAndHandle(ctx, request.Params.Arguments)
		slog.DebugContext(ctx, "tool call", "tool", name, "failed", err != nil)
		if err != nil {
			text += prompt.EscapeTags(err.Error())
		}
		return newTextResult(text, err != nil), nil
	})
}

func newTextResult(text string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError}
}

// taskID is a task's ID, which models encode as either a string or a number.
type taskID string

func (id *taskID) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '0' {
		*id = taskID(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}
