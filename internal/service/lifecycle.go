package service

import (
	"context"
	"errors"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

// ValidateSpec returns the error that CreateTeam would, or the name that the team would get. It writes nothing.
func ValidateSpec(ctx context.Context, spec *team.Spec) (name string, err error) {
	if err := spec.Validate(); err != nil {
		return "", err
	}
	return store.ResolveName(ctx, spec)
}

// Creation is a new team, with the lease that keeps it live.
type Creation struct {
	*store.Creation
	Service *Service
}

// CreateTeam creates the team that spec describes. Only the user may, since an
// agent could otherwise give itself any permission.
func CreateTeam(ctx context.Context, caller identity.Caller, spec *team.Spec) (*Creation, error) {
	if err := caller.RequireUser("start a team"); err != nil {
		return nil, err
	}
	var gatedTasks []team.TaskSpec // their hooks need the team to exist
	if len(spec.Roster.Hooks.TaskCreated) > 0 {
		gatedTasks = spec.Tasks
		spec.Tasks = nil
		defer func() { spec.Tasks = gatedTasks }()
	}
	stored, err := store.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	creation := &Creation{Creation: stored, Service: New(stored.Store)}
	if len(gatedTasks) == 0 {
		return creation, nil
	}
	if _, err := creation.Service.CreateTasks(ctx, caller, gatedTasks); err != nil {
		creation.Lease.Release()
		return nil, errors.Join(err, stored.Store.Delete(), stored.RestoreArchivedName(context.WithoutCancel(ctx)))
	}
	return creation, nil
}

// ReopenTeam starts run in a closed team. The lease keeps the team live.
func (s *Service) ReopenTeam(ctx context.Context, caller identity.Caller, run team.Run) (*team.Roster, *store.Lease, error) {
	if err := caller.RequireUser("resume a team"); err != nil {
		return nil, nil, err
	}
	return s.store.Reopen(ctx, run)
}

// EndRun asks every member to exit. The first outcome is the one that is stored.
func (s *Service) EndRun(ctx context.Context, caller identity.Caller, outcome team.Outcome) error {
	return s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		if caller.Name != team.System && !roster.IsPrivileged(caller.Name) {
			return nil, errkind.Denied.Errorf("only the lead and the user can end the team")
		}
		if roster.Run.Outcome != nil {
			return nil, nil
		}
		roster.Run.Outcome = &outcome
		return []team.Event{{Kind: team.TeamEnding, By: caller.Name, Text: outcome.Reason}}, nil
	})
}

// CloseIfDead calls cleanUp and closes the run if the team is not live. It reports whether the team is not live.
func (s *Service) CloseIfDead(ctx context.Context, caller identity.Caller, cleanUp func(*team.Roster)) (closed bool, err error) {
	if err := requireSystem(caller, "close the team"); err != nil {
		return false, err
	}
	return s.store.CloseIfDead(ctx, func(roster *team.Roster) {
		cleanUp(roster)
		s.removeCheckouts(roster)
	})
}

// DeleteTeam removes the files of a team that is not live. It does not delete branches.
func (s *Service) DeleteTeam(ctx context.Context, caller identity.Caller) error {
	if err := caller.RequireUser("delete a team"); err != nil {
		return err
	}
	if s.store.IsLive(ctx) {
		return errkind.Denied.Errorf("team %s is running; end it first with `teams down --team %[1]s`", s.Name())
	}
	return s.store.Delete()
}
