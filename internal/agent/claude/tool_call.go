package claude

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

const (
	exitPlanModeTool = "ExitPlanMode"
	askUserTool      = "AskUserQuestion"
)

// toolCall is a tool call in Claude Code's format.
type toolCall struct {
	tool     string
	rawInput jsontext.Value
	input    toolInput
}

// toolInput holds the input fields of the built-in tools that the adapter translates.
type toolInput struct {
	Command      string `json:"command"`
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	URL          string `json:"url"`
	Path         string `json:"path"`
	Pattern      string `json:"pattern"`
	Skill        string `json:"skill"`
	SubagentType string `json:"subagent_type"`
	Plan         string `json:"plan"`
	Questions    []struct {
		Text    string `json:"question"`
		Options []struct {
			Label       string `json:"label"`
			Description string `json:"description"`
		} `json:"options"`
	} `json:"questions"`
}

func parseToolCall(tool string, rawInput jsontext.Value) toolCall {
	call := toolCall{tool: tool, rawInput: rawInput}
	// Another tool may use these field names with other types. Only its rawInput is used.
	decodeEvent("tool input", rawInput, &call.input)
	return call
}

// toPermissionCall translates c for the permission policy. A plan or a question has no
// key. The result's Text is not for display; see buildApprovalRequest.
func (c toolCall) toPermissionCall() permission.Call {
	editedPath := cmp.Or(c.input.FilePath, c.input.NotebookPath)
	switch {
	case c.tool == exitPlanModeTool || c.tool == askUserTool:
		return permission.Call{Tool: c.tool}
	case editedPath != "" && permission.IsEditTool(c.tool):
		return permission.NewEditCall(c.tool, editedPath, []string{editedPath})
	case c.input.Command != "" && (c.tool == "Bash" || c.tool == "Monitor"):
		return permission.NewShellCall(c.tool, c.input.Command)
	case c.tool == "PowerShell": // its syntax is not parsed
		return permission.NewShellCall(c.tool, c.input.Command).WithRuleTool(c.tool, c.input.Command)
	case c.tool == permission.ReadTool:
		return permission.NewToolCall(c.tool, c.input.FilePath).WithRuleTool(c.tool, c.input.FilePath)
	case c.tool == "Grep" || c.tool == "Glob" && !filepath.IsAbs(c.input.Pattern) && !strings.Contains(c.input.Pattern, ".."):
		return permission.NewToolCall(c.tool, c.input.Pattern+" "+c.input.Path).WithRuleTool(permission.ReadTool, c.input.Path)
	case c.tool == permission.FetchTool:
		return permission.NewToolCall(c.tool, c.input.URL).WithURL(c.input.URL)
	}
	canonicalInput := c.rawInput.Clone()
	logUndecodable("tool input", len(c.rawInput), canonicalInput.Canonicalize(lenientOptions()))
	return permission.NewToolCall(c.tool, string(canonicalInput)).WithRuleTool(c.tool, cmp.Or(c.input.Skill, c.input.SubagentType))
}

// formatInput returns every field of the input, with strings unquoted.
func (c toolCall) formatInput() string {
	decoder := jsontext.NewDecoder(bytes.NewReader(c.rawInput), lenientOptions())
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return string(c.rawInput)
	}
	var lines []string
	for decoder.PeekKind() == '"' {
		var name, text string
		var value jsontext.Value
		if json.UnmarshalDecode(decoder, &name) != nil || json.UnmarshalDecode(decoder, &value) != nil {
			return string(c.rawInput)
		}
		if json.Unmarshal(value, &text, lenientOptions()) != nil {
			text = string(value)
		}
		switch {
		case c.tool == "Bash" && name == "command":
			lines = slices.Insert(lines, 0, text)
		case c.tool == "Bash" && name == "description": // written by the model, and has no effect
		case strings.Contains(text, "\n"):
			lines = append(lines, name+":\n    "+strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    "))
		default:
			lines = append(lines, name+": "+text)
		}
	}
	return strings.Join(lines, "\n")
}

// buildApprovalRequest returns the request for c, with no rule; see session.buildApprovalRequest.
func (c toolCall) buildApprovalRequest() team.ApprovalRequest {
	switch c.tool {
	case exitPlanModeTool:
		return team.ApprovalRequest{Kind: team.PlanApproval, Tool: c.tool, Text: cmp.Or(c.input.Plan, "Leave plan mode, with no plan written.")}
	case askUserTool:
		return c.buildUserQuestion()
	}
	return team.ApprovalRequest{Kind: team.PermissionApproval, Tool: c.tool, Text: c.formatInput(), CallKey: getCallKey(c.toPermissionCall())}
}

func (c toolCall) buildUserQuestion() team.ApprovalRequest {
	request := team.ApprovalRequest{Kind: team.UserQuestion, Tool: c.tool}
	var lines []string
	for _, question := range c.input.Questions {
		prompt := team.Prompt{Text: question.Text}
		lines = append(lines, question.Text)
		for _, option := range question.Options {
			prompt.Options = append(prompt.Options, option.Label)
			lines = append(lines, fmt.Sprintf("- %s: %s", option.Label, option.Description))
		}
		request.Prompts = append(request.Prompts, prompt)
	}
	request.Text = strings.Join(lines, "\n")
	return request
}

// permissionResult is the response to a permission request, from a hook or on the stream.
type permissionResult struct {
	Behavior     string         `json:"behavior"`
	Message      string         `json:"message,omitzero"`
	UpdatedInput jsontext.Value `json:"updatedInput,omitzero"`
	ModeChanges  []modeChange   `json:"updatedPermissions,omitempty"`
}

type modeChange struct {
	Type        string              `json:"type"`
	Mode        team.PermissionMode `json:"mode"`
	Destination string              `json:"destination"`
}

// buildAllowResult translates the user's approval of c to Claude Code's format.
func (c toolCall) buildAllowResult(response team.ApprovalResponse, postPlanMode team.PermissionMode) *permissionResult {
	result := &permissionResult{Behavior: "allow"}
	switch c.tool {
	case exitPlanModeTool:
		result.UpdatedInput = jsontext.Value("{}")
		result.ModeChanges = []modeChange{{Type: "setMode", Mode: postPlanMode, Destination: "session"}}
	case askUserTool:
		result.UpdatedInput = c.replaceAnswers(permission.ListReplies(response, len(c.input.Questions)))
	}
	return result
}

// replaceAnswers returns the input with one reply per question, in place of any answers
// that the model supplied.
func (c toolCall) replaceAnswers(replies []string) jsontext.Value {
	var input struct {
		Answers     map[string]string `json:"answers"`
		OtherFields jsontext.Value    `json:",embed"`
	}
	decodeEvent("question input", c.rawInput, &input)
	input.Answers = map[string]string{}
	for index, question := range c.input.Questions {
		input.Answers[question.Text] = replies[index]
	}
	data, err := json.Marshal(input, lenientOptions())
	logging.WarnOnError(err, "encode answers")
	return data
}
