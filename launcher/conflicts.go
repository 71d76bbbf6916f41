package launcher

import (
	"context"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
)

// startConflictWatcher makes the supervisor of a member with a local worktree a candidate for watching the team's worktrees.
func startConflictWatcher(ctx context.Context, svc *service.Service, roster *team.Roster, member team.Member) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	if member.Worktree && !member.IsRemote() {
		go func() {
			if err := svc.WatchConflicts(ctx, identity.System(), roster); ctx.Err() == nil {
				logging.WarnOnError(err, "watch for conflicts")
			}
		}()
	}
	return cancel
}
