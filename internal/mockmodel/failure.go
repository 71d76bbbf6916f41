package mockmodel

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// StatusOverloaded is the status with which Anthropic's API reports overload.
const StatusOverloaded = 529

// FailureKind is a failure that has its own status and body in each API.
type FailureKind string

// The kinds of failure.
const (
	Overloaded        FailureKind = "overloaded"
	RateLimit         FailureKind = "rate-limit"
	ServerError       FailureKind = "server-error"
	UsageLimit        FailureKind = "usage-limit" // of a subscription, or Gemini's daily quota
	Authentication    FailureKind = "authentication"
	Billing           FailureKind = "billing"
	UnknownModel      FailureKind = "unknown-model"
	DroppedConnection FailureKind = "dropped-connection" // before the response headers
	DroppedStream     FailureKind = "dropped-stream"     // after the response headers
)

// Failure describes a failed request.
type Failure struct {
	Kind FailureKind
	// RetryAt is the time in the retry-after header or, for UsageLimit, the reset time. It may be zero.
	RetryAt time.Time
}

// FailureReply returns a Reply that fails with kind and no retry time.
func FailureReply(kind FailureKind) Reply { return Reply{Failure: Failure{Kind: kind}} }

// FailureReplyUntil returns a Reply that fails with kind, and tells the client to retry at retryAt.
func FailureReplyUntil(kind FailureKind, retryAt time.Time) Reply {
	return Reply{Failure: Failure{Kind: kind, RetryAt: retryAt}}
}

func (r Reply) isFailure() bool { return r.Status != 0 || r.Failure.Kind != "" }

func (f Failure) getRetrySeconds() int {
	return max(1, int(math.Ceil(time.Until(f.RetryAt).Seconds())))
}

// errorEncoder returns one API's status and body for failure, and sets its headers. status is 0 if failure has no kind.
type errorEncoder func(header http.Header, failure Failure) (status int, body string)

func writeFailure(writer http.ResponseWriter, reply Reply, encode errorEncoder) {
	failure := reply.Failure
	if failure.Kind == DroppedStream {
		writeBody(newEventStream(writer).writer, ": keep-alive\n\n")
		writer.(http.Flusher).Flush()
	}
	if failure.Kind == DroppedStream || failure.Kind == DroppedConnection {
		panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing
	}
	if !failure.RetryAt.IsZero() {
		writer.Header().Set("Retry-After", strconv.Itoa(failure.getRetrySeconds()))
	}
	status, body := encode(writer.Header(), failure)
	writeJSON(writer, cmp.Or(reply.Status, status), body)
}

func encodeAnthropicError(header http.Header, failure Failure) (status int, body string) {
	format := func(errorType, message string) string {
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q},"request_id":"req_mock"}`, errorType, message)
	}
	switch failure.Kind {
	case Overloaded:
		return StatusOverloaded, format("overloaded_error", "Overloaded")
	case RateLimit:
		return http.StatusTooManyRequests, format("rate_limit_error", "This request would exceed the rate limit for your organization.")
	case ServerError:
		return http.StatusInternalServerError, format("api_error", "Internal server error")
	case UsageLimit:
		header.Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		header.Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		header.Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(failure.RetryAt.Unix(), 10))
		return http.StatusTooManyRequests, format("rate_limit_error", "This request would exceed your account's rate limit.")
	case Authentication:
		return http.StatusUnauthorized, format("authentication_error", "invalid x-api-key")
	case Billing:
		return http.StatusBadRequest, format("invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
	case UnknownModel:
		return http.StatusNotFound, format("not_found_error", "model: unknown")
	default:
		return 0, format("api_error", "scripted failure")
	}
}

func encodeOpenAIError(header http.Header, failure Failure) (status int, body string) {
	format := func(errorType, code, message string) string {
		return fmt.Sprintf(`{"error":{"type":%q,"code":%q,"message":%q}}`, errorType, code, message)
	}
	switch failure.Kind {
	case Overloaded:
		return http.StatusServiceUnavailable, format("server_error", "server_is_overloaded", "The engine is currently overloaded.")
	case RateLimit:
		return http.StatusTooManyRequests, format("requests", "rate_limit_exceeded", "Rate limit reached for requests.")
	case ServerError:
		return http.StatusInternalServerError, format("server_error", "", "The server had an error while processing your request.")
	case UsageLimit:
		resetSeconds := failure.RetryAt.Unix()
		header.Set("X-Codex-Primary-Used-Percent", "100")
		header.Set("X-Codex-Primary-Window-Minutes", "300")
		header.Set("X-Codex-Primary-Reset-At", strconv.FormatInt(resetSeconds, 10))
		return http.StatusTooManyRequests, fmt.Sprintf(
			`{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached","plan_type":"plus","resets_at":%d}}`, resetSeconds)
	case Authentication:
		return http.StatusUnauthorized, format("invalid_request_error", "invalid_api_key", "Incorrect API key provided.")
	case Billing:
		return http.StatusTooManyRequests, format("insufficient_quota", "insufficient_quota",
			"You exceeded your current quota, please check your plan and billing details.")
	case UnknownModel:
		return http.StatusNotFound, format("invalid_request_error", "model_not_found", "The model does not exist.")
	default:
		return 0, format("api_error", "", "scripted failure")
	}
}

func encodeGeminiError(_ http.Header, failure Failure) (status int, body string) {
	encode := func(status int, statusName, message, details string) (int, string) {
		return status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`, status, statusName, message, details)
	}
	quotaMessage := "You exceeded your current quota, please check your plan and billing details."
	retryInfo := ""
	if !failure.RetryAt.IsZero() {
		quotaMessage += fmt.Sprintf(" Please retry in %ds.", failure.getRetrySeconds())
		retryInfo = fmt.Sprintf(`,{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}`, failure.getRetrySeconds())
	}
	const quotaDetails = `{"@type":"type.googleapis.com/google.rpc.QuotaFailure",` +
		`"violations":[{"quotaId":"GenerateRequestsPer%sPerProject"}]}%s`
	switch failure.Kind {
	case Overloaded:
		return encode(http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded. Please try again later.", "")
	case RateLimit:
		return encode(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", quotaMessage, fmt.Sprintf(quotaDetails, "Minute", retryInfo))
	case ServerError:
		return encode(http.StatusInternalServerError, "INTERNAL", "An internal error has occurred.", "")
	case UsageLimit:
		return encode(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", quotaMessage, fmt.Sprintf(quotaDetails, "Day", retryInfo))
	case Authentication:
		return encode(http.StatusBadRequest, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", "")
	case Billing:
		return encode(http.StatusForbidden, "PERMISSION_DENIED", "This API method requires billing to be enabled.", "")
	case UnknownModel:
		return encode(http.StatusNotFound, "NOT_FOUND", "models/unknown is not found for API version v1beta.", "")
	default:
		return 0, `{"error":{"message":"scripted failure"}}`
	}
}
