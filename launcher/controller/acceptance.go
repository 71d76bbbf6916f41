package controller

import (
	"context"

	"teams/internal/acceptance"
	"teams/internal/identity"
	"teams/team"
)

// verifyAcceptance returns success if the run meets every requirement. Otherwise it
// asks an agent lead to meet it and returns nil, or returns the failure.
func (c *controller) verifyAcceptance(ctx context.Context, roster *team.Roster, success *team.Outcome) *team.Outcome {
	if !roster.IsAgent(roster.Lead) {
		return success // the launcher verifies a command's output, after the command has exited
	}
	objection := acceptance.FindObjection(roster, c.Store.ReadStatus(roster.Lead).FinalMessage)
	if objection == nil {
		return success
	}
	if c.acceptanceRequests[objection.Kind] >= objection.MaxRequests {
		return newFailure("%s", objection.Reason)
	}
	if err := c.Service.SendNotice(ctx, identity.System(), roster.Lead, objection.Request); err != nil {
		return newFailure("%s, and the lead was not notified: %v", objection.Reason, err)
	}
	c.acceptanceRequests[objection.Kind]++
	c.scheduleEvaluation(evaluationDebounce)
	return nil
}
