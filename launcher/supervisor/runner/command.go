package runner

import (
	"context"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
)

// The first and the last interval between checks on whether a new command has blocked.
const (
	minCommandProbeInterval = 250 * time.Microsecond
	maxCommandProbeInterval = 128 * time.Millisecond
)

// runCommandWithRestarts runs a command member, and runs it again after each restart request.
func runCommandWithRestarts(ctx context.Context, config Config, session MemberSession) error {
	for {
		attemptCtx, stopWatching := watchForRestart(ctx, session)
		current := newAttempt(attemptCtx, config, session)
		exitErr := current.supervise(attemptCtx, current.runCommand)
		if isRestart := stopWatching(); !isRestart {
			return exitErr
		}
		if _, err := session.BeginAttempt(ctx); err != nil {
			return err
		}
	}
}

// runCommand runs a command member until it exits or ctx is cancelled.
func (a *attempt) runCommand(ctx context.Context) error {
	argv := a.config.Member.Command
	command, err := agent.Program{Name: argv[0]}.BuildCommand(agent.RunConfig{Member: a.config.Member, Env: a.config.Env}, argv[1:]...)
	if err != nil {
		return err
	}
	command.Args[0] = argv[0]
	if err := a.StartProcess(command); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	if a.waitForCommandStart(ctx, command.Process.Pid) {
		a.ReportReady(nil)
	}
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
		return nil
	}
}

// waitForCommandStart reports whether the command has started. A command cannot report
// that itself, so it counts as started once it first blocks or has claimed a task. One
// that fails before that makes `teams up` fail.
func (a *attempt) waitForCommandStart(ctx context.Context, pid int) bool {
	for interval := minCommandProbeInterval; interval <= maxCommandProbeInterval && proc.IsRunnable(pid); interval *= 2 {
		time.Sleep(interval)
	}
	if proc.IsAlive(pid) {
		return true
	}
	hasTask, err := a.session.HasActiveTask(ctx)
	logging.DebugOnError(err, "read active task")
	return hasTask
}
