package opencode

import (
	"context"
	"os"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// planExitTool requests plan approval with the question "Plan at FILE is complete. …".
const planExitTool = "plan_exit"

func (session *session) handleQuestionRequest(ctx context.Context, request serverRequest) {
	questionCtx := session.pendingRequests.Add(ctx, request.ID, permission.Call{})
	tool := session.getOrCreateToolCall(request.Tool.CallID)
	go func() {
		replies, err := session.collectReplies(questionCtx, request, tool)
		if err != nil {
			logging.DebugOnError(err, "relay opencode question")
			return
		}
		session.sendReply(ctx, request.ID, "/question/"+request.ID+"/reply", struct {
			Answers [][]string `json:"answers"`
		}{slices.Collect(slices.Chunk(replies, 1))})
	}()
}

// collectReplies returns the user's reply to each of request's questions.
func (session *session) collectReplies(ctx context.Context, request serverRequest, tool *toolCall) ([]string, error) {
	if request.Tool.CallID != "" && tool.waitForDescription(ctx) && tool.name == planExitTool && len(request.Questions) == 1 {
		reply, err := session.requestPlanApproval(ctx, request.Questions[0].Text)
		return []string{reply}, err
	}
	approval := team.ApprovalRequest{Kind: team.UserQuestion, Tool: "question"}
	for _, question := range request.Questions {
		prompt := team.Prompt{Text: question.Text}
		for _, option := range question.Options {
			prompt.Options = append(prompt.Options, option.Label)
		}
		approval.Prompts = append(approval.Prompts, prompt)
	}
	return session.authorizer.AskUser(ctx, approval)
}

// requestPlanApproval shows the user the plan file that question names, and returns "Yes" or "No".
func (session *session) requestPlanApproval(ctx context.Context, question string) (string, error) {
	planPath, _, _ := strings.CutLast(strings.TrimPrefix(question, "Plan at "), " is complete")
	approval := team.ApprovalRequest{Kind: team.PlanApproval, Tool: planExitTool, Text: question}
	plan, err := os.ReadFile(session.resolvePath(planPath))
	logging.DebugOnError(err, "read opencode plan")
	if err == nil {
		approval.Text = string(plan)
	}
	response, err := session.authorizer.RequestApproval(ctx, approval)
	if err != nil {
		return "", err
	}
	if response.Comment != "" { // the reply has no field for a comment
		err := session.sendMessage(ctx, textPart{Text: "The user's comment on your plan: " + response.Comment})
		logging.WarnOnError(err, "send plan comment to opencode")
	}
	if response.Allow {
		return "Yes", nil
	}
	return "No", nil
}
