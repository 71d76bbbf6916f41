package supervisor

import (
	"slices"
	"sync"
	"time"

	"teams/launcher/supervisor/runner"
	"teams/team"
)

// maxTurnStarts bounds usageClock.turnStarts. Usage is reported within seconds of its turn.
const maxTurnStarts = 16

// usageClock determines when the requests of a usage report were made, so that they can be attributed to a task.
type usageClock struct {
	// record is Config.RecordTaskUsage.
	record func(usage team.Usage, requestedAt, turnStartedAt time.Time)

	mutex      sync.Mutex
	isInTurn   bool
	turnStarts []time.Time
	// nextRequestAt is the start of the turn, or the time of its latest usage report.
	nextRequestAt time.Time
}

// handleEvent passes the usage in event to c.record. An agent that gives no time reports a
// request after its tool calls, which may have claimed the next task, so its start is used.
func (c *usageClock) handleEvent(event AgentReported) {
	if c.record == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case event.Kind == runner.TurnStarted && !c.isInTurn:
		c.isInTurn = true
		c.turnStarts = append(c.turnStarts[max(0, len(c.turnStarts)+1-maxTurnStarts):], event.Time)
		c.nextRequestAt = event.Time
	case event.Kind == runner.TurnEnded, event.Kind == runner.ProcessStarted:
		c.isInTurn = false
	case event.Kind == runner.UsageAdded:
		requestedAt := c.nextRequestAt
		if event.UsageAgeMicros > 0 {
			requestedAt = event.Time.Add(-time.Duration(event.UsageAgeMicros) * time.Microsecond)
		}
		c.nextRequestAt = event.Time
		c.record(event.Usage, requestedAt, c.findTurnStart(requestedAt))
	}
}

// findTurnStart returns the start of the turn that was running at requestedAt, or else requestedAt.
func (c *usageClock) findTurnStart(requestedAt time.Time) time.Time {
	for _, startedAt := range slices.Backward(c.turnStarts) {
		if !startedAt.After(requestedAt) {
			return startedAt
		}
	}
	return requestedAt
}
