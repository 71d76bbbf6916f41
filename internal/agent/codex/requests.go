package codex

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/permission"
	"teams/internal/shell"
	"teams/team"
)

// toolCall is the state of a command or edit in progress.
type toolCall struct {
	command        string           // as the model wrote it, without Codex's shell wrapper
	approvedInHook bool             // the user approved it during the hook
	editCall       permission.Call  // set for an edit
	requestID      string           // its approval request
	resolvedInTUI  *permission.Call // the call in that request, if the TUI responded first
}

// requestParams is the union of the parameters of the requests that Codex sends to
// all its clients. The first response wins.
type requestParams struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
	ItemID   string `json:"itemId"`

	ApprovalID            string         `json:"approvalId"`
	Command               string         `json:"command"`
	Directory             string         `json:"cwd"`
	NetworkContext        jsontext.Value `json:"networkApprovalContext"`
	AdditionalPermissions jsontext.Value `json:"additionalPermissions"`
	GrantRoot             string         `json:"grantRoot"`

	Permissions jsontext.Value `json:"permissions"`

	ServerName string `json:"serverName"`
	Message    string `json:"message"`
	Meta       struct {
		ApprovalKind string         `json:"codex_approval_kind"`
		ToolParams   jsontext.Value `json:"tool_params"`
	} `json:"_meta"`

	Questions []struct {
		ID      string `json:"id"`
		Text    string `json:"question"`
		Options []struct {
			Label string `json:"label"`
		} `json:"options"`
	} `json:"questions"`
}

type serverRequest struct {
	requestParams
	id jsontext.Value
}

// approvalResults holds the JSON result for each outcome of an approval request.
type approvalResults struct{ allow, deny string }

func (session *session) getOrCreateToolCall(itemID string) *toolCall {
	if session.toolCalls[itemID] == nil {
		session.toolCalls[itemID] = &toolCall{}
	}
	return session.toolCalls[itemID]
}

// handleCallStarted stores an edit, because its approval request has only the item ID.
func (session *session) handleCallStarted(item threadItem) {
	if item.Type != "fileChange" {
		return
	}
	var description strings.Builder
	var paths []string
	for _, change := range item.Changes {
		paths = append(paths, change.Path)
		fmt.Fprintf(&description, "%s %s", change.Kind.Type, change.Path)
		if destination := change.Kind.MovePath; destination != "" {
			paths = append(paths, destination)
			fmt.Fprintf(&description, ", moved to %s", destination)
		}
		fmt.Fprintf(&description, "\n%s\n", change.Diff)
	}
	session.getOrCreateToolCall(item.ID).editCall = permission.NewEditCall("apply_patch", description.String(), paths)
}

// handleRequestResolved records a response from the TUI. Only the completed item shows the decision.
func (session *session) handleRequestResolved(requestID string) {
	call, wasPending := session.pendingRequests.Take(requestID)
	if !wasPending {
		return
	}
	for _, tracked := range session.toolCalls {
		if tracked.requestID == requestID {
			tracked.resolvedInTUI = &call
		}
	}
}

func (session *session) handleCallCompleted(item threadItem) {
	if tracked := session.toolCalls[item.ID]; tracked != nil && tracked.resolvedInTUI != nil && item.Status == "declined" {
		session.authorizer.RecordDenial(*tracked.resolvedInTUI)
	}
	delete(session.toolCalls, item.ID)
}

func (session *session) handleRequest(ctx context.Context, message rpcMessage) {
	request := serverRequest{id: message.ID}
	// Codex waits for a response, so the request proceeds with the fields that were decoded.
	err := json.Unmarshal(message.Params, &request.requestParams, allowInvalidUTF8())
	logging.DebugOnError(err, "decode codex request", "method", message.Method)
	decisions := approvalResults{allow: `{"decision":"accept"}`, deny: `{"decision":"decline"}`}
	switch message.Method {
	case "item/commandExecution/requestApproval":
		session.startAuthorization(ctx, request, session.buildCommandCall(request), decisions)
	case "item/fileChange/requestApproval":
		session.startAuthorization(ctx, request, session.buildEditCall(request), decisions)
	case "item/permissions/requestApproval":
		permissions := string(request.Permissions)
		session.startAuthorization(ctx, request, permission.NewToolCall("request_permissions", permissions), approvalResults{
			allow: `{"scope":"turn","permissions":` + permissions + `}`,
			deny:  `{"scope":"turn","permissions":{}}`,
		})
	case "item/tool/requestUserInput":
		questionCtx := session.pendingRequests.Add(ctx, string(request.id), permission.Call{})
		go session.relayQuestions(ctx, questionCtx, request)
	case "mcpServer/elicitation/request":
		session.handleElicitation(ctx, request)
	default:
		if session.config.Headless { // otherwise the TUI responds
			response := rpcMessage{ID: request.id, Error: &rpcError{Code: codeMethodNotFound, Message: "this member has no TUI"}}
			session.runAsync(func() error { return session.rpc.writeMessage(ctx, response) })
		}
	}
}

