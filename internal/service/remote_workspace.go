package service

import (
	"context"

	"teams/internal/remoteclone"
	"teams/internal/worktree"
	"teams/team"
)

// withClone calls action with the worktree of a remote member, whose supervisor must be running.
func (s *Service) withClone(roster *team.Roster, member string, action func(*remoteclone.Client) error) error {
	client, err := remoteclone.Dial(s.store.CloneSocketLink(member), s.Repo(roster), member)
	if err != nil {
		return err
	}
	defer client.Close()
	return action(client)
}

// remoteWorkspace is the Workspace of a member on another host.
type remoteWorkspace struct {
	service *Service
	roster  *team.Roster
	member  string
	// isSynced is set by StartTask, which includes a Sync to save a round trip.
	isSynced bool
}

func (w *remoteWorkspace) StartTask(ctx context.Context, taskID string) (backupBranch string, err error) {
	err = w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error {
		backupBranch, err = clone.StartTask(ctx, taskID)
		return err
	})
	w.isSynced = err == nil
	return backupBranch, err
}

func (w *remoteWorkspace) Sync(ctx context.Context) error {
	if w.isSynced {
		w.isSynced = false
		return nil
	}
	return w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error { return clone.Sync(ctx) })
}

func (w *remoteWorkspace) Snapshot(ctx context.Context, message string) (snapshot worktree.Snapshot, err error) {
	err = w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error {
		snapshot, err = clone.Snapshot(ctx, message)
		return err
	})
	return snapshot, err
}

func (w *remoteWorkspace) Reset(ctx context.Context, snapshotCommit, mergedCommit string) error {
	return w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error {
		return clone.Reset(ctx, snapshotCommit, mergedCommit)
	})
}

func (w *remoteWorkspace) StartReview(ctx context.Context, commit string) (isCheckedOut bool, err error) {
	err = w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error {
		isCheckedOut, err = clone.StartReview(ctx, commit)
		return err
	})
	return isCheckedOut, err
}

func (w *remoteWorkspace) EndReview(ctx context.Context) error {
	return w.service.withClone(w.roster, w.member, func(clone *remoteclone.Client) error { return clone.EndReview(ctx) })
}

func (w *remoteWorkspace) RunCheck(ctx context.Context, commit, line string) (string, error) {
	return w.service.runCheck(ctx, gateTarget{roster: w.roster, owner: w.member, commit: commit}, line)
}

// readRemotePendingChange fetches the work in progress of a remote member. If it has stopped, the last fetch is used.
func (s *Service) readRemotePendingChange(ctx context.Context, roster *team.Roster, member string) (worktree.Change, error) {
	if s.store.Leases().IsSupervisorRunning(member) {
		if err := s.withClone(roster, member, func(clone *remoteclone.Client) error { return clone.SaveWork(ctx) }); err != nil {
			return worktree.Change{}, err
		}
	}
	return s.Repo(roster).ReadBranchChange(ctx, member)
}
