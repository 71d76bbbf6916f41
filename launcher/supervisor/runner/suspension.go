package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
)

// disableFocusReports keeps a change of the terminal's focus from counting as a key.
const disableFocusReports = "\x1b[?1004l"

// watchForIdleTimeout reports each period of a.suspendAfter with no event, unless a suspension would lose something.
// The team side knows whether the member is idle.
func (a *attempt) watchForIdleTimeout(receiver agent.Receiver) {
	for delay := a.suspendAfter; delay > 0 && sleep(a.ctx, delay); {
		elapsed, _ := a.stallClock.read()
		if elapsed < a.suspendAfter {
			delay = a.suspendAfter - elapsed
			continue
		}
		delay = a.suspendAfter
		if err := a.checkSuspendable(receiver); err != nil {
			logging.DebugOnError(err, "suspend idle agent")
			continue
		}
		// Not through reportEvent, which would reset the stall clock.
		logging.DebugOnError(a.session.ReportEvent(a.ctx, AgentEvent{Kind: IdleTimeoutExpired}), "report idle timeout")
	}
}

// checkSuspendable returns an error that names what would be lost if the agent exited now.
func (a *attempt) checkSuspendable(receiver agent.Receiver) error {
	if a.hasBackgroundProcess() {
		return errors.New("it has a background process")
	}
	if checker, canCheck := receiver.(agent.SuspensionChecker); canCheck {
		return checker.CheckSuspendable(a.ctx) // last, because the user can start a draft at any time
	}
	if !a.config.Headless {
		return errors.New("its TUI does not report a draft")
	}
	return nil
}

// hasBackgroundProcess reports whether the agent has a background job, or has left a process outside its own process tree.
func (a *attempt) hasBackgroundProcess() bool {
	a.background.mutex.Lock()
	jobCount := len(a.background.jobs)
	a.background.mutex.Unlock()
	if jobCount > 0 {
		return true
	}
	memberPIDs := a.config.ListProcesses()
	var agentPIDs []int
	for _, pid := range a.listStartedPIDs() {
		agentPIDs = append(append(agentPIDs, pid), proc.ListDescendants(pid, nil)...)
	}
	return slices.ContainsFunc(memberPIDs, func(pid int) bool { return !slices.Contains(agentPIDs, pid) && proc.IsAlive(pid) })
}

// runSuspended is an attempt with no process. It returns when the attempt is cancelled, as by
// the restart that resumes the member, or with the error of the session.
func (a *attempt) runSuspended(attemptConfig AttemptConfig) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer a.cancel()
	a.control.update(func(flags *controlFlags) { flags.applied = attemptConfig.Control })
	workers.Go(func() { a.applyControls(a.ctx) })
	if !a.config.Headless {
		fmt.Printf("%s%s is suspended to free memory. A key, a message or a task resumes it.\r\n", disableFocusReports, a.config.Member.Name)
		workers.Go(func() {
			err := waitForKey(a.ctx, os.Stdin)
			if a.ctx.Err() == nil {
				logging.WarnOnError(err, "wait for a key") // it is resumed in any case, or the pane would ignore the user
				a.reportEvent(AgentEvent{Kind: KeyPressed})
			}
		})
	}
	_, err := a.session.NextDelivery(a.ctx) // which requests the restart when it finds work
	if a.ctx.Err() != nil {
		return nil
	}
	return errors.Join(errors.New("cannot wait for work while suspended"), err)
}

// waitForKey returns once terminal has input or ctx is cancelled. It reads nothing, so the
// agent receives the input. It leaves terminal in raw mode.
func waitForKey(ctx context.Context, terminal *os.File) error {
	terminalFD := int(terminal.Fd())
	if _, err := term.MakeRaw(terminalFD); err != nil {
		return err
	}
	cancelReader, cancelWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer cancelReader.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { logging.DebugOnError(cancelWriter.Close(), "cancel the wait for a key") })
	cancelFD := int(cancelReader.Fd())
	if cancelFD >= unix.FD_SETSIZE {
		return fmt.Errorf("file descriptor %d is too high for select", cancelFD)
	}
	for {
		var readable unix.FdSet
		readable.Set(terminalFD)
		readable.Set(cancelFD)
		// On macOS, poll does not support terminals.
		if _, err := unix.Select(max(terminalFD, cancelFD)+1, &readable, nil, nil, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
