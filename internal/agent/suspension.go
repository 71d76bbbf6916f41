package agent

import "context"

// SuspensionChecker is implemented by a Receiver that can tell whether its idle agent holds
// state that a restart would lose. An agent with a TUI is suspended only if it has one.
type SuspensionChecker interface {
	// CheckSuspendable returns an error that names such state, for example a draft.
	CheckSuspendable(ctx context.Context) error
}
