package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"teams/backends"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/launcher/supervisor"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

const (
	// PaneStartTimeout is how long a pane may take to start its supervisor.
	PaneStartTimeout = 30 * time.Second
	// PaneStartTimeoutReason is the failure of a member whose pane exceeded PaneStartTimeout.
	PaneStartTimeoutReason = "its pane never started it"
	// foreignPaneTimeout replaces PaneStartTimeout for a pane that another process was to
	// open. That process may have been killed, and a second pane is harmless.
	foreignPaneTimeout = 2 * time.Second
)

// reconcile handles the members whose supervisors have exited, and opens the panes that the roster requires.
func (c *controller) reconcile(ctx context.Context, roster *team.Roster) error {
	var toOpen []team.Member
	var errs []error
	for index, observed := range c.Store.ObserveStatuses(roster) {
		member := roster.Members[index]
		if observed.SupervisorRunning {
			c.watchSupervisor(ctx, member.Name)
			continue
		}
		status := c.Store.ReadStatus(member.Name)
		if status.RunID == roster.Run.ID && !status.ExitHandled && !c.Store.IsSupervisorRunning(member.Name) {
			if err := c.handleMemberExit(ctx, roster, member, status); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		if observed.StartPending && c.Panes.IsConnected() && c.needsPane(roster, member) {
			toOpen = append(toOpen, member)
		}
	}
	if len(toOpen) == 0 {
		return errors.Join(errs...)
	}
	if err := c.Panes.Open(ctx, roster, toOpen); err != nil && ctx.Err() == nil {
		for _, member := range toOpen {
			c.markStartFailed(roster, member, "its pane could not be opened: "+err.Error())
		}
	}
	return errors.Join(append(errs, c.Panes.SaveSessionRef(ctx))...) // tmux may have needed a new session
}

// watchSupervisor sends member to c.supervisorExited when its supervisor exits.
func (c *controller) watchSupervisor(ctx context.Context, member string) {
	if c.watchedSupervisors[member] {
		return
	}
	c.watchedSupervisors[member] = true
	c.workers.Go(func() {
		if err := c.Store.WaitForSupervisorExit(ctx, member); err != nil && ctx.Err() == nil {
			logging.WarnOnError(err, "wait for supervisor", "member", member)
			sleep(ctx, retryInterval)
		}
		select {
		case c.supervisorExited <- member:
		case <-ctx.Done():
		}
	})
}

// needsPane reports whether no process is opening a pane for a member whose start is pending.
// A supervisor deletes its spec after it has written its status, so the spec is checked first.
func (c *controller) needsPane(roster *team.Roster, member team.Member) bool {
	if writtenAt, exists := c.Panes.GetSpecTime(member.Name); exists {
		isOwnPane := c.openedGenerations[member.Name] == member.Generation
		timeout := PaneStartTimeout
		if !isOwnPane && roster.Run.Mode != backends.ITerm2 {
			timeout = foreignPaneTimeout
		}
		if remaining := timeout - time.Since(writtenAt); remaining > 0 {
			c.scheduleEvaluation(remaining)
			return false
		}
		if isOwnPane {
			c.markStartFailed(roster, member, PaneStartTimeoutReason)
			return false
		}
	}
	if c.Store.ReadStatus(member.Name).Generation >= member.Generation {
		return false
	}
	c.openedGenerations[member.Name] = member.Generation
	c.scheduleEvaluation(PaneStartTimeout)
	return true
}

// markStartFailed publishes the failure of a member whose supervisor never ran.
func (c *controller) markStartFailed(roster *team.Roster, member team.Member, reason string) {
	c.Panes.RemoveSpec(member.Name)
	previous := c.Store.ReadStatus(member.Name)
	next := previous
	next.Generation = member.Generation
	next.RunID = roster.Run.ID
	next.State = team.Failed
	next.Detail = reason
	next.Output = ""
	next.Pane = ""
	next.Ready = false
	next.Exited = true
	next.ExitHandled = false
	logging.WarnOnError(c.Store.WriteStatus(member.Name, previous, next), "write status", "member", member.Name)
}

// handleMemberExit restarts a member whose supervisor was killed, or else releases its tasks,
// stops its helpers and notifies its escalation target. It is idempotent.
func (c *controller) handleMemberExit(ctx context.Context, roster *team.Roster, member team.Member, previous team.Status) error {
	slog.Debug("supervisor exited", "member", member.Name, "state", previous.State, "killed", !previous.Exited)
	next := previous
	next.ExitHandled = true
	next.PID = 0
	c.Service.CancelApprovals(ctx, identity.System(), member.Name)
	if !previous.Exited {
		c.Panes.KillMemberProcesses(member.Name)
		if member.Agent != team.Command && !member.StopRequested && previous.CountRecentRestarts() < runner.MaxRestarts {
			if err := c.Service.RequestRestart(ctx, identity.System(), member.Name, previous.Generation); err != nil {
				return err
			}
			next.RestartCount++
			return c.Store.WriteStatus(member.Name, previous, next)
		}
		next.Exited = true
		next.State, next.Detail = team.Failed, "its supervisor was killed"
		if member.StopRequested {
			next.State, next.Detail = team.Stopped, ""
		}
	}
	releasedTaskIDs, err := c.Service.ReleaseMemberTasks(ctx, identity.System(), member.Name)
	if err != nil {
		return err
	}
	for _, helper := range roster.Members {
		if helper.Parent != member.Name {
			continue
		}
		if _, err := c.Service.RequestStop(ctx, identity.System(), helper.Name); err != nil {
			return err
		}
	}
	c.notifyOfExit(ctx, roster.EscalationTarget(member.Name), member, next, releasedTaskIDs)
	return c.Store.WriteStatus(member.Name, previous, next)
}

func (c *controller) notifyOfExit(ctx context.Context, recipient string, member team.Member, status team.Status, releasedTaskIDs []string) {
	var err error
	switch {
	case status.State == team.Failed:
		notice := fmt.Sprintf("%s has failed: %s.%s\n%s",
			member.Name, status.Detail, supervisor.DescribeReleasedTasks(releasedTaskIDs), status.Output)
		err = c.Service.SendNotice(ctx, identity.System(), recipient, notice)
	case len(releasedTaskIDs) == 0:
	case member.StopRequested: // a requested stop is no reason to wake the recipient
		err = c.Service.SendDeferredNotice(ctx, identity.System(), recipient, DescribeStop(member.Name, releasedTaskIDs))
	default:
		err = c.Service.SendNotice(ctx, identity.System(), recipient, DescribeStop(member.Name, releasedTaskIDs))
	}
	if err != nil {
		c.Service.ReportWarning(ctx, identity.System(), fmt.Sprintf("%s has exited, and %s was not notified: %v", member.Name, recipient, err))
	}
}

// DescribeStop is the notice about a member that stopped with tasks in progress.
func DescribeStop(member string, releasedTaskIDs []string) string {
	return member + " has stopped." + supervisor.DescribeReleasedTasks(releasedTaskIDs)
}
