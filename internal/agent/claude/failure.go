package claude

import (
	"cmp"
	"encoding/json/v2"
	"net/http"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/team"
)

const (
	// maxRetriesVar sets how often Claude Code repeats a failed request. Its default backoff
	// grows to over 30 s, and every member would probe, so the supervisor takes over after a few.
	maxRetriesVar     = "CLAUDE_CODE_MAX_RETRIES"
	defaultMaxRetries = "3"
	// errorEntryTimeout is how long the transcript's record of a failure may follow its hook.
	errorEntryTimeout = time.Second
	loginFix          = "run `claude auth login`, or correct ANTHROPIC_API_KEY"
)

// apiErrorFields are the fields of the transcript entries about failed requests.
type apiErrorFields struct {
	Subtype       string `json:"subtype"` // "api_error" if Claude Code retries
	RetryInMillis int64  `json:"retryInMs"`
	// IsAPIError marks the assistant message that stands for a request that was not retried.
	IsAPIError bool        `json:"isApiErrorMessage"`
	Status     int         `json:"apiErrorStatus"`
	Error      errorDetail `json:"error"`
	Quota      struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"quotaLimits"`
}

// errorDetail is an object in an "api_error" entry, and otherwise a string, which is decoded to Type.
type errorDetail struct {
	Type      string `json:"-"`
	Status    int    `json:"status"`
	Formatted string `json:"formatted"`
}

func (d *errorDetail) UnmarshalJSON(data []byte) error {
	type withoutUnmarshaler errorDetail
	if data[0] == '"' {
		return json.Unmarshal(data, &d.Type, lenientOptions())
	}
	return json.Unmarshal(data, (*withoutUnmarshaler)(d), lenientOptions())
}

// failureState joins the two reports of a failed turn. Only the transcript has a usage limit's reset time.
type failureState struct {
	hook          *mcpHookEvent
	entry         *transcriptEntry
	lastFailureAt time.Time // earlier transcript entries are about an earlier request
	hasResponded  bool      // since lastFailureAt
	workLog       agent.WorkLog
}

// addRetryLimit returns env with maxRetriesVar, unless the user has set it.
func addRetryLimit(env []string) []string {
	if agent.Getenv(env, maxRetriesVar) != "" {
		return env
	}
	return append(env, maxRetriesVar+"="+defaultMaxRetries)
}

// isAutoContinuePrompt reports whether Claude Code wrote prompt itself, to continue a minute or two after
// a usage limit's reset. The setting that disables this would open a dialog instead.
func isAutoContinuePrompt(prompt string) bool {
	const maxBytes = 400
	return len(prompt) < maxBytes && strings.Contains(prompt, "usage limit") &&
		strings.HasSuffix(strings.TrimSpace(prompt), "it was reached; do not repeat work that is already complete.")
}

// trackRequests reports the failed requests and the responses in the main agent's transcript.
func (s *session) trackRequests(entry *transcriptEntry) {
	isResponse := entry.Type == "assistant" && !entry.IsAPIError
	if isResponse {
		for _, block := range entry.Message.Content {
			s.failure.workLog.Append("Output", block.Text)
			s.failure.workLog.Append(block.Name, string(block.Input))
		}
	}
	if !s.isInTurn() || entry.Timestamp.Before(s.failure.lastFailureAt) {
		return
	}
	switch {
	case entry.Subtype == "api_error":
		s.failure.hasResponded = false
		apiError := agent.APIError{Status: entry.Error.Status, Message: entry.Error.Formatted, IsRetryable: true}
		if apiError.Classify(loginFix, time.Now()).Class != team.FailurePermanent {
			s.supervisor.ReportRetry(apiError.Message, entry.Timestamp.Add(time.Duration(entry.RetryInMillis)*time.Millisecond))
		}
	case entry.IsAPIError:
		s.failure.entry = entry
		s.confirmFailure()
	case isResponse:
		s.failure.entry = nil
		if !s.failure.hasResponded {
			s.failure.hasResponded = true
			s.supervisor.ReportResponse()
		}
	}
}

// handleStopFailure ends the turn once the transcript has its details, or after errorEntryTimeout.
func (s *session) handleStopFailure(event mcpHookEvent) {
	s.failure.hook = &event
	s.scanTranscript()
	if s.failure.entry != nil || !s.isInTurn() {
		s.confirmFailure()
		return
	}
	s.updateAfter(errorEntryTimeout, func() {
		if s.failure.hook == &event {
			s.scanTranscript()
			s.confirmFailure()
		}
	})
}

// confirmFailure ends the turn if a StopFailure event is pending.
func (s *session) confirmFailure() {
	if s.failure.hook != nil {
		s.endFailedTurn()
	}
}

// endSilentTurn ends a turn for which no hook has arrived although Claude Code is idle.
func (s *session) endSilentTurn() {
	s.scanTranscript()
	switch {
	case s.failure.hook != nil || !s.isInTurn():
	case s.failure.entry != nil: // the hook is late
		s.endFailedTurn()
	default:
		s.endTurn(agent.TurnEnd{Interrupted: !s.config.Headless}) // Esc fires no hook
	}
}

func (s *session) endFailedTurn() {
	hook := cmp.Or(s.failure.hook, &mcpHookEvent{})
	entry := cmp.Or(s.failure.entry, &transcriptEntry{})
	message := strings.TrimSpace(hook.FinalMessage)
	for _, block := range entry.Message.Content {
		message = cmp.Or(message, block.Text)
	}
	errorType := cmp.Or(hook.Error, entry.Error.Type)
	message = cmp.Or(message, errorType, "the model's API failed")
	s.failure = failureState{lastFailureAt: time.Now(), workLog: s.failure.workLog}
	s.endTurn(agent.TurnEnd{
		Failure: message, Cause: classifyFailure(errorType, message, entry.apiErrorFields), WorkLog: s.failure.workLog.String(),
	})
}

// classifyFailure classifies the error of a StopFailure event. fields is zero if the transcript lacks it.
func classifyFailure(errorType, message string, fields apiErrorFields) agent.FailureCause {
	if fields.Quota.Status == "rejected" && fields.Quota.ResetsAt > 0 {
		return agent.FailureCause{Class: team.FailureUsageLimit, RetryAt: time.Unix(fields.Quota.ResetsAt, 0)}
	}
	switch errorType {
	case "authentication_failed":
		return agent.FailureCause{Fix: loginFix}
	case "billing_error":
		return agent.FailureCause{Fix: agent.BillingFix}
	case "model_not_found":
		return agent.FailureCause{Fix: agent.ModelFix}
	case "server_error", "overloaded":
		return agent.FailureCause{Class: team.FailureTransient}
	case "rate_limit":
		fields.Status = http.StatusTooManyRequests
	}
	return agent.APIError{Status: fields.Status, Message: message}.Classify(loginFix, time.Now())
}
