package runner

import (
	"context"
	"os"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/internal/proc"
)

// stallClock measures the time since the agent's last event.
type stallClock struct {
	mutex         sync.Mutex
	lastEventAt   time.Time
	isInTurn      bool
	isDelivering  bool
	approvalCount int // the clock is stopped while the agent waits for the user
}

// recordEvent resets the clock, and runs mutate, which may be nil, with the mutex held.
func (c *stallClock) recordEvent(mutate func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lastEventAt = time.Now()
	if mutate != nil {
		mutate()
	}
}

// setDelivering resets the clock only between turns, so that messages do not hide a stalled turn.
func (c *stallClock) setDelivering(isDelivering bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isDelivering = isDelivering
	if !c.isInTurn {
		c.lastEventAt = time.Now()
	}
}

// suspend stops the clock until resume is called.
func (c *stallClock) suspend() (resume func()) {
	c.recordEvent(func() { c.approvalCount++ })
	return func() { c.recordEvent(func() { c.approvalCount-- }) }
}

func (c *stallClock) read() (elapsed time.Duration, isDelivering bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.approvalCount > 0 {
		return 0, c.isDelivering
	}
	return time.Since(c.lastEventAt), c.isDelivering
}

// ReportProgress implements agent.Supervisor.
func (a *attempt) ReportProgress() { a.stallClock.recordEvent(nil) }

// watchForStalls reports each period of timeout with no event. The team side knows whether one was due.
func (a *attempt) watchForStalls(ctx context.Context, timeout time.Duration) {
	for delay := timeout; sleep(ctx, delay); {
		elapsed, isDelivering := a.stallClock.read()
		if elapsed < timeout {
			delay = timeout - elapsed
			continue
		}
		delay = timeout
		report := a.activity.takeReport()
		if !report.RunningCall.IsZero() || a.background.hasAwaitedJob() {
			// It will not be restarted, and a stopped agent would never see the end of its tool.
			proc.ContinueTrees(a.listStartedPIDs())
		}
		a.reportActivity(AgentEvent{Kind: StallTimeoutExpired, Activity: report, IsDelivering: isDelivering})
	}
}

// recordStartedProcess adds process to the result of listStartedPIDs.
func (a *attempt) recordStartedProcess(process *os.Process) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.startedPIDs = append(a.startedPIDs, process.Pid)
}

// listStartedPIDs returns the agent's main process and its servers. The attempt ends when one exits.
func (a *attempt) listStartedPIDs() []int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.startedPIDs
}

// monitoredReceiver records each delivery in the transcript and in the stall clock.
type monitoredReceiver struct {
	receiver agent.Receiver
	attempt  *attempt
}

// Deliver implements agent.Receiver.
func (r monitoredReceiver) Deliver(ctx context.Context, delivery agent.Delivery) error {
	r.attempt.stallClock.setDelivering(true)
	defer r.attempt.stallClock.setDelivering(false)
	r.attempt.control.update(func(flags *controlFlags) { flags.expectsTurn = true })
	defer r.attempt.control.update(func(flags *controlFlags) { flags.expectsTurn = false })
	r.attempt.recordInput(delivery.Text)
	fetchMore := delivery.FetchMore
	delivery.FetchMore = func(maxBytes int) string {
		text := fetchMore(maxBytes)
		r.attempt.recordInput(text)
		return text
	}
	return r.receiver.Deliver(ctx, delivery)
}
