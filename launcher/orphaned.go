package launcher

import (
	"context"
	"fmt"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/team"
)

// removeWithoutRepository deletes a team whose project was deleted or moved. Git cannot
// tell whether its worktrees have unmerged work, so their files are kept.
func removeWithoutRepository(ctx context.Context, svc *service.Service, caller identity.Caller, roster *team.Roster) error {
	teamStore := svc.Store()
	if teamStore.HasWorktreeDirectories() {
		path, err := teamStore.MoveWorktreesOut(roster.Run.ID)
		if err != nil {
			return err
		}
		if teamStore.OnWarning != nil {
			teamStore.OnWarning(fmt.Sprintf("the repository %s no longer exists; the files of the worktrees are kept in %s", roster.Project, path))
		}
	}
	return svc.DeleteTeam(ctx, caller)
}
