package service

import (
	"context"
	"fmt"
	"strings"

	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/team"
)

// buildIndexEnv returns the index and the port of the participant name. A member's supervisor has
// reserved its ports. Any other name uses the user's block, which is assigned at its first use.
func (s *Service) buildIndexEnv(roster *team.Roster, name string) []string {
	if roster.FindMember(name) == nil {
		name = team.User
	}
	port := s.store.ReadPort(name)
	if port == 0 {
		reservation, err := s.store.ReservePorts(name)
		if err != nil {
			logging.WarnOnError(err, "assign ports", "participant", name)
			return nil
		}
		reservation.Release()
		port = reservation.FirstPort
	}
	return roster.BuildIndexEnv(name, port)
}

// runSetup runs the team's setup command, if it has one, in the root of a new worktree, with the environment of memberName.
func (s *Service) runSetup(ctx context.Context, roster *team.Roster, memberName, worktreeDir string) error {
	if roster.Setup == "" {
		return nil
	}
	command := s.buildMemberCommand(roster, memberName)
	command.Line = roster.Setup
	command.Dir = worktreeDir
	command.Env = append(command.Env, "PWD="+worktreeDir)
	result := hookexec.Run(ctx, command)
	if result.Err == nil && result.ExitCode == 0 {
		return nil
	}
	output := strings.TrimRight("\n"+result.Stdout+result.Stderr, " \n")
	return fmt.Errorf("the setup `%s` failed (%w)%s", roster.Setup, getFailure(result), output)
}

// cacheBase stores the base of the integration branch, so that GetView needs no git process.
func (s *Service) cacheBase(ctx context.Context, roster *team.Roster) {
	if s.store.ReadBase() != nil {
		return
	}
	repo := s.Repo(roster)
	history, err := repo.ResolveHistory(ctx)
	if err == nil {
		err = s.store.WriteBase(ctx, team.Base{Commit: history.Base, Branch: repo.FindBranchAt(ctx, history.Base)})
	}
	logging.WarnOnError(err, "cache base commit")
}

// addBranchToView sets the integration branch and its base, if the team has them.
func (s *Service) addBranchToView(view *team.View, roster *team.Roster) {
	if roster.HasWorktrees() {
		view.Branch = s.Repo(roster).IntegrationBranch()
		view.Base = s.store.ReadBase()
	}
}
