package team

import (
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
)

// ApprovalKind is the kind of decision that a member requests from the user.
type ApprovalKind string

// The kinds of approval request.
const (
	PermissionApproval ApprovalKind = "permission"
	PlanApproval       ApprovalKind = "plan"
	UserQuestion       ApprovalKind = "question"
	ReviewApproval     ApprovalKind = "review"
)

// ApprovalRequest is a request that only the user may answer.
type ApprovalRequest struct {
	ID     string       `json:"id"`
	Member string       `json:"member"`
	Kind   ApprovalKind `json:"kind"`
	Tool   string       `json:"tool,omitzero"`
	// Text is everything that the user approves: the whole command, edit or plan.
	Text string `json:"text"`
	// CallKey identifies the tool call for every member; see agent.BuildCallKey.
	CallKey string `json:"call,omitzero"`
	// OtherCallKeys identify the further files of an edit.
	OtherCallKeys []string `json:"otherCalls,omitempty"`
	// Rules are the allow rules, in Claude Code's syntax, that the team lacks for this call. It is empty if no rule can allow it.
	Rules []string `json:"rules,omitempty"`
	// Requirements are what allow rules must cover to answer the request.
	Requirements []Requirement     `json:"requirements,omitempty"`
	Prompts      []Prompt          `json:"prompts,omitempty"` // for UserQuestion
	RequestedAt  time.Time         `json:"asked"`
	Response     *ApprovalResponse `json:"answer,omitzero"`
}

// Prompt is one question to the user, with the answers that the member suggests.
type Prompt struct {
	Text    string   `json:"text"`
	Options []string `json:"options,omitempty"`
}

// ApprovalResponse is the user's decision on an ApprovalRequest.
type ApprovalResponse struct {
	Allow   bool     `json:"allow"`
	Always  bool     `json:"always,omitzero"` // also add the request's Rules to the team
	Comment string   `json:"comment,omitzero"`
	Replies []string `json:"replies,omitempty"` // one for each Prompt
}

// SelectApproval returns the request in open that has requestID, or the only
// request if requestID is empty.
func SelectApproval(open []ApprovalRequest, requestID string) (ApprovalRequest, error) {
	if requestID != "" {
		index := slices.IndexFunc(open, func(request ApprovalRequest) bool { return ParseID(request.ID) == ParseID(requestID) })
		if index < 0 {
			return ApprovalRequest{}, errkind.NotFound.Errorf(
				"approval request %.40s is not open: it has been answered, or its member has stopped", requestID)
		}
		return open[index], nil
	}
	switch len(open) {
	case 0:
		return ApprovalRequest{}, errkind.NotFound.Errorf("no approval request is open")
	case 1:
		return open[0], nil
	}
	var labels []string
	for _, request := range open {
		labels = append(labels, request.ID+" ("+request.Member+")")
	}
	return ApprovalRequest{}, errkind.Usage.Errorf(
		"several approval requests are open: %s; give an ID (`teams status` shows them)", strings.Join(labels, ", "))
}

// ListCallKeys returns every key of the requested call.
func (r ApprovalRequest) ListCallKeys() []string {
	if r.CallKey == "" {
		return nil
	}
	return append([]string{r.CallKey}, r.OtherCallKeys...)
}

// CheckResponse returns a usage error if response does not fit the request.
func (r ApprovalRequest) CheckResponse(response ApprovalResponse) error {
	if response.Always && (!response.Allow || len(r.Rules) == 0) {
		return errkind.Usage.Errorf("no rule can allow approval request %s, so it needs an answer each time; omit --always", r.ID)
	}
	if response.Allow && len(response.Replies) != len(r.Prompts) {
		return errkind.Usage.Errorf("approval request %s takes %d answer(s), one --answer for each question, and got %d",
			r.ID, len(r.Prompts), len(response.Replies))
	}
	return nil
}
