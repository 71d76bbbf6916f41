package agent

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"teams/team"
)

// The fixes for permanent failures that are the same for every agent.
const (
	BillingFix = "add credit to the account, or raise its spending limit"
	ModelFix   = "choose a model that the account can use"
)

// MaxAgentRetryDelay is the longest backoff that an agent is left to wait by itself. After a
// longer one it would notice the API's recovery late, so its adapter ends the turn.
const MaxAgentRetryDelay = 6 * time.Second

// APIError is a failed model request, as an agent reports it.
type APIError struct {
	// Status is the HTTP status. If it is 0, it is parsed from Message.
	Status  int
	Message string
	// RetryAt is the reset time. If it is zero, it is parsed from Message.
	RetryAt time.Time
	// IsRetryable means that the agent itself considers the error transient.
	IsRetryable bool
}

// Classify returns the cause of e at now. loginFix tells the user how to authenticate the agent.
// An error that it does not recognize is permanent.
func (e APIError) Classify(loginFix string, now time.Time) FailureCause {
	message := strings.ToLower(e.Message)
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(message) }
	status := cmp.Or(e.Status, parseStatus(message))
	namedRetryAt := parseRetryTime(e.Message, now)
	retryAt := cmp.Or(e.RetryAt, namedRetryAt)
	switch {
	case matches(`usage.limit|hit your [\w -]*limit|daily quota|quota will reset|per.?day`):
		return FailureCause{Class: team.FailureUsageLimit, RetryAt: retryAt}
	case !namedRetryAt.IsZero() || matches(`resource.exhausted`): // Gemini's rate limit errors also mention billing
		return FailureCause{Class: team.FailureTransient, RetryAt: retryAt}
	case status == http.StatusPaymentRequired || matches(`billing|credit balance|insufficient.(quota|balance|credits)`):
		return FailureCause{Fix: BillingFix}
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return FailureCause{Class: team.FailureTransient, RetryAt: retryAt}
	case status == http.StatusUnauthorized || status == http.StatusForbidden || matches(`api.key|not logged in|unauthorized|authenticat`):
		return FailureCause{Fix: loginFix}
	case status == http.StatusNotFound || matches(`model.*(not.found|not exist)`):
		return FailureCause{Fix: ModelFix}
	case e.IsRetryable || status == 0 && matches(`overload|at capacity|high demand|rate.limit|unavailable|timed out|timeout|`+
		`connection|unable to connect|disconnected|network|socket|fetch failed|`+
		`^terminated|premature close|other side closed|econn|enotfound|eai_again`):
		return FailureCause{Class: team.FailureTransient, RetryAt: retryAt}
	}
	return FailureCause{}
}

// parseStatus returns the HTTP error status that lowercaseMessage names, or 0.
func parseStatus(lowercaseMessage string) int {
	match := regexp.MustCompile(`(?:^|status|error|code|http|rejected)\W{0,4}([45]\d\d)\b`).FindStringSubmatch(lowercaseMessage)
	if match == nil {
		return 0
	}
	status, err := strconv.Atoi(match[1])
	if err != nil {
		return 0
	}
	return status
}

// parseRetryTime returns the time in a phrase such as "retry in 20s" or "try again at 7:01 PM", or the zero time.
func parseRetryTime(message string, now time.Time) time.Time {
	delayPattern := regexp.MustCompile(`(?i)(?:retry in|try again in|reset after) ((?:[\d.]+(?:h|ms|m|s))+)`)
	if match := delayPattern.FindStringSubmatch(message); match != nil {
		if delay, err := time.ParseDuration(match[1]); err == nil {
			return now.Add(delay)
		}
	}
	match := regexp.MustCompile(`(?i)try again at ([^.]+)`).FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	text := regexp.MustCompile(`(\d)(st|nd|rd|th)`).ReplaceAllString(match[1], "$1")
	const dateLayout = "Jan 2, 2006 "
	for _, candidate := range []string{text, now.Format(dateLayout) + text} {
		for _, layout := range []string{time.DateTime + " MST", dateLayout + "3:04 PM"} {
			if parsed, err := time.ParseInLocation(layout, candidate, now.Location()); err == nil {
				return parsed
			}
		}
	}
	return time.Time{}
}
