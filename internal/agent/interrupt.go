package agent

import (
	"context"
	"time"
)

// Interrupter is a Receiver that can end its agent's turn.
type Interrupter interface {
	// Interrupt ends the running turn and its running commands, without keystrokes. The end of the
	// turn is reported as usual, and may follow the return. After an error the supervisor restarts the agent.
	Interrupt(ctx context.Context, killCommand CommandKiller) error
}

// CommandKiller kills the member's processes that run the shell command and started after
// startedAfter, and reports whether there were any. It serves an agent that would leave them running.
type CommandKiller func(command string, startedAfter time.Time) (found bool)
