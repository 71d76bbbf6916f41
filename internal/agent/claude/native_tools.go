package claude

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"teams/internal/permission"
	"teams/team"
)

// redirectNativeTool returns the error for a call to a tool of Claude Code's own teams, which would
// bypass this team's task list, inboxes and gates. For any other call it returns "".
func redirectNativeTool(tool string, rawInput []byte) string {
	var replacement string
	switch tool {
	case "TaskCreate":
		replacement = `create_tasks with {"tasks": [{"subject", "description", "after"}]}`
	case "TaskUpdate":
		replacement = `update_task with {"id", "status", "owner", "result"}`
	case "TaskList", "TaskGet", "ListAgents":
		replacement = `team_status, with {"id"} for one task`
	case "SendMessage":
		replacement = `send_message with {"to", "text"}`
	case "TeamDelete":
		replacement = `stop_teammate with {"name"}`
	case "Agent", "Task", "TeamCreate":
		var input struct {
			Name     string `json:"name"`
			TeamName string `json:"team_name"`
		}
		decodeEvent("Agent input", rawInput, &input)
		if input.Name == "" && input.TeamName == "" {
			return "" // an ordinary subagent
		}
		replacement = `spawn_teammates with {"teammates": [{"name", "brief", "role"}]}, where brief is the prompt and role the subagent_type`
	default:
		return ""
	}
	return "This " + tool + " call did nothing, because it does not act on your team. Call " + team.TeamServerTools + "__" + replacement + "."
}

// buildRedirectOutput returns the response to a PreToolUse event that redirectNativeTool refuses.
func buildRedirectOutput(event mcpHookEvent) (output hookOutput, isRedirected bool) {
	reason := redirectNativeTool(event.Tool, []byte(event.ToolInput))
	return hookOutput{Specific: hookSpecificOutput{Event: event.Name, PermissionDecision: permission.Deny, Reason: reason}}, reason != ""
}

// removesTools reports whether role can remove a native team tool, so that only a PostToolBatch hook
// sees a call to it. That hook has no matcher and carries every result, so other members omit it.
func removesTools(role team.Role) bool {
	return len(role.Tools) > 0 || role.Name != "" && len(role.DisallowedTools) > 0
}

// buildToolBatchOutput returns the response to a PostToolBatch event. It redirects the calls that
// failed before PreToolUse.
func buildToolBatchOutput(event mcpHookEvent) hookOutput {
	var calls []struct {
		Tool     string         `json:"tool_name"`
		Input    jsontext.Value `json:"tool_input"`
		Response jsontext.Value `json:"tool_response"`
	}
	decodeEvent("tool batch", []byte(event.ToolCalls), &calls)
	var reasons []string
	for _, call := range calls {
		reason := redirectNativeTool(call.Tool, call.Input)
		if reason != "" && !strings.Contains(string(call.Response), team.TeamServerTools) && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return hookOutput{}
	}
	return hookOutput{Specific: hookSpecificOutput{Event: event.Name, AdditionalContext: strings.Join(reasons, "\n")}}
}
