package service

import (
	"context"
	"errors"
	"slices"

	"teams/internal/identity"
	"teams/internal/worktree"
	"teams/team"
)

// DiscardIgnoredWork deletes the worktrees that are kept only for their ignored files, if
// keptWork, a result of ListUnmergedWork, lists nothing else. Otherwise it returns the other lines.
func (s *Service) DiscardIgnoredWork(
	ctx context.Context, caller identity.Caller, roster *team.Roster, keptWork []string,
) (unmergedWork []string, err error) {
	if err := caller.RequireUser("delete a member's files"); err != nil {
		return nil, err
	}
	unmergedWork = slices.DeleteFunc(slices.Clone(keptWork), worktree.HasOnlyIgnoredFiles)
	if len(unmergedWork) > 0 || len(keptWork) == 0 {
		return unmergedWork, nil
	}
	repo := s.Repo(roster)
	repo.DiscardIgnoredFiles = true
	for _, member := range roster.Members {
		if !member.Worktree {
			continue
		}
		keptPath, removeErr := repo.Remove(ctx, member.Name)
		err = errors.Join(err, removeErr)
		if keptPath != "" {
			unmergedWork = append(unmergedWork, DescribeKeptWorktree(member.Name, keptPath))
		}
	}
	return unmergedWork, err
}
