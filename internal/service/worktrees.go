package service

import (
	"context"
	"fmt"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/remoteclone"
	"teams/internal/worktree"
	"teams/team"
)

// Repo returns the team's branches and worktrees in the project's repository.
func (s *Service) Repo(roster *team.Roster) worktree.Repo {
	return worktree.Repo{Project: roster.Project, Root: s.store.WorktreesDir(), BranchPrefix: roster.BranchPrefix}
}

func (s *Service) withWorktreeLease(ctx context.Context, member string, work func() error) error {
	lease, err := s.store.Leases().AcquireWorktree(ctx, member)
	if err != nil {
		return err
	}
	defer lease.Release()
	return work()
}

// PrepareWorktree creates the worktree of member, if it is configured with one. The caller is that member or the system.
func (s *Service) PrepareWorktree(ctx context.Context, caller identity.Caller, roster *team.Roster, member team.Member) error {
	if caller.Name != member.Name {
		if err := requireSystem(caller, "create another member's worktree"); err != nil {
			return err
		}
	}
	if !member.Worktree {
		return nil
	}
	defer s.cacheBase(context.WithoutCancel(ctx), roster)
	if member.IsRemote() {
		return s.withClone(roster, member.Name, func(clone *remoteclone.Client) error { return clone.Create(ctx) })
	}
	setUp := func(worktreeDir string) error { return s.runSetup(ctx, roster, member.Name, worktreeDir) }
	return s.withWorktreeLease(ctx, member.Name, func() error { return s.Repo(roster).AddWithSetup(ctx, member.Name, setUp) })
}

// syncWorktree updates the worktree of the task's owner to the integration branch. It returns the note for the assignment.
func (s *Service) syncWorktree(ctx context.Context, roster *team.Roster, task *team.Task) (note string) {
	workspace := s.getWorkspace(roster, task.Owner)
	backupBranch, err := workspace.StartTask(ctx, task.ID)
	if backupBranch != "" {
		note = "Your changes for an earlier task, which you did not complete, were moved from your worktree to the branch " + backupBranch + ". "
	}
	if err == nil {
		err = workspace.Sync(ctx)
	}
	if err != nil {
		note += "Your worktree does not have the team's completed work yet: " + err.Error()
	}
	return note
}

// RemoveWorktreeIfClean removes the worktree of a stopped member. If it has
// uncommitted or unmerged work, it is kept, and keptPath has its path and the reason.
func (s *Service) RemoveWorktreeIfClean(
	ctx context.Context, caller identity.Caller, roster *team.Roster, member team.Member,
) (keptPath string, err error) {
	if err := requireSystem(caller, "remove a worktree"); err != nil || !member.Worktree {
		return "", err
	}
	err = s.withWorktreeLease(ctx, member.Name, func() error {
		keptPath, err = s.Repo(roster).Remove(ctx, member.Name)
		return err
	})
	return keptPath, err
}

// DescribeKeptWorktree returns the line that reports keptPath, the worktree of memberName.
func DescribeKeptWorktree(memberName, keptPath string) string {
	return fmt.Sprintf("the work of %s is kept: %s", memberName, keptPath)
}

// ListUnmergedWork removes the clean worktrees of an ended team, and returns one
// line for each worktree or branch with work that the user's branch lacks.
func (s *Service) ListUnmergedWork(ctx context.Context, _ identity.Caller) []string {
	roster, err := s.store.ReadRoster()
	if err != nil || !roster.HasWorktrees() {
		logging.DebugOnError(err, "read roster")
		return nil
	}
	repo := s.Repo(roster)
	var lines []string
	for _, member := range roster.Members {
		if s.store.Leases().IsSupervisorRunning(member.Name) {
			continue
		}
		keptPath, err := s.RemoveWorktreeIfClean(ctx, identity.System(), roster, member)
		if err != nil {
			keptPath = fmt.Sprintf("%s (%v)", repo.WorktreeDir(member.Name), err)
		}
		if keptPath != "" {
			lines = append(lines, DescribeKeptWorktree(member.Name, keptPath))
		}
	}
	backupBranches, err := repo.ListBackupBranches(ctx)
	logging.WarnOnError(err, "list backup branches")
	for _, branch := range backupBranches {
		lines = append(lines, "the work on a released task is kept on the branch "+branch)
	}
	commitCount, err := repo.CountUnmergedCommits(ctx)
	logging.WarnOnError(err, "count unmerged commits")
	if commitCount > 0 {
		lines = append(lines, fmt.Sprintf("%d unmerged commit(s) are on the branch %s; `teams merge --team %s` merges them into yours",
			commitCount, repo.IntegrationBranch(), s.Name()))
	}
	return lines
}
