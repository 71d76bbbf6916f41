package agent

import (
	"time"

	"teams/team"
)

// FailureCause classifies a failed request to the model's API. The zero value is a permanent failure with no known fix.
type FailureCause struct {
	Class team.FailureClass `json:"class,omitzero"`
	// RetryAt is when the API accepts requests again, or zero if it did not say.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Fix tells the user how to resolve a permanent failure.
	Fix string `json:"fix,omitzero"`
}
