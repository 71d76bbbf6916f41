package permission

import (
	"context"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/team"
)

// BuildApprovalRequest returns the request that asks the user to approve call.
func (a Authorizer) BuildApprovalRequest(call Call) team.ApprovalRequest {
	request := team.ApprovalRequest{Kind: team.PermissionApproval, Tool: call.Tool, Text: call.Text}
	if len(call.Keys) > 0 {
		request.CallKey = call.Keys[0]
		request.OtherCallKeys = call.Keys[1:]
	}
	parts := a.analyzeCall(call)
	if !parts.isUncoverable && len(parts.requirements) > 0 && a.evaluateRestrictions(call, parts).Action == Defer {
		request.Requirements = parts.requirements
		request.Rules = parts.listMissingRules(a.Supervisor.ListAllowRules())
	}
	return request
}

// RequestApproval blocks until the user responds to request. If the request cannot be
// submitted it returns a denial, so that the agent does not block indefinitely. A denial
// always has a comment. It returns an error only if ctx is done.
func (a Authorizer) RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	response, err := a.TryRequestApproval(ctx, request)
	switch {
	case ctx.Err() != nil:
		return team.ApprovalResponse{}, ctx.Err()
	case err != nil:
		return team.ApprovalResponse{Comment: "The approval request could not be sent to the user: " + err.Error()}, nil
	case !response.Allow && response.Comment == "":
		response.Comment = "The user denied the request."
	}
	return response, nil
}

// TryRequestApproval is RequestApproval for an agent that shows its own dialog as well.
// It returns the user's response unmodified, or the error, after which that dialog decides.
func (a Authorizer) TryRequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	response, err := a.Supervisor.RequestApproval(ctx, request)
	if err != nil {
		if ctx.Err() == nil {
			logging.WarnOnError(err, "request approval", "member", a.Member.Name, "tool", request.Tool)
		}
		return team.ApprovalResponse{}, err
	}
	decision := Decision{Action: Deny, rule: "approval response"}
	if response.Allow {
		decision.Action = Allow
	}
	a.logDecision(request.Tool, decision)
	return response, nil
}

// AskUser submits the agent's own questions, and returns one reply per prompt.
func (a Authorizer) AskUser(ctx context.Context, request team.ApprovalRequest) ([]string, error) {
	var promptTexts []string
	for _, prompt := range request.Prompts {
		promptTexts = append(promptTexts, prompt.Text)
	}
	request.Text = strings.Join(promptTexts, "\n")
	response, err := a.RequestApproval(ctx, request)
	return ListReplies(response, len(promptTexts)), err
}

// ListReplies returns promptCount replies. A prompt that the user did not answer gets
// response.Comment.
func ListReplies(response team.ApprovalResponse, promptCount int) []string {
	replies := slices.Repeat([]string{response.Comment}, promptCount)
	copy(replies, response.Replies)
	return replies
}

// FormatDenial returns the text that reports the denial of request to the model.
func FormatDenial(request team.ApprovalRequest, comment string) string {
	var summary string
	switch request.Kind {
	case team.PlanApproval:
		summary = "The plan was not approved."
	case team.UserQuestion:
		summary = "The question was not answered."
	default:
		summary = "This was denied. Do not try it another way or through a teammate."
	}
	return strings.TrimSpace(summary + "\n" + comment)
}
