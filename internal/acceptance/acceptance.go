// Package acceptance decides whether a run whose tasks are completed may report success.
package acceptance

import (
	"fmt"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

// Kind identifies a requirement.
type Kind string

// The requirements.
const (
	NeedsVerdict   Kind = "verdict"
	NeedsAnswer    Kind = "answer"
	NeedsValidJSON Kind = "json"
)

// Objection is a requirement for success that a run does not meet.
type Objection struct {
	Kind Kind
	// Reason is the outcome's reason, for the user.
	Reason string
	// Request asks the lead to meet the requirement. It is empty if the lead cannot.
	Request string
	// MaxRequests is how often Request is sent before the run fails.
	MaxRequests int
}

const repeatAnswer = "Then end your turn with your complete final answer: it replaces your earlier messages."

// FindObjection returns nil if the run of roster may succeed with answer, the lead's final message.
func FindObjection(roster *team.Roster, answer string) *Objection {
	acceptance := roster.Acceptance
	switch {
	case acceptance.IsGoalFailed():
		return &Objection{Kind: NeedsVerdict, Reason: "the lead declared that the goal failed: " + acceptance.Verdict.Reason}
	case acceptance.NeedsVerdict && acceptance.Verdict == nil:
		return buildVerdictObjection(acceptance.UnapprovedCalls)
	case roster.IsAgent(roster.Lead) && strings.TrimSpace(answer) == "" && roster.Goal != "":
		return &Objection{
			Kind:        NeedsAnswer,
			Reason:      "the lead gave no final answer",
			Request:     "The run is ending. Reply with your final answer.",
			MaxRequests: 1,
		}
	case acceptance.OutputSchema == nil:
		return nil
	}
	if err := validateAnswer(acceptance.OutputSchema, answer); err != nil {
		return &Objection{
			Kind:   NeedsValidJSON,
			Reason: fmt.Sprintf("the lead's answer does not match --output-schema: %v", err),
			Request: fmt.Sprintf("Your final answer is invalid: %v\nReply with only a JSON value that matches this schema:\n%s",
				err, acceptance.OutputSchema),
			MaxRequests: 3,
		}
	}
	return nil
}

func buildVerdictObjection(calls []team.ApprovalRequest) *Objection {
	const question = `Call report_goal with status "met" only if the goal is fully met, and otherwise with "failed". `
	if len(calls) == 0 {
		return &Objection{
			Kind:        NeedsVerdict,
			Reason:      "the lead has not confirmed that the goal is met, after declaring that it failed",
			Request:     "The user resumed the run after you declared that the goal failed. Try again. " + question + repeatAnswer,
			MaxRequests: 1,
		}
	}
	var request strings.Builder
	request.WriteString("These calls were denied, because no user was available to approve them:\n")
	for _, call := range calls {
		fmt.Fprintf(&request, "- %s\n", DescribeCall(call))
	}
	return &Objection{
		Kind:        NeedsVerdict,
		Reason:      fmt.Sprintf("%d call(s) were denied for lack of an approver, and no lead confirmed that the goal was met", len(calls)),
		Request:     request.String() + "If the run has been resumed since, they may be allowed now. " + question + repeatAnswer,
		MaxRequests: 1,
	}
}

// DescribeCall describes a denied call on one line.
func DescribeCall(call team.ApprovalRequest) string {
	label := call.Tool
	if label == "" {
		label = string(call.Kind)
	}
	return sanitize.Line(fmt.Sprintf("%s, %s: %s", call.Member, label, call.Text), 300)
}
