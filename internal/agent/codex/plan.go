package codex

import (
	"context"
	"errors"
	"strings"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

// pendingPlan is a plan that awaits approval. Codex ends its turn with the plan and
// leaves approval to its client. For the team, the turn lasts until the response.
type pendingPlan struct {
	text             string
	cancel           context.CancelFunc // cancels the approval request
	lastDenialReason string
}

// cancelApproval cancels the approval request, which is repeated when the turn ends.
func (plan *pendingPlan) cancelApproval() {
	if plan.cancel != nil {
		plan.cancel()
	}
}

func (plan *pendingPlan) discard() {
	plan.cancelApproval()
	plan.text = ""
}

// startPlanApproval requests approval in the background. The caller holds the mutex.
func (session *session) startPlanApproval(ctx context.Context, turnEnd agent.TurnEnd) {
	approvalCtx, cancel := context.WithCancel(ctx)
	session.plan.cancel = cancel
	request := team.ApprovalRequest{Kind: team.PlanApproval, Tool: "plan", Text: session.plan.text}
	turnEnd.Text = strings.TrimSpace(turnEnd.Text + "\n\n" + request.Text)
	session.runAsync(func() error {
		response, err := session.authorizer.RequestApproval(approvalCtx, request)
		logging.DebugOnError(err, "request codex plan approval")
		if err == nil && session.recordPlanResponse(response, turnEnd) {
			return session.sendPlanResponse(ctx, response)
		}
		return nil
	})
}

// recordPlanResponse reports whether to send response to the model. A repeated denial
// reason, as when no user is available, ends the turn with turnEnd, or planning would loop.
func (session *session) recordPlanResponse(response team.ApprovalResponse, turnEnd agent.TurnEnd) (shouldSend bool) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	session.plan.discard()
	if response.Allow {
		return true
	}
	if response.Comment != session.plan.lastDenialReason {
		session.plan.lastDenialReason = response.Comment
		return true
	}
	if session.turnID == "" {
		session.supervisor.ReportTurnEnd(turnEnd)
	}
	return false
}

func (session *session) sendPlanResponse(ctx context.Context, response team.ApprovalResponse) error {
	text := "Your plan was not approved. "
	if response.Allow {
		if err := session.applyMode(ctx, session.supervisor.GetPostPlanMode()); err != nil {
			return err
		}
		text = "The user approved your plan. Implement it. "
	}
	err := session.Deliver(ctx, agent.Delivery{Text: text + response.Comment})
	if errors.Is(err, errMessageDropped) {
		logging.DebugOnError(err, "send codex plan response")
		return nil
	}
	return err
}
