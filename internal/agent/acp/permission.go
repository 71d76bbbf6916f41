package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/internal/sanitize"
	"teams/team"
)

type permissionRequest struct {
	Call    toolCall               `json:"toolCall"`
	Options []sdk.PermissionOption `json:"options"`
}

// selectOption selects the option of kind, which must apply to one call only: a persistent
// option would suppress later requests, and may be saved in the agent's configuration.
func (request permissionRequest) selectOption(kind sdk.PermissionOptionKind) sdk.RequestPermissionOutcome {
	for _, option := range request.Options {
		if option.Kind == kind {
			return sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func (session *session) handlePermissionRequest(ctx context.Context, request permissionRequest) sdk.RequestPermissionOutcome {
	cancelled := sdk.NewRequestPermissionOutcomeCancelled()
	session.mutex.Lock()
	prompt := session.prompt
	isActive := prompt != nil && !prompt.isPreempted && !prompt.isInterrupted
	if isActive {
		request.Call = prompt.mergeToolCall(request.Call)
	}
	session.mutex.Unlock()
	if !isActive || session.tryPreemptPrompt(ctx, prompt, request.Call, false) {
		return cancelled
	}
	session.acknowledgeMessages(prompt)

	approvalCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-prompt.cancelled:
			cancel()
		case <-approvalCtx.Done():
		}
	}()
	response := session.authorizeCall(approvalCtx, request.Call)
	switch {
	case approvalCtx.Err() != nil:
		return cancelled
	case response.Allow:
		return request.selectOption(sdk.PermissionOptionKindAllowOnce)
	case response.Comment != "":
		session.enqueueDenialReason(request.Call.Title, response.Comment)
		if session.tryPreemptPrompt(ctx, prompt, request.Call, true) {
			return cancelled
		}
	}
	return request.selectOption(sdk.PermissionOptionKindRejectOnce)
}

// enqueueDenialReason sends reason as a message, because a permission response has no field for it.
func (session *session) enqueueDenialReason(title, reason string) {
	text := fmt.Sprintf("Your tool call %q was denied: %s", sanitize.Line(title, 80), reason)
	session.enqueueMessage(&queuedMessage{text: text, isDenialReason: true})
}

// authorizeCall returns the decision on call, which is a denial if ctx is cancelled.
// Its Comment is empty if the user gave no reason.
func (session *session) authorizeCall(ctx context.Context, call toolCall) team.ApprovalResponse {
	if session.isTeamTool(call) {
		return team.ApprovalResponse{Allow: session.supervisor.WaitWhilePaused(ctx)}
	}
	session.mutex.Lock()
	mode := session.mode
	session.mutex.Unlock()
	isMCPCall := call.getGeminiMCPServer() != ""
	approver := &paneApprover{
		Supervisor:  session.supervisor,
		pane:        session.pane,
		isTruncated: isMCPCall && strings.Contains(call.formatDescription(), geminiTruncationMarker),
	}
	authorizer := permission.NewAuthorizer(session.config, approver)
	planPath, hasPlanTitle := strings.CutPrefix(call.Title, geminiPlanTitlePrefix)
	var response team.ApprovalResponse
	var err error
	if hasPlanTitle && mode == team.Plan && call.Kind == sdk.ToolKindOther && !isMCPCall {
		response, err = session.requestPlanApproval(ctx, authorizer, planPath)
	} else {
		response, err = authorizer.Authorize(ctx, mode, call.buildPermissionCall(session.config.Member.Dir))
	}
	logging.DebugOnError(err, "authorize ACP call")
	if approver.respondedWithoutComment {
		response.Comment = ""
	}
	return response
}

func (session *session) requestPlanApproval(
	ctx context.Context, authorizer permission.Authorizer, planPath string,
) (team.ApprovalResponse, error) {
	plan, err := os.ReadFile(planPath)
	if err != nil {
		return team.ApprovalResponse{Comment: err.Error()}, err
	}
	response, err := authorizer.RequestApproval(ctx, team.ApprovalRequest{Kind: team.PlanApproval, Text: string(plan)})
	if response.Allow {
		mode := session.supervisor.GetPostPlanMode()
		session.mutex.Lock()
		session.mode = mode
		session.mutex.Unlock()
		session.supervisor.SetPermissionMode(mode)
	}
	return response, err
}

// paneApprover wraps the supervisor for one call, and also shows its approval request in the pane.
type paneApprover struct {
	agent.Supervisor
	pane                    *pane
	isTruncated             bool // the agent omitted part of the call's arguments
	respondedWithoutComment bool
}

// RequestApproval returns the first response from the pane or the supervisor.
func (approver *paneApprover) RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	if approver.isTruncated {
		return team.ApprovalResponse{}, errors.New("the call's arguments are too long to be shown in full")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	approval := &paneApproval{text: request.Text, response: make(chan team.ApprovalResponse, 1), cancel: cancel}
	approver.pane.addApproval(approval)
	defer approver.pane.removeApproval(approval)

	response, err := approver.Supervisor.RequestApproval(ctx, request)
	if err != nil && len(approval.response) > 0 { // the response in the pane cancelled ctx
		response = <-approval.response
		err = nil
		if !response.Allow {
			for _, callKey := range request.ListCallKeys() {
				approver.RecordDenial(callKey)
			}
		}
	}
	approver.respondedWithoutComment = err == nil && response.Comment == ""
	if response.Allow {
		approver.pane.printNotice("Allowed.")
	} else {
		approver.pane.printNotice("Not allowed.")
	}
	return response, err
}

// isTeamTool reports whether call is to the team's MCP server.
func (session *session) isTeamTool(call toolCall) bool {
	if serverName := call.getGeminiMCPServer(); session.isGemini || serverName != "" {
		return serverName == mcpServerName
	}
	// The protocol does not identify a tool's server, so match the names that agents
	// generate. The title of a command is model output and cannot be trusted.
	if call.Kind != sdk.ToolKindOther && call.Kind != "" {
		return false
	}
	for _, prefix := range []string{
		"mcp__" + mcpServerName + "__", "mcp_" + mcpServerName + "_", mcpServerName + "_", mcpServerName + "/", mcpServerName + ".",
	} {
		for _, name := range []string{call.Name, call.Title} {
			toolName, hasPrefix := strings.CutPrefix(name, prefix)
			if hasPrefix && slices.Contains(listTeamTools(), toolName) {
				return true
			}
		}
	}
	return false
}

// handleWriteFile writes a file for Gemini CLI, which delegates every edit in its directory.
// So file leases and role limits apply even to an edit that a user rule allows without a request.
func (session *session) handleWriteFile(ctx context.Context, request sdk.WriteTextFileRequest) error {
	err := session.writeAuthorizedFile(ctx, request)
	if err != nil {
		session.enqueueDenialReason("write "+request.Path, err.Error())
	}
	return err
}

func (session *session) writeAuthorizedFile(ctx context.Context, request sdk.WriteTextFileRequest) error {
	authorizer := permission.NewAuthorizer(session.config, session.supervisor)
	// Any approval request has already been answered, so only the lease, the role and the deny rules are checked.
	response, err := authorizer.Authorize(ctx, team.Manual, permission.Call{Edits: []string{request.Path}, Granted: true})
	if err != nil {
		return err
	}
	if !response.Allow {
		return errors.New(response.Comment)
	}
	return os.WriteFile(request.Path, []byte(request.Content), 0o666)
}
