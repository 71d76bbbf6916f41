package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

const (
	// MaxRestarts is the number of times that a crashed agent is restarted before it finishes a task.
	MaxRestarts = 3
	// ExitGracePeriod is how long a member has to exit after it is asked to.
	ExitGracePeriod = 3 * time.Second
	// SignalGracePeriod is the time between SIGTERM and SIGKILL for a member that was asked to exit.
	SignalGracePeriod = 2 * time.Second

	// orphanGracePeriod replaces SignalGracePeriod for the processes that an exited member left.
	orphanGracePeriod = 50 * time.Millisecond
	// hangupDelay is how long after an agent's failure the SIGHUP of its closed pane may arrive.
	hangupDelay = 50 * time.Millisecond
	// agentStartTimeout is how long an agent may take to become ready before it is shown as waiting.
	agentStartTimeout = 90 * time.Second
	// maxResumeFailures is the number of failed starts after which a session is abandoned.
	maxResumeFailures = 2
)

// resetTerminalModes disables the keyboard protocol, the alternate screen, mouse reporting
// and bracketed paste, shows the cursor and resets the text attributes.
const resetTerminalModes = "\x1b[<u\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?25h\x1b[m\r\n"

// Config describes the member to run, and the host that it runs on.
type Config struct {
	TeamName string
	Member   team.Member
	// Adapter is nil for a command member.
	Adapter agent.Adapter
	// GetAdapter returns the adapter of an agent that replaces the one in Member.
	GetAdapter func(team.Agent) agent.Adapter
	Headless   bool
	// AdoptedPID is the process that Adapter observes without having started it, or 0.
	AdoptedPID int
	// Env is the member's environment, except for PWD.
	Env []string
	// MCPCommand and MCPEnv are passed on in agent.RunConfig.
	MCPCommand, MCPEnv []string
	// RuntimeDirPattern is the path of each attempt's temporary directory, with "*" for the random part.
	RuntimeDirPattern string
	// TerminateProcesses ends every process of the member, with gracePeriod between SIGTERM and SIGKILL.
	TerminateProcesses func(gracePeriod time.Duration)
	// ListProcesses returns the processes that TerminateProcesses would end.
	ListProcesses func() []int
}

// Run runs the member until it exits or ctx is cancelled, and restarts an agent that
// crashes. It returns nil after a clean exit, and leaves no process of the member.
func Run(ctx context.Context, config Config, session MemberSession) error {
	directory, err := session.PrepareWorkspace(ctx)
	if err != nil {
		return err
	}
	if _, err := os.Stat(directory); err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	config.Member.Dir = directory
	config.Env = append(config.Env, "PWD="+directory)
	if config.Adapter == nil {
		return runCommandWithRestarts(ctx, config, session)
	}
	return runWithRestarts(ctx, config, session)
}

func runWithRestarts(ctx context.Context, config Config, session MemberSession) error {
	terminalState, err := term.GetState(0)
	logging.DebugOnError(err, "read terminal state")
	resumeFailureCount := 0
	for {
		attemptConfig, err := session.BeginAttempt(ctx)
		if err != nil {
			return err
		}
		attemptCtx, stopWatching := watchForRestart(ctx, session)
		current := newAttempt(attemptCtx, config.withChoice(attemptConfig), session)
		exitErr := current.run(attemptCtx, attemptConfig)
		if isRestart := stopWatching(); isRestart {
			restoreTerminal(terminalState)
			continue
		}
		if exitErr == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return exitErr
		case <-time.After(hangupDelay):
		}
		switch {
		case current.isReady() || current.wasKilled():
			if attemptConfig.RestartCount >= MaxRestarts {
				return fmt.Errorf("%w, after %d restarts", exitErr, MaxRestarts)
			}
			err = session.ReportEvent(ctx, AgentEvent{Kind: ProcessCrashed, Reason: exitErr.Error()})
		case attemptConfig.SessionID == "" || current.isBlocked():
			return exitErr
		default:
			resumeFailureCount++
			if resumeFailureCount%maxResumeFailures == 0 {
				err = session.ReportEvent(ctx, AgentEvent{Kind: SessionRejected})
			}
		}
		if err != nil {
			return errors.Join(exitErr, err)
		}
		restoreTerminal(terminalState)
	}
}

// restoreTerminal undoes the raw mode and alternate screen that a killed agent leaves.
// state is nil if stdin is not a terminal.
func restoreTerminal(state *term.State) {
	if state == nil {
		return
	}
	logging.DebugOnError(term.Restore(0, state), "restore terminal state")
	fmt.Print(resetTerminalModes)
}

// run runs the attempt that attemptConfig describes. Cancelling memberCtx is the request to exit.
func (a *attempt) run(memberCtx context.Context, attemptConfig AttemptConfig) error {
	if attemptConfig.IsSuspended {
		return a.runSuspended(attemptConfig)
	}
	a.suspendAfter = time.Duration(attemptConfig.SuspendAfterMillis) * time.Millisecond
	return a.supervise(memberCtx, func(ctx context.Context) error { return a.runAgent(ctx, attemptConfig) })
}

func (a *attempt) runAgent(ctx context.Context, attemptConfig AttemptConfig) error {
	runtimeDir, err := os.MkdirTemp(filepath.Split(a.config.RuntimeDirPattern))
	if err != nil {
		return err
	}
	defer func() { logging.WarnOnError(os.RemoveAll(runtimeDir), "remove runtime directory") }()
	member := a.config.Member
	member.Permission = attemptConfig.Permission
	startTimer := time.AfterFunc(agentStartTimeout, func() {
		if !a.isReady() && !a.isBlocked() {
			a.SetBlockedReason("it has not finished starting")
		}
	})
	defer startTimer.Stop()
	stopMonitors := a.startMonitors(ctx, time.Duration(attemptConfig.StallTimeoutMillis)*time.Millisecond)
	defer stopMonitors()
	a.control.update(func(flags *controlFlags) {
		flags.applied = attemptConfig.Control
		flags.expectsTurn = attemptConfig.InitialPrompt != ""
	})
	go a.applyControls(ctx)
	if a.config.AdoptedPID != 0 {
		a.recordStartedProcess(&os.Process{Pid: a.config.AdoptedPID})
		a.reportEvent(AgentEvent{Kind: ProcessStarted, PID: a.config.AdoptedPID})
	}
	a.recordInput(attemptConfig.InitialPrompt)
	policy := attemptConfig.Policy.WithRoot(member.Dir)
	return a.config.Adapter.Run(ctx, agent.RunConfig{
		TeamName:        a.config.TeamName,
		Member:          member,
		Policy:          policy,
		IsLead:          attemptConfig.IsLead,
		Env:             a.config.Env,
		Headless:        a.config.Headless,
		SessionID:       attemptConfig.SessionID,
		DroppedText:     attemptConfig.DroppedText,
		ForkedSessionID: attemptConfig.ForkedSessionID,
		SystemPrompt:    attemptConfig.SystemPrompt + formatMissingInstructions(policy),
		InitialPrompt:   attemptConfig.InitialPrompt,
		MCPCommand:      a.config.MCPCommand,
		MCPEnv:          a.config.MCPEnv,
		RuntimeDir:      runtimeDir,
		CacheTTL:        attemptConfig.CacheTTL,
		HasCostBudget:   attemptConfig.HasCostBudget,
	}, a)
}
