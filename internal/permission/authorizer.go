// Package permission is the permission policy of all agent adapters.
//
// An adapter translates its agent's request to a Call, and the result back. If the
// adapter must enforce the member's role and permission mode, it calls
// Authorizer.Authorize. If the agent enforces them itself, as Claude Code does, it calls
// Authorizer.CheckTeamRules, which is the part of Authorize that no agent can apply.
package permission

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"teams/internal/agent"
	"teams/team"
)

// Action is the outcome of a policy check.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Deny  Action = "deny"
	Ask   Action = "ask"   // the user must approve the call, even if a rule allows it
	Defer Action = "defer" // the permission mode and the agent's own rules decide
)

// InterruptedReason denies a call that was interrupted while the team was paused.
const InterruptedReason = "This call was not run, because it was interrupted."

// Decision is an Action and its cause.
type Decision struct {
	Action Action
	// Reason is addressed to the model for Deny, and to the user for Ask.
	Reason string
	// rule names the cause in the debug log. Reason can contain tool arguments.
	rule string
}

// Authorizer applies the policy to one member's calls.
type Authorizer struct {
	Supervisor agent.PermissionBroker
	Member     team.Member
	Policy     team.Policy
}

// Authorize allows call, denies it or requests the user's approval, according to mode.
// The comment of a denial is addressed to the model. It returns an error only if ctx is done.
func (a Authorizer) Authorize(ctx context.Context, mode team.PermissionMode, call Call) (team.ApprovalResponse, error) {
	if !a.Supervisor.WaitWhilePaused(ctx) {
		return team.ApprovalResponse{Comment: InterruptedReason}, ctx.Err()
	}
	call.IsPlanning = mode == team.Plan
	decision := a.evaluateCall(mode, call)
	a.logDecision(call.Tool, decision)
	if decision.Action != Ask {
		return team.ApprovalResponse{Allow: decision.Action == Allow, Comment: decision.Reason}, nil
	}
	return a.RequestApproval(ctx, a.BuildApprovalRequest(call))
}

// CheckTeamRules acquires the leases on call.Edits and applies, in this order, deny rules, earlier
// denials, ask rules, the team's allow rules and the limits of a read-only member. If none applies it returns Defer.
func (a Authorizer) CheckTeamRules(call Call) Decision {
	decision := a.evaluateTeamRules(call)
	a.logDecision(call.Tool, decision)
	return decision
}

func (a Authorizer) evaluateTeamRules(call Call) Decision {
	parts := a.analyzeCall(call)
	decision := a.evaluateRestrictions(call, parts)
	if decision.Action == Deny {
		return decision
	}
	for _, path := range call.Edits {
		if err := a.Supervisor.AcquireFileLease(path); err != nil {
			return Decision{Action: Deny, Reason: err.Error(), rule: "file lease"}
		}
	}
	if decision.Action == Ask {
		return decision
	}
	return a.evaluateAllowRules(call, parts)
}

// evaluateCall returns Allow, Deny or Ask.
func (a Authorizer) evaluateCall(mode team.PermissionMode, call Call) Decision {
	if err := a.checkEditsPermitted(mode, call); err != nil {
		return Decision{Action: Deny, Reason: err.Error(), rule: "read-only role or plan mode"}
	}
	decision := a.evaluateTeamRules(call)
	if decision.Action == Deny {
		return decision
	}
	if call.Granted {
		return Decision{Action: Allow, rule: "approved by the user"}
	}
	if decision.Action == Defer {
		decision = a.evaluateMode(mode, call)
	}
	if decision.Action == Ask && mode == team.DontAsk {
		const reason = "This call needs the user's approval, which is never requested in dontAsk mode."
		return Decision{Action: Deny, Reason: reason, rule: "dontAsk mode"}
	}
	return decision
}

func (a Authorizer) checkEditsPermitted(mode team.PermissionMode, call Call) error {
	switch {
	case len(call.Edits) == 0:
		return nil
	case IsReadOnly(a.Member):
		return errors.New("your role does not change files")
	case mode == team.Plan:
		return errors.New("no file may change until your plan is approved")
	}
	return nil
}

func (a Authorizer) evaluateMode(mode team.PermissionMode, call Call) Decision {
	isSensitive := func(path string) bool { return isSensitivePath(a.Member.Dir, path) }
	switch {
	case call.Allowed:
		return Decision{Action: Allow, rule: "agent rule"}
	case a.Policy.ReadOnly && a.analyzeCall(call).isConfinedRead():
		return Decision{Action: Allow, rule: "read-only command"}
	case mode == team.Bypass:
		return Decision{Action: Allow, rule: "bypass mode"}
	case len(call.Edits) > 0 && !team.AcceptEdits.MorePermissiveThan(mode) && !slices.ContainsFunc(call.Edits, isSensitive):
		return Decision{Action: Allow, rule: "mode accepts edits"}
	}
	return Decision{Action: Ask, rule: "no allow rule"}
}

// RecordDenial records that the user denied call in the agent's TUI.
func (a Authorizer) RecordDenial(call Call) {
	a.logDecision(call.Tool, Decision{Action: Deny, rule: "user response in the agent's TUI"})
	for _, key := range call.Keys {
		a.Supervisor.RecordDenial(key)
	}
}

func (a Authorizer) logDecision(tool string, decision Decision) {
	slog.Debug("permission decision", "member", a.Member.Name, "tool", tool, "action", decision.Action, "rule", decision.rule)
}
