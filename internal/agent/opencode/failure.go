package opencode

import (
	"context"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

const (
	loginFix = "run `opencode auth login`, or correct the provider's API key"
	// maxAgentRetryCount is the number of retries after which OpenCode's own backoff exceeds agent.MaxAgentRetryDelay.
	maxAgentRetryCount = 2
)

// sessionStatus is "idle", "busy" or "retry". Only the last has the other fields.
type sessionStatus struct {
	Type          string `json:"type"`
	Attempt       int    `json:"attempt"`
	Message       string `json:"message"`
	RetryAtMillis int64  `json:"next"`
}

// handleRetry reports a failed request that OpenCode retries. Its backoff grows to 30 s, and it
// never stops, so a long wait is aborted and becomes a failed turn. The session keeps the turn's steps.
func (session *session) handleRetry(ctx context.Context, event eventProperties) {
	status := event.Status
	if status.Type != "retry" || event.SessionID != session.id || session.turn.result.Failure != "" {
		return
	}
	session.hasResponded = false
	retryAt := time.UnixMilli(status.RetryAtMillis)
	apiError := agent.APIError{Message: status.Message, IsRetryable: true}
	// A delay far above OpenCode's own is from the API's retry-after header.
	if time.Until(retryAt) > agent.MaxAgentRetryDelay<<max(0, status.Attempt-maxAgentRetryCount) {
		apiError.RetryAt = retryAt
	}
	cause := apiError.Classify(loginFix, time.Now())
	if cause.Class == team.FailureTransient && apiError.RetryAt.IsZero() && status.Attempt <= maxAgentRetryCount {
		session.supervisor.ReportRetry(status.Message, retryAt)
		return
	}
	session.setFailure(status.Message, cause)
	go func() {
		_, err := session.client.post[bool](ctx, "/session/"+event.SessionID+"/abort", struct{}{})
		logging.WarnOnError(err, "abort opencode retry")
	}()
}

func (session *session) setFailure(message string, cause agent.FailureCause) {
	session.hasResponded = false
	session.turn.result.Failure = message
	session.turn.result.Cause = cause
	session.turn.result.WorkLog = session.workLog.String()
}

// trackPart reports the first response after a failure or in a run, and logs the model's work.
func (session *session) trackPart(part messagePart) {
	if part.MessageID != session.turn.assistantMessageID {
		return
	}
	isOutput := part.Type == "tool" || part.Type == "text" || part.Type == "reasoning"
	if isOutput && !session.hasResponded && session.turn.result.Failure == "" {
		session.hasResponded = true
		session.supervisor.ReportResponse()
	}
	switch {
	case part.Type == "text":
		session.workLog.Append("Output", part.Text)
	case part.State.Status == "completed":
		session.workLog.Append(part.Tool, string(part.State.Input))
	}
}
