package team

import (
	"encoding/json/jsontext"
	"slices"
)

// maxUnapprovedCalls bounds Acceptance.UnapprovedCalls. The journal has every request.
const maxUnapprovedCalls = 50

// Acceptance is what, besides completed tasks, determines whether `teams run` succeeds.
// It is retained when the team is resumed.
type Acceptance struct {
	// OutputSchema is the JSON Schema that the lead's final message must satisfy.
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	// UnapprovedCalls are the requests that were denied because no user answered.
	UnapprovedCalls []ApprovalRequest `json:"deniedCalls,omitempty"`
	// NeedsVerdict means that success requires a Verdict.
	NeedsVerdict bool     `json:"needsVerdict,omitzero"`
	Verdict      *Verdict `json:"verdict,omitzero"`
}

// Verdict is the lead's explicit statement on the goal.
type Verdict struct {
	GoalMet bool   `json:"goalMet"`
	Reason  string `json:"reason,omitzero"`
}

// IsGoalFailed reports whether the lead has declared that the goal failed.
func (a *Acceptance) IsGoalFailed() bool { return a.Verdict != nil && !a.Verdict.GoalMet }

// AddUnapprovedCall records request, and discards an earlier confirmation, which did not consider it.
func (a *Acceptance) AddUnapprovedCall(request ApprovalRequest) {
	a.NeedsVerdict = true
	if !a.IsGoalFailed() {
		a.Verdict = nil
	}
	request.Text = Truncate(request.Text, 2<<10)
	isRecorded := slices.ContainsFunc(a.UnapprovedCalls, func(other ApprovalRequest) bool {
		return other.Member == request.Member && other.Tool == request.Tool && other.Text == request.Text
	})
	if !isRecorded && len(a.UnapprovedCalls) < maxUnapprovedCalls {
		a.UnapprovedCalls = append(a.UnapprovedCalls, request)
	}
}

// Resume replaces a failed verdict by the need for a new one.
func (a *Acceptance) Resume() {
	if a.IsGoalFailed() {
		a.Verdict = nil
		a.NeedsVerdict = true
	}
}
