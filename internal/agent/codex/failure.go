package codex

import (
	"cmp"
	"encoding/json/v2"
	"time"

	"teams/internal/agent"
	"teams/team"
)

const loginFix = "run `codex login`, or correct the provider's API key"

// turnError is a failed model request.
type turnError struct {
	Message string    `json:"message"`
	Details string    `json:"additionalDetails"`
	Info    errorInfo `json:"codexErrorInfo"`
}

// errorInfo is encoded as its Kind, or as an object with Kind as its only key.
type errorInfo struct {
	Kind   string
	Status int
}

func (info *errorInfo) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &info.Kind)
	}
	var variants map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	err := json.Unmarshal(data, &variants)
	for kind, variant := range variants {
		*info = errorInfo{Kind: kind, Status: variant.Status}
	}
	return err
}

// rateLimits is the state of a subscription's usage windows.
type rateLimits struct {
	Primary   usageWindow `json:"primary"`
	Secondary usageWindow `json:"secondary"`
}

type usageWindow struct {
	UsedPercent float64 `json:"usedPercent"`
	ResetsAt    int64   `json:"resetsAt"`
}

// getResetTime returns when every exhausted window has reset, or the zero time if that has passed or none is exhausted.
func (limits rateLimits) getResetTime(now time.Time) (resetAt time.Time) {
	for _, window := range []usageWindow{limits.Primary, limits.Secondary} {
		if end := time.Unix(window.ResetsAt, 0); window.UsedPercent >= 100 && end.After(now) && end.After(resetAt) {
			resetAt = end
		}
	}
	return resetAt
}

func (turnErr turnError) classify(limits rateLimits, now time.Time) agent.FailureCause {
	apiError := agent.APIError{Status: turnErr.Info.Status, Message: turnErr.Message + " " + turnErr.Details}
	switch turnErr.Info.Kind {
	case "usageLimitExceeded": // also for an API account without credit, which the message distinguishes
		apiError.RetryAt = limits.getResetTime(now)
	case "serverOverloaded", "internalServerError", "rateLimitExceeded":
		apiError.IsRetryable = true
	case "httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected", "responseTooManyFailedAttempts":
		apiError.IsRetryable = apiError.Status == 0
	case "unauthorized":
		return agent.FailureCause{Fix: loginFix}
	}
	return apiError.Classify(loginFix, now)
}

// handleRequestError reports a failed request that Codex retries by itself. It does not say when.
func (session *session) handleRequestError(params notificationParams) {
	session.hasResponded = false
	if params.WillRetry && params.Error.classify(session.rateLimits, time.Now()).Class != team.FailurePermanent {
		session.supervisor.ReportRetry(cmp.Or(params.Error.Details, params.Error.Message), time.Time{})
	}
}

// trackResponse reports the first item from the model after a failure, or in a run.
func (session *session) trackResponse(item threadItem) {
	if !session.hasResponded && item.Type != "userMessage" && item.Type != "hookPrompt" && item.Type != "contextCompaction" {
		session.hasResponded = true
		session.supervisor.ReportResponse()
	}
}

func (session *session) logWork(item threadItem) {
	session.workLog.Append("Output", item.Text)
	session.workLog.Append("Command", item.CommandLine)
	for _, change := range item.Changes {
		session.workLog.Append("Edit", change.Path)
	}
}
