package launcher

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/launcher/remote"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

const (
	// killDelay is how long a supervisor that was asked to stop may run before it is killed.
	killDelay = runner.ExitGracePeriod + runner.SignalGracePeriod + 2*time.Second
	// endRunTimeout bounds the wait for the roster lock, after which the supervisors are signalled.
	endRunTimeout = 5 * time.Second
	// taskLockTimeout bounds each use of the task list during a shutdown, which another process may have locked.
	taskLockTimeout = 3 * time.Second
	// closeTimeout bounds the wait for the last process to release the team's lease.
	closeTimeout       = 30 * time.Second
	closeRetryInterval = 2 * time.Millisecond
)

// ShutdownResult is the state of a team whose run has ended.
type ShutdownResult struct {
	Outcome team.Outcome `json:"outcome"`
	// Tasks is zero, and a warning was reported, if the task list could not be read.
	Tasks team.TaskCounts `json:"tasks"`
	// UnmergedWork describes where uncommitted or unmerged work is kept.
	UnmergedWork []string `json:"kept"`

	taskCountErr error
}

// Down ends a team's run, or cleans up after one whose processes were killed. It leaves no
// process, even if the task list is locked. Only the user and the lead may call it.
func Down(ctx context.Context, svc *service.Service, caller identity.Caller) (ShutdownResult, error) {
	teamStore := svc.Store()
	roster, err := teamStore.ReadRoster()
	if err != nil {
		return ShutdownResult{}, err
	}
	// Checked here too, because a shutdown continues with signals if EndRun fails.
	if !roster.IsPrivileged(caller.Name) {
		return ShutdownResult{}, errkind.Denied.Errorf("only the lead and the user can end the team")
	}
	teamLease, err := teamStore.Leases().AcquireTeam(ctx) // so that this process is the one that closes the team
	if err != nil {
		return ShutdownResult{}, err
	}
	ending := shutdown{service: svc, caller: caller, roster: roster, panes: pane.Connect(teamStore, roster.Run), teamLease: teamLease}
	return ending.run(ctx, team.Outcome{Reason: "`teams down` ended it", ByUser: caller.Name == team.User})
}

// shutdown ends one run.
type shutdown struct {
	service   *service.Service
	caller    identity.Caller
	roster    *team.Roster // the latest that could be read
	panes     *pane.Manager
	teamLease *store.Lease // released by run
}

// run stores outcome unless the run has one, waits for every process, and closes the team.
func (s *shutdown) run(ctx context.Context, outcome team.Outcome) (ShutdownResult, error) {
	isOutcomeStored := s.requestEnd(ctx, outcome)
	err := waitForExit(ctx, s.panes, s.roster.Members)
	s.teamLease.Release()
	if err != nil {
		return ShutdownResult{}, err
	}
	if err := s.waitUntilClosed(ctx); err != nil {
		return ShutdownResult{}, err
	}
	roster, err := s.service.Store().ReadRoster()
	if err != nil {
		return ShutdownResult{}, err
	}
	result := ShutdownResult{Outcome: outcome, UnmergedWork: s.service.ListUnmergedWork(ctx, identity.System())}
	if isOutcomeStored && roster.Run.Outcome != nil {
		result.Outcome = *roster.Run.Outcome
	}
	countCtx, cancel := context.WithTimeout(ctx, taskLockTimeout)
	defer cancel()
	result.Tasks, result.taskCountErr = s.service.CountTasks(countCtx, identity.System())
	if result.taskCountErr != nil {
		s.service.ReportWarning(ctx, identity.System(), fmt.Sprintf("the tasks were not counted: %v", result.taskCountErr))
	}
	return result, nil
}

// requestEnd asks every supervisor to exit, and reports whether the roster has an outcome.
func (s *shutdown) requestEnd(ctx context.Context, outcome team.Outcome) (isOutcomeStored bool) {
	endCtx, cancel := context.WithTimeout(ctx, endRunTimeout)
	defer cancel()
	endErr := s.service.EndRun(endCtx, s.caller, outcome)
	roster, readErr := s.service.Store().ReadRoster()
	if readErr == nil {
		s.roster = roster
	}
	if err := errors.Join(endErr, readErr); err != nil { // such as a full disk, which must not keep a team running
		logging.DebugOnError(err, "end run")
		s.panes.StopSupervisors(s.roster.Members)
	}
	return s.roster.Run.Outcome != nil
}

