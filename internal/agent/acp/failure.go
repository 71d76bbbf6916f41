package acp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

const (
	loginFix = "run the agent once outside teams and log in, or correct its API key"
	// geminiRetryPrefix starts the thought in which Gemini CLI announces a retry.
	geminiRetryPrefix = "[Retry "
)

// agentError is an error response from the agent. Gemini CLI uses the API's HTTP status as its code.
type agentError struct {
	code    int
	message string
}

func (e *agentError) Error() string { return e.message }

// classifyPromptError classifies the error with which prompt ended.
func (session *session) classifyPromptError(prompt *activePrompt, promptErr error) agent.FailureCause {
	apiError := agent.APIError{Message: promptErr.Error()}
	if response, ok := errors.AsType[*agentError](promptErr); ok && response.code >= http.StatusBadRequest {
		apiError.Status = response.code
	}
	// Gemini CLI retries a real 500, and also gives that code to an error that has no status.
	if session.isGemini && apiError.Status == http.StatusInternalServerError && !prompt.isRetrying {
		apiError.Status = 0
	}
	cause := apiError.Classify(loginFix, time.Now())
	// Gemini CLI retries every 429 that is not for an exhausted quota, unless it names a long delay.
	isShortDelay := !cause.RetryAt.IsZero() && time.Until(cause.RetryAt) < team.FailoverDelay
	if session.isGemini && apiError.Status == http.StatusTooManyRequests && !prompt.isRetrying && !isShortDelay {
		return agent.FailureCause{Class: team.FailureUsageLimit, RetryAt: cause.RetryAt}
	}
	return cause
}

// handleRetryNotice reports whether thought announces a retry by Gemini CLI, whose backoff grows
// to 30 s. A long wait is cancelled only before the prompt's first response, because Gemini CLI
// removes a cancelled prompt from its context together with all the work on it.
func (session *session) handleRetryNotice(ctx context.Context, prompt *activePrompt, thought string) bool {
	if !session.isGemini || prompt == nil || !strings.HasPrefix(thought, geminiRetryPrefix) {
		return false
	}
	match := regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in (\d+s)\.\.\.\s*$`).FindStringSubmatch(thought)
	if match == nil {
		return false
	}
	message := sanitize.Line(summarizeErrorBody(match[1]), 500)
	delay, err := time.ParseDuration(match[2])
	logging.DebugOnError(err, "parse gemini retry delay")
	session.mutex.Lock()
	prompt.isRetrying = true
	session.hasResponded = false
	shouldCancel := delay > agent.MaxAgentRetryDelay && prompt.responseCount == 0 && !prompt.followsPreemption
	if shouldCancel {
		cause := agent.APIError{Message: match[1], IsRetryable: true}.Classify(loginFix, time.Now())
		prompt.failure = agent.TurnEnd{Failure: message, Cause: cause}
	}
	session.mutex.Unlock()
	if shouldCancel {
		session.sendCancel(ctx)
	} else {
		session.supervisor.ReportRetry(message, time.Now().Add(delay))
	}
	return true
}

// summarizeErrorBody returns the status and message in text if it is an error body of the Gemini API, and otherwise text.
func summarizeErrorBody(text string) string {
	var body struct {
		Error struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if decodeAgentJSON([]byte(text), &body) != nil || body.Error.Message == "" {
		return text
	}
	return fmt.Sprintf("%d %s", body.Error.Code, body.Error.Message)
}

// trackResponse reports the first response after a failure, or in a run.
func (session *session) trackResponse(prompt *activePrompt) {
	session.mutex.Lock()
	isFirst := !session.hasResponded && prompt.failure.Failure == ""
	session.hasResponded = true
	prompt.isRetrying = false
	session.mutex.Unlock()
	if isFirst {
		session.supervisor.ReportResponse()
	}
}
