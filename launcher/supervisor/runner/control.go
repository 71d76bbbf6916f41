package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

const (
	// interruptTimeout is how long an agent has to end its turn before it is restarted.
	interruptTimeout = 10 * time.Second
	// turnStartTimeout is how long an interrupt waits for the turn that text in flight is about to start.
	turnStartTimeout = 3 * time.Second
)

// controlFlags is the state on which a pause or an interrupt waits.
type controlFlags struct {
	applied        team.Control
	receiver       agent.Receiver // nil until the agent is ready
	isInTurn       bool
	expectsTurn    bool // the agent has been sent text that it has not acknowledged
	isInterrupting bool
	endedTurnCount int
}

// controlState guards controlFlags. Its zero value is ready for use.
type controlState struct {
	mutex   sync.Mutex
	flags   controlFlags
	changed chan struct{} // closed by the next update; nil if nothing waits
}

// update applies mutate, wakes every waiter, and returns the new flags.
func (c *controlState) update(mutate func(*controlFlags)) controlFlags {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	mutate(&c.flags)
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	return c.flags
}

func (c *controlState) read() controlFlags {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.flags
}

// waitUntil returns the first flags that satisfy condition, or the error of ctx.
func (c *controlState) waitUntil(ctx context.Context, condition func(controlFlags) bool) (controlFlags, error) {
	for {
		c.mutex.Lock()
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		flags, changed := c.flags, c.changed
		c.mutex.Unlock()
		if condition(flags) {
			return flags, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return flags, ctx.Err()
		}
	}
}

// applyControls applies each pause and interrupt until the attempt ends.
func (a *attempt) applyControls(ctx context.Context) {
	for {
		control, err := a.session.WaitForControl(ctx)
		if err != nil {
			logging.DebugOnError(err, "wait for a pause or an interrupt")
			return
		}
		event := AgentEvent{Kind: ControlApplied, Control: control}
		if control.InterruptCount > a.control.read().applied.InterruptCount {
			if err := a.interruptTurn(ctx); err != nil {
				event.Reason = err.Error()
			}
		}
		if ctx.Err() != nil {
			return
		}
		a.control.update(func(flags *controlFlags) { flags.applied = control })
		a.ReportProgress()
		if err := a.session.ReportEvent(ctx, event); err != nil {
			a.abort(err)
			return
		}
	}
}

// interruptTurn returns nil once the agent's current turn, if it has one, has ended.
func (a *attempt) interruptTurn(ctx context.Context) error {
	startCtx, cancelStart := context.WithTimeout(ctx, turnStartTimeout)
	defer cancelStart()
	before, err := a.control.waitUntil(startCtx, func(flags controlFlags) bool {
		return flags.isInTurn && flags.receiver != nil || !flags.isInTurn && !flags.expectsTurn
	})
	logging.DebugOnError(err, "wait for a turn to interrupt")
	if !before.isInTurn {
		return nil
	}
	interrupter, canInterrupt := before.receiver.(agent.Interrupter)
	if !canInterrupt {
		return errors.New("its agent accepts no interrupt yet")
	}
	ctx, cancel := context.WithTimeout(ctx, interruptTimeout)
	defer cancel()
	a.control.update(func(flags *controlFlags) { flags.isInterrupting = true })
	defer a.control.update(func(flags *controlFlags) { flags.isInterrupting = false })
	hasEnded := func(flags controlFlags) bool { return flags.endedTurnCount > before.endedTurnCount }
	if err := interrupter.Interrupt(ctx, a.killCommand); err != nil && !hasEnded(a.control.read()) {
		return err
	}
	if _, err := a.control.waitUntil(ctx, hasEnded); err != nil {
		return fmt.Errorf("its agent did not end the turn within %s", interruptTimeout)
	}
	return nil
}

// killCommand is an agent.CommandKiller.
func (a *attempt) killCommand(command string, startedAfter time.Time) (found bool) {
	var pids []int
	for _, pid := range a.listCommandProcesses(command) {
		args := proc.ReadArgs(pid)
		isHook := len(args) > 1 && args[1] == "hook" && slices.Contains(a.config.MCPCommand, args[0])
		if !isHook && !slices.Contains(a.listStartedPIDs(), pid) && proc.HasStartedAfter(pid, startedAfter) {
			pids = append(pids, pid)
		}
	}
	proc.KillTrees(pids)
	return len(pids) > 0
}

// WaitWhilePaused implements agent.Supervisor.
func (a *attempt) WaitWhilePaused(ctx context.Context) (mayRun bool) {
	before := a.control.read()
	if !before.applied.IsPaused {
		return true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unregister := context.AfterFunc(a.ctx, cancel) //nolint:contextcheck // the end of the attempt also releases the call
	defer unregister()
	resumeClock := a.stallClock.suspend()
	defer resumeClock()
	a.activity.addHeldCalls(1)
	defer a.activity.addHeldCalls(-1)
	wasInterrupted := func(flags controlFlags) bool { return flags.applied.InterruptCount != before.applied.InterruptCount }
	after, err := a.control.waitUntil(ctx, func(flags controlFlags) bool { return !flags.applied.IsPaused || wasInterrupted(flags) })
	return err == nil && !wasInterrupted(after)
}

// addHeldCalls changes the number of calls that a pause holds. They are not reported as running.
func (q *activityQueue) addHeldCalls(delta int) {
	q.update(func() bool {
		q.heldCallCount += delta
		return true
	})
}
