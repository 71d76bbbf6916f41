package opencode

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// The permissions whose requests need special handling.
const (
	permissionEdit              = "edit"
	permissionShell             = "bash"
	permissionSubagent          = "task"
	permissionExternalDirectory = "external_directory"
)

type permissionReply struct {
	Reply   string `json:"reply"`
	Message string `json:"message,omitzero"`
}

func (session *session) handlePermissionRequest(ctx context.Context, request serverRequest) {
	session.isRejectionCascading = false
	mode := session.mode
	rules := session.rulesets[session.lastUserMessages[request.SessionID].Agent]
	userAction := rules.evaluateUserRules(request.Permission, request.Patterns)
	call, isComplete := session.buildCall(request)
	call.Allowed = userAction == actionAllow || session.isGranted(request)
	session.recordOfferedRules(request)
	switch {
	case request.Permission == permissionSubagent: // each of the subagent's calls is authorized separately
		call.Allowed = !slices.ContainsFunc(request.Patterns, func(name string) bool { return !session.rulesets[name].interceptsAllCalls() })
	case request.Permission == permissionEdit && mode == team.Plan && areAllPlanFiles(call.Edits):
		call.Edits = nil
	}
	approvalCtx := session.pendingRequests.Add(ctx, request.ID, call)
	tool := session.getOrCreateToolCall(request.Tool.CallID)
	if userAction == actionDeny {
		go session.sendPermissionReply(ctx, request.ID, team.ApprovalResponse{Comment: "A rule in OpenCode's settings forbids this call."})
		return
	}
	go func() {
		if !isComplete && request.Tool.CallID != "" && tool.waitForDescription(approvalCtx) {
			detailedCall := permission.NewToolCall(request.Permission, fmt.Sprintf("%s\n%s %s", call.Text, tool.name, tool.input))
			detailedCall.Allowed = call.Allowed
			call = detailedCall.WithRuleTool(call.RuleTool, call.Subject)
			session.pendingRequests.Amend(request.ID, call)
		}
		response, err := session.authorizer.Authorize(approvalCtx, mode, call)
		if err != nil {
			logging.DebugOnError(err, "authorize opencode call")
			return
		}
		session.sendPermissionReply(ctx, request.ID, response)
	}()
}

func (session *session) sendPermissionReply(ctx context.Context, requestID string, response team.ApprovalResponse) {
	reply := permissionReply{Reply: "once"}
	if !response.Allow {
		reply = permissionReply{Reply: "reject", Message: response.Comment}
	}
	session.sendReply(ctx, requestID, "/permission/"+requestID+"/reply", reply)
}

// areAllPlanFiles reports whether each of paths is a Markdown file in an OpenCode plans directory.
func areAllPlanFiles(paths []string) bool {
	for _, path := range paths {
		directory := filepath.Dir(path)
		isPlansDirectory := strings.HasSuffix(directory, "/.opencode/plans") || strings.HasSuffix(directory, "/opencode/plans")
		if !isPlansDirectory || filepath.Ext(path) != ".md" {
			return false
		}
	}
	return true
}

// buildCall translates request. If isComplete is false, call lacks the tool's input.
func (session *session) buildCall(request serverRequest) (call permission.Call, isComplete bool) {
	var metadata struct {
		Command string `json:"command"`
		Diff    string `json:"diff"`
		Files   []struct {
			MovePath string `json:"movePath"`
		} `json:"files"`
	}
	err := json.Unmarshal(request.Metadata, &metadata, allowInvalidUTF8())
	logging.DebugOnError(err, "decode opencode permission metadata", "permission", request.Permission)
	switch {
	case request.Permission == permissionShell && metadata.Command != "":
		return permission.NewShellCall(permissionShell, metadata.Command), true
	case request.Permission == permissionEdit:
		var paths []string
		for _, path := range request.Patterns {
			paths = append(paths, session.resolvePath(path))
		}
		for _, file := range metadata.Files {
			if file.MovePath != "" {
				paths = append(paths, session.resolvePath(file.MovePath))
			}
		}
		return permission.NewEditCall(permissionEdit, strings.Join(paths, "\n")+"\n\n"+metadata.Diff, paths), true
	}
	subject := strings.Join(request.Patterns, " ")
	call = permission.NewToolCall(request.Permission, request.Permission+" "+subject)
	server, tool, isMCPTool := strings.Cut(request.Permission, "_")
	switch {
	case request.Permission == "webfetch":
		call = call.WithURL(subject)
	case request.Permission == "websearch":
		call = call.WithRuleTool("WebSearch", "")
	case request.Permission == permissionSubagent:
		call = call.WithRuleTool("Agent", subject)
	case isMCPTool && request.Permission != permissionExternalDirectory && request.Permission != "doom_loop":
		call = call.WithMCPTool(server, tool)
	}
	return call, false
}
