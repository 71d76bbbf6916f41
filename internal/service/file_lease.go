package service

import (
	"context"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/sanitize"
	"teams/team"
)

// AcquireFileLease returns a Denied error if another running member, of any team, has
// edited the file at absolutePath for a task in progress. Otherwise it leases the file
// for the caller's task, if the caller has one.
func (s *Service) AcquireFileLease(ctx context.Context, caller identity.Caller, absolutePath string) error {
	runState := s.store.RunState()
	return runState.WithFileLeaseLock(ctx, absolutePath, func() error {
		task, err := s.findLeasingTask(ctx, absolutePath)
		if err != nil || task != nil && task.Owner == caller.Name {
			return err
		}
		if task != nil {
			return errkind.Denied.Errorf("%s is held by %s, who is editing it for task #%s (%s). "+
				"Ask %[2]s with send_message to make the change, or wait until that task is completed",
				pathutil.Resolve(absolutePath), task.Owner, task.ID, sanitize.Line(task.Subject, 80))
		}
		if err := s.checkLeasesOfOtherTeams(ctx, absolutePath); err != nil {
			return err
		}
		return s.store.Tasks().Read(ctx, func(list *team.TaskList) error {
			if activeIDs := list.ListInProgressIDs(caller.Name); len(activeIDs) > 0 {
				return runState.WriteFileLease(absolutePath, caller.Name, activeIDs[0])
			}
			return nil
		})
	})
}

func (s *Service) checkLeasesOfOtherTeams(ctx context.Context, absolutePath string) error {
	for _, otherStore := range s.store.ListOtherOpenTeams() {
		task, err := New(otherStore).findLeasingTask(ctx, absolutePath)
		logging.WarnOnError(err, "read file lease", "team", otherStore.Name)
		if task != nil {
			return errkind.Denied.Errorf("%s is held by %s of another team (%s), who is editing it for task #%s (%s). "+
				"Wait until that task is completed, or tell the user",
				pathutil.Resolve(absolutePath), task.Owner, otherStore.Name, task.ID, sanitize.Line(task.Subject, 80))
		}
	}
	return nil
}

// findLeasingTask returns the task of this team for which the file at absolutePath is leased, or nil.
func (s *Service) findLeasingTask(ctx context.Context, absolutePath string) (*team.Task, error) {
	lease := s.store.RunState().ReadFileLease(absolutePath)
	if lease.Member == "" || !s.store.Leases().IsSupervisorRunning(lease.Member) {
		return nil, nil
	}
	if lease.IsUnused() && s.store.Statuses().Read(lease.Member).State.IsIdle() {
		return nil, nil // its turn ended without the edit, which a rule denied or which failed
	}
	return readTasks(ctx, s, func(list *team.TaskList) (*team.Task, error) {
		summary := list.FindSummary(lease.TaskID)
		if summary == nil || summary.Status != team.InProgress || summary.Owner != lease.Member {
			return nil, nil
		}
		return list.Get(lease.TaskID)
	})
}