func (session *session) handleElicitation(ctx context.Context, request serverRequest) {
	switch {
	case request.Meta.ApprovalKind == "mcp_tool_call":
		call := permission.NewToolCall(request.ServerName, request.Message+"\n"+string(request.Meta.ToolParams))
		_, quotedTool, _ := strings.Cut(request.Message, ` tool "`)
		tool, _, _ := strings.Cut(quotedTool, `"`)
		call = call.WithMCPTool(request.ServerName, tool)
		session.startAuthorization(ctx, request, call, approvalResults{allow: `{"action":"accept","content":{}}`, deny: `{"action":"decline"}`})
	case session.config.Headless:
		go session.rpc.sendResponse(ctx, request.id, jsontext.Value(`{"action":"cancel"}`))
	}
}

func (session *session) buildEditCall(request serverRequest) permission.Call {
	tracked := session.getOrCreateToolCall(request.ItemID)
	call := tracked.editCall
	if request.GrantRoot != "" {
		return permission.NewToolCall(call.Tool, call.Text+"\nand all later writes under "+request.GrantRoot)
	}
	call.Granted = tracked.approvedInHook
	return call
}

func (session *session) buildCommandCall(request serverRequest) permission.Call {
	tracked := session.getOrCreateToolCall(request.ItemID)
	call := permission.NewShellCall("shell", request.Command)
	// A request with an ApprovalID is for a subcommand, for input, or for a retry outside the sandbox.
	if tracked.command != "" && request.ApprovalID == "" {
		call = permission.NewShellCall("shell", tracked.command)
		call.Granted = tracked.approvedInHook
		if !isShellWrapper(request.Command, tracked.command) {
			call.Text += "\n\nrun as: " + request.Command
			call.Subject = request.Command
		}
	}
	call.Dir = request.Directory
	if request.Directory != "" && !pathutil.IsSame(request.Directory, session.config.Member.Dir) {
		call.Text += "\n\nin: " + request.Directory
	}
	for _, extraPermissions := range []jsontext.Value{request.NetworkContext, request.AdditionalPermissions} {
		if extraPermissions.Kind() == '{' {
			call.Text += "\n\nwith: " + string(extraPermissions)
			call.Granted = false
			call.RuleTool = "" // a rule for the command does not grant these
		}
	}
	return call
}

// isShellWrapper reports whether commandLine is `SHELL -c script` or `SHELL -lc script`.
func isShellWrapper(commandLine, script string) bool {
	argv, err := shell.Split(commandLine)
	return err == nil && len(argv) == 3 && isSystemShell(argv[0]) && slices.Contains([]string{"-c", "-lc"}, argv[1]) && argv[2] == script
}

// isSystemShell is false for another program that the model has named as the shell of a command.
func isSystemShell(path string) bool {
	directories := []string{".", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}
	return path == os.Getenv("SHELL") ||
		slices.Contains([]string{"bash", "zsh", "sh"}, filepath.Base(path)) && path[0] != '.' && slices.Contains(directories, filepath.Dir(path))
}

// startAuthorization authorizes call in the background and responds, unless the TUI responds first.
func (session *session) startAuthorization(ctx context.Context, request serverRequest, call permission.Call, results approvalResults) {
	requestID := string(request.id)
	if tracked := session.toolCalls[request.ItemID]; tracked != nil {
		tracked.requestID = requestID
	}
	approvalCtx := session.pendingRequests.Add(ctx, requestID, call)
	mode := session.mode
	go func() {
		response, err := session.authorizer.Authorize(approvalCtx, mode, call)
		logging.DebugOnError(err, "authorize codex call")
		_, wasPending := session.pendingRequests.Take(requestID)
		if err != nil || !wasPending {
			return
		}
		if response.Allow {
			session.rpc.sendResponse(ctx, request.id, jsontext.Value(results.allow))
			return
		}
		// A denial has no field for its reason, so the reason is a separate message.
		params := newTurnParams(request.ThreadID, "That call was denied: "+response.Comment)
		params.ExpectedTurnID = request.TurnID
		err = session.rpc.callWithoutResult(ctx, "turn/steer", params)
		logging.DebugOnError(err, "send denial reason to codex")
		session.rpc.sendResponse(ctx, request.id, jsontext.Value(results.deny))
	}()
}

// relayQuestions asks the user the model's questions. questionCtx is cancelled when either client responds.
func (session *session) relayQuestions(ctx, questionCtx context.Context, request serverRequest) {
	approval := team.ApprovalRequest{Kind: team.UserQuestion, Tool: "request_user_input"}
	for _, question := range request.Questions {
		prompt := team.Prompt{Text: question.Text}
		for _, option := range question.Options {
			prompt.Options = append(prompt.Options, option.Label)
		}
		approval.Prompts = append(approval.Prompts, prompt)
	}
	replies, err := session.authorizer.AskUser(questionCtx, approval)
	logging.DebugOnError(err, "relay codex questions")
	_, wasPending := session.pendingRequests.Take(string(request.id))
	if err != nil || !wasPending {
		return
	}
	type questionAnswers struct {
		Answers []string `json:"answers"`
	}
	answersByID := map[string]questionAnswers{}
	for index, question := range request.Questions {
		answersByID[question.ID] = questionAnswers{[]string{replies[index]}}
	}
	session.rpc.sendResponse(ctx, request.id, struct {
		Answers map[string]questionAnswers `json:"answers"`
	}{answersByID})
}
