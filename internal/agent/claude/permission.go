package claude

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"teams/internal/permission"
	"teams/team"
)

// pendingApproval is a call that is waiting for the user's response.
type pendingApproval struct {
	callKey     string
	dialogShown bool // Claude Code has shown its own dialog for the call
	cancel      context.CancelFunc
}

// teamToolPrefix starts the name of each of the team's tools.
const teamToolPrefix = "mcp__teams__"

// buildApprovalRequest returns the request for call, with the rules that would allow it. The caller must not hold s.mu.
func (s *session) buildApprovalRequest(call toolCall) team.ApprovalRequest {
	request := call.buildApprovalRequest()
	var checkedCall permission.Call
	s.update(func() {
		for _, runningCall := range s.runningCalls {
			if getCallKey(runningCall) == request.CallKey && !checkedCall.Allowed {
				checkedCall = runningCall
			}
		}
	})
	// If the team's rules have allowed the call, one of Claude Code's own rules or hooks requires the approval.
	if request.Kind != team.PermissionApproval || checkedCall.Allowed || checkedCall.Tool == "" {
		return request
	}
	checkedCall.Text = request.Text
	return s.authorizer.BuildApprovalRequest(checkedCall)
}

// getCallKey returns call's key, or "" for a plan or a question. No Claude Code call has two keys.
func getCallKey(call permission.Call) string { return strings.Join(call.Keys, "") }

// requestApproval blocks until the user responds to call. It returns nil if ctx is done,
// or if the dialog in the pane must decide. The caller must not hold s.mu.
func (s *session) requestApproval(ctx context.Context, call toolCall) *permissionResult {
	if strings.HasPrefix(call.tool, teamToolPrefix) { // plan mode asks about every MCP tool, despite --allowedTools
		return &permissionResult{Behavior: "allow"}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request := s.buildApprovalRequest(call)
	approval := &pendingApproval{callKey: request.CallKey, cancel: cancel}
	s.update(func() {
		approval.dialogShown = s.status.isWaiting()
		s.pendingApprovals[approval] = true
		s.promptedCallKeys[approval.callKey] = true
		s.updateBlockedReason()
	})
	result := s.waitForPermissionResult(ctx, call, request)
	s.update(func() {
		delete(s.pendingApprovals, approval)
		s.debounceStatus()
		s.scheduleScan()
		if result == nil {
			return
		}
		s.staleDialogStatus = s.status
		s.updateAfter(idleTimeout, func() {
			s.staleDialogStatus = processStatus{}
			s.updateBlockedReason()
		})
		delete(s.promptedCallKeys, approval.callKey)
		for _, change := range result.ModeChanges {
			s.setPermissionMode(string(change.Mode))
		}
	})
	return result
}

func (s *session) waitForPermissionResult(ctx context.Context, call toolCall, request team.ApprovalRequest) *permissionResult {
	submitRequest := s.authorizer.TryRequestApproval
	if s.config.Headless { // there is no dialog to fall back on
		submitRequest = s.authorizer.RequestApproval
	}
	response, err := submitRequest(ctx, request)
	if err != nil { // cancelled, or logged by the authorizer
		return nil
	}
	if !response.Allow {
		return &permissionResult{Behavior: "deny", Message: permission.FormatDenial(request, response.Comment)}
	}
	return call.buildAllowResult(response, cmp.Or(s.supervisor.GetPostPlanMode(), team.Manual))
}

// servePreToolUse applies the team's rules to a call that is about to run. Claude Code
// applies the role, the permission mode and its own rules. The caller must not hold
// s.mu, because acquiring a file lease takes a cross-process lock.
func (s *session) servePreToolUse(event mcpHookEvent, respond func(hookOutput)) {
	if s.lifetime.Err() != nil {
		return
	}
	parsedCall := parseToolCall(event.Tool, []byte(event.ToolInput))
	call := parsedCall.toPermissionCall()
	call.Dir = event.WorkDirectory
	call.IsPlanning = event.PermissionMode == string(team.Plan)
	decision := permission.Decision{Action: permission.Defer}
	if !strings.HasPrefix(event.Tool, teamToolPrefix) {
		decision = s.authorizer.CheckTeamRules(call)
	}
	var output hookOutput
	if decision.Action != permission.Defer {
		output.Specific = hookSpecificOutput{Event: event.Name, PermissionDecision: decision.Action, Reason: decision.Reason}
	}
	s.update(func() {
		if decision.Action != permission.Deny {
			call.Allowed = decision.Action == permission.Allow
			s.runningCalls[event.ToolUseID] = call
			s.background.recordCommandStart(parsedCall.input.Command)
		}
		s.handleHookEvent(event, output, respond)
	})
}

// handleToolResult infers from a tool's result how the user answered its dialog in the pane.
// The hook process cannot tell: "No" with a comment leaves it running, as "Yes" does.
func (s *session) handleToolResult(toolUseID string, rejectedByUser bool) {
	call, isRunning := s.runningCalls[toolUseID]
	delete(s.runningCalls, toolUseID)
	callKey := getCallKey(call)
	if !isRunning || !s.promptedCallKeys[callKey] {
		return
	}
	if rejectedByUser {
		s.authorizer.RecordDenial(call)
	}
	for _, otherCall := range s.runningCalls {
		if slices.Equal(otherCall.Keys, call.Keys) {
			return // the pending approval may belong to otherCall
		}
	}
	delete(s.promptedCallKeys, callKey)
	for approval := range s.pendingApprovals {
		if approval.callKey == callKey {
			approval.cancel()
		}
	}
}

// recordModeChange applies a permission mode that the mod has reported.
func (s *session) recordModeChange(_ context.Context, mode string) struct{} {
	s.update(func() { s.setPermissionMode(mode) })
	return struct{}{}
}
