package team

import "time"

// FailureClass says how a member recovers from a failed request to its model's API.
type FailureClass string

// The failure classes.
const (
	FailurePermanent  FailureClass = ""            // it needs a change by the user
	FailureTransient  FailureClass = "transient"   // a rate limit, a server error, overload or a network error
	FailureUsageLimit FailureClass = "usage-limit" // a quota, which resets
)

// Outage is a member's series of API failures with no response between them. The zero value means none.
type Outage struct {
	Class FailureClass `json:"class"`
	Cause string       `json:"cause"`
	Since time.Time    `json:"since"`
	// FailedAt is the end of the last failed turn. It is zero while only the agent itself has retried.
	FailedAt     time.Time `json:"failedAt,omitzero"`
	FailureCount int       `json:"failures,omitzero"` // of turns
	// RetryAt is the earliest time of the next request.
	RetryAt time.Time `json:"retryAt"`
	// HasResetTime means that the API named RetryAt, so no probe is needed.
	HasResetTime bool `json:"hasResetTime,omitzero"`
}

// IsActive reports whether o describes an outage.
func (o Outage) IsActive() bool { return !o.Since.IsZero() }

// HasFailedRequest is IsActive, except that it is false between a failover and the fallback's first failure.
func (o Outage) HasFailedRequest() bool { return o.Class != FailurePermanent }
