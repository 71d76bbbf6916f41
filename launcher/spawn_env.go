package launcher

import (
	"context"
	"fmt"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/team"
)

// spawnWithVariables spawns members. If caller is the user, the references in their env take this process's values.
func spawnWithVariables(
	ctx context.Context, svc *service.Service, caller identity.Caller, roster *team.Roster, members []team.Member,
) (spawned []team.Member, err error) {
	panes := pane.Connect(svc.Store(), roster.Run)
	var passedNames []string
	defer func() {
		for _, name := range passedNames {
			if err != nil {
				panes.RemoveVariables(name)
			}
		}
	}()
	for _, member := range members {
		member.Name, err = team.NormalizeMemberName(member.Name)
		if err != nil || !caller.IsUser() {
			break // SpawnMembers reports an invalid name
		}
		if existing := roster.FindMember(member.Name); existing != nil && member.Env == nil {
			member.Env = existing.Env
		}
		if err := panes.PassVariables(member); err != nil {
			return nil, fmt.Errorf("member %s: %w", member.Name, err)
		}
		passedNames = append(passedNames, member.Name)
	}
	return svc.SpawnMembers(ctx, caller, members, validateMember)
}