// waitUntilClosed waits for a foreground launcher, or a supervisor that was only just starting, to release the team's lease.
func (s *shutdown) waitUntilClosed(ctx context.Context) error {
	deadline := time.Now().Add(closeTimeout)
	for time.Now().Before(deadline) {
		closed, err := closeIfDead(ctx, s.service)
		if closed || err != nil {
			return err
		}
		select {
		case <-time.After(closeRetryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("a process of team %s did not exit within %s", s.service.Name(), closeTimeout)
}

// waitForExit waits for members that have been asked to stop, kills those that do not, and closes their panes.
func waitForExit(ctx context.Context, panes *pane.Manager, members []team.Member) error {
	delay := killDelay
	if slices.ContainsFunc(members, team.Member.IsRemote) {
		delay += remote.ShutdownTimeout
	}
	if err := panes.WaitForExit(ctx, members, delay); err != nil {
		return err
	}
	panes.Close(ctx, members)
	return nil
}

// closeIfDead closes a team whose last process has exited, and reports whether the team is closed.
func closeIfDead(ctx context.Context, svc *service.Service) (closed bool, err error) {
	runNotifyCommand := func() {}
	defer func() { runNotifyCommand() }()
	return svc.CloseIfDead(ctx, identity.System(), func(roster *team.Roster) {
		runNotifyCommand = notifier{svc}.beginClose(ctx, roster)
		panes := pane.Connect(svc.Store(), roster.Run)
		mayHaveOrphans := slices.ContainsFunc(roster.Members, func(member team.Member) bool {
			status := svc.Store().Statuses().Read(member.Name)
			return status.RunID == roster.Run.ID && (!status.Exited || status.State == team.Failed)
		})
		if mayHaveOrphans {
			panes.KillRunProcesses()
		}
		recoverRemoteMembers(ctx, svc, panes, roster)
		panes.ReleaseAdoption(ctx)
		panes.RemoveRuntimeDirs()
		releaseAbandonedTasks(ctx, svc, roster)
		for _, member := range roster.Members {
			_, err := svc.RemoveWorktreeIfClean(ctx, identity.System(), roster, member)
			logging.WarnOnError(err, "remove worktree", "member", member.Name)
		}
	})
}

// releaseAbandonedTasks releases the tasks of command members, which a new run starts from the
// beginning, and of stopped members. An agent continues its task when the team is resumed.
func releaseAbandonedTasks(ctx context.Context, svc *service.Service, roster *team.Roster) {
	for _, member := range roster.Members {
		if member.Agent != team.Command && !member.StopRequested {
			continue
		}
		releaseCtx, cancel := context.WithTimeout(ctx, taskLockTimeout)
		_, err := svc.ReleaseMemberTasks(releaseCtx, identity.System(), member.Name)
		isTimedOut := releaseCtx.Err() != nil
		cancel()
		logging.WarnOnError(err, "release tasks", "member", member.Name)
		if err != nil && isTimedOut {
			return // Resume calls this again
		}
	}
}

// Remove deletes an ended team, unless it has unmerged work. Only the user may call it.
func Remove(ctx context.Context, svc *service.Service, caller identity.Caller) error {
	if err := caller.RequireUser("remove a team"); err != nil {
		return err
	}
	closed, err := closeIfDead(ctx, svc)
	if err != nil {
		return err
	}
	if !closed {
		return errkind.Denied.Errorf("team %s is running; end it first with `teams down --team %[1]s`", svc.Name())
	}
	roster, err := svc.Store().ReadRoster()
	if err != nil {
		return err
	}
	if !pathutil.Exists(filepath.Join(roster.Project, ".git")) {
		return removeWithoutRepository(ctx, svc, caller, roster)
	}
	unmerged, err := svc.DiscardIgnoredWork(ctx, caller, roster, svc.ListUnmergedWork(ctx, caller))
	if err != nil {
		return err
	}
	if len(unmerged) > 0 {
		return errkind.Denied.Errorf("team %s has work that is not merged; merge it, or delete it with git, first:\n%s",
			svc.Name(), strings.Join(unmerged, "\n"))
	}
	if roster.HasWorktrees() {
		if err := svc.Repo(roster).DeleteBranches(ctx); err != nil {
			return err
		}
	}
	return svc.DeleteTeam(ctx, caller)
}
