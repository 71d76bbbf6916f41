package launcher

import (
	"context"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team/store"
)

// IsPaused reports whether the team is running and paused.
func IsPaused(ctx context.Context, teamStore *store.Store) bool {
	roster, err := teamStore.ReadRoster()
	logging.DebugOnError(err, "read roster")
	return err == nil && roster.Run.IsPaused && roster.Run.Outcome == nil && teamStore.IsLive(ctx)
}

// ContinuePausedTeam ends a pause. Like Resume, it also restarts the members that have failed.
func ContinuePausedTeam(ctx context.Context, svc *service.Service, caller identity.Caller) error {
	if _, err := svc.SetPaused(ctx, caller, false); err != nil || !HasExitedMembers(svc) {
		return err
	}
	roster, err := svc.Store().ReadRoster()
	if err != nil {
		return err
	}
	return restartExitedMembers(ctx, svc, caller, roster)
}
