package opencode

import (
	"regexp"
	"slices"
	"strings"

	"teams/internal/logging"
)

// ruleAction is a rule's decision on a call.
type ruleAction string

const (
	actionAllow ruleAction = "allow"
	actionAsk   ruleAction = "ask"
	actionDeny  ruleAction = "deny"
)

// rule is an OpenCode permission rule. Permission and Pattern are wildcards.
type rule struct {
	Permission string     `json:"permission"`
	Pattern    string     `json:"pattern"`
	Action     ruleAction `json:"action"`
}

func (rule rule) isAdapterRule() bool { return strings.HasSuffix(rule.Permission, "**") }

// isCatchAll reports whether rule covers all tools, or all commands, files or URLs.
// A rule that names an MCP tool cannot be more specific, so it is not a catch-all.
func (rule rule) isCatchAll() bool {
	namesMCPTool := strings.Contains(rule.Permission, "_") && rule.Permission != permissionExternalDirectory
	return strings.HasPrefix(rule.Permission, "*") || strings.HasPrefix(rule.Pattern, "*") && !namesMCPTool
}

// ruleset is the ordered rules of one OpenCode agent.
type ruleset []rule

// evaluateUserRules applies the user's and OpenCode's rules, without the adapter's.
// A catch-all allow, which is OpenCode's default, yields actionAsk, so that the
// member's permission mode decides.
func (rules ruleset) evaluateUserRules(permission string, subjects []string) ruleAction {
	if len(subjects) == 0 {
		subjects = []string{""}
	}
	result := actionAllow
	for _, subject := range subjects {
		match := rules.findLastUserRule(permission, subject)
		if match.Action == actionDeny {
			return actionDeny
		}
		if match.Action != actionAllow || match.isCatchAll() {
			result = actionAsk
		}
	}
	return result
}

func (rules ruleset) findLastUserRule(permission, subject string) rule {
	for _, candidate := range slices.Backward(rules) {
		if !candidate.isAdapterRule() && matchWildcard(candidate.Permission, permission) && matchWildcard(candidate.Pattern, subject) {
			return candidate
		}
	}
	return rule{}
}

// interceptsAllCalls reports whether every edit and command of the agent reaches the
// adapter. A subagent's definition can allow them after the adapter's rules.
func (rules ruleset) interceptsAllCalls() bool {
	for _, rule := range slices.Backward(rules) {
		if rule.isAdapterRule() {
			return true
		}
		if rule.Action == actionAllow && (matchWildcard(rule.Permission, permissionEdit) || matchWildcard(rule.Permission, permissionShell)) {
			return false
		}
	}
	return false
}

// matchWildcard implements OpenCode's wildcards, in which "ls *" also matches "ls".
func matchWildcard(wildcard, text string) bool {
	wildcard, hasOptionalArgs := strings.CutSuffix(wildcard, " *")
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ReplaceAll(wildcard, `\`, "/")))
	if hasOptionalArgs {
		expression += "( .*)?"
	}
	matched, err := regexp.MatchString("(?s)^"+expression+"$", strings.ReplaceAll(text, `\`, "/"))
	logging.DebugOnError(err, "compile opencode wildcard")
	return matched
}
