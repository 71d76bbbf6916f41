package permission

import (
	"slices"

	"teams/internal/agent"
	"teams/team"
)

// NewAuthorizer returns the Authorizer of the member that config runs.
func NewAuthorizer(config agent.RunConfig, supervisor agent.PermissionBroker) Authorizer {
	return Authorizer{Supervisor: supervisor, Member: config.Member, Policy: config.Policy}
}

// ForcesApproval reports whether call needs the user's approval in every mode.
func (a Authorizer) ForcesApproval(call Call) bool {
	parts := a.analyzeCall(call)
	return a.evaluateRestrictions(call, parts).Action == Ask || a.evaluateAllowRules(call, parts).Action == Ask
}

// ListDenialKeys returns the keys whose earlier denial applies to a call: callKeys, and that of each command in a compound command.
func ListDenialKeys(callKeys []string, requirements []team.Requirement) []string {
	keys := slices.Clone(callKeys)
	for _, requirement := range requirements {
		if key := agent.BuildCallKey(agent.Shell, requirement.Subject); requirement.Tool == ShellTool && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// evaluateRestrictions returns Deny, Ask or Defer, according to the rules that no mode or allow rule overrides.
func (a Authorizer) evaluateRestrictions(call Call, parts *analysis) Decision {
	if reason := a.describeProtectedWrite(call, parts); reason != "" {
		return Decision{Action: Deny, Reason: reason, rule: "the lead's directory"}
	}
	if rule := parts.findRule(a.Policy.Deny, a.Policy.Project); rule != "" {
		return Decision{Action: Deny, Reason: "The rule " + rule + " in the user's settings has denied this call.", rule: "deny rule"}
	}
	if slices.ContainsFunc(ListDenialKeys(call.Keys, parts.requirements), a.Supervisor.WasDenied) {
		const reason = "You denied this call to a member of the team earlier."
		return Decision{Action: Ask, Reason: reason, rule: "earlier denial"}
	}
	if rule := parts.findRule(a.Policy.Ask, a.Policy.Project); rule != "" {
		return Decision{Action: Ask, Reason: "Your settings have the ask rule " + rule + ".", rule: "ask rule"}
	}
	return Decision{Action: Defer}
}

// evaluateAllowRules returns Allow if the team's rules cover the call. Otherwise it returns
// Ask if the agent's own rules or mode could allow more than the member may do, or else Defer.
func (a Authorizer) evaluateAllowRules(call Call, parts *analysis) Decision {
	if len(parts.requirements) > 0 && !parts.isUncoverable && parts.isCoveredBy(a.Supervisor.ListAllowRules()) {
		return Decision{Action: Allow, rule: "team allow rule"}
	}
	switch {
	case a.Policy.ReadOnly && (parts.writes || parts.mayWrite && !call.IsSandboxed):
		return Decision{Action: Ask, Reason: "This member is read-only, and this call may change files.", rule: "read-only member"}
	case parts.usesRule(a.Policy.NestedAllow) && !parts.isCoveredBy(a.Policy.Allow):
		return Decision{Action: Ask, Reason: "The settings at the project's root do not allow this call.", rule: "nested allow rule"}
	}
	return Decision{Action: Defer, rule: "no team rule"}
}

// usesRule reports whether one of allowRules matches a part of the call.
func (a *analysis) usesRule(allowRules []string) bool {
	for _, requirement := range a.requirements {
		requirement.NeedsSpecificRule = false
		if matchesAnyRule(allowRules, requirement) {
			return true
		}
	}
	return false
}

// isConfinedRead reports whether the call is a command line that only reads files within root.
func (a *analysis) isConfinedRead() bool {
	return len(a.requirements) == 0 && !a.isUncoverable && !a.mayWrite
}
