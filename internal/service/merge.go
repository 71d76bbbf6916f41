package service

import (
	"cmp"
	"context"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/internal/worktree"
	"teams/team"
)

// maxCommitSubjectRunes is git's conventional limit.
const maxCommitSubjectRunes = 72

// MergeRequest has the flags of `teams merge`; see worktree.MergeOptions.
type MergeRequest struct {
	Squash, DryRun bool
	Branch         string
	// OnCheckStart, if set, receives the team's check before it runs.
	OnCheckStart func(check string)
}

// MergeResult describes a merge.
type MergeResult struct {
	IntegrationBranch string `json:"branch"`
	Summary           string `json:"summary"`
}

// readRosterWithWorktrees returns a NotFound error if the team has no integration branch.
func (s *Service) readRosterWithWorktrees() (*team.Roster, error) {
	roster, err := s.store.ReadRoster()
	if err == nil && !roster.HasWorktrees() {
		return nil, errkind.NotFound.Errorf("team %s has no worktrees; its work is in your checkout already", s.Name())
	}
	return roster, err
}

// MergeIntegrationBranch applies the team's changes to the user's branch, if the result passes the team's check.
func (s *Service) MergeIntegrationBranch(ctx context.Context, caller identity.Caller, request MergeRequest) (MergeResult, error) {
	if err := caller.RequireUser("change your branch"); err != nil {
		return MergeResult{}, err
	}
	roster, err := s.readRosterWithWorktrees()
	if err != nil {
		return MergeResult{}, err
	}
	repo := s.Repo(roster)
	s.warnOfRetainedChanges(ctx, roster)
	summary, err := repo.Merge(ctx, worktree.MergeOptions{
		Squash:  request.Squash,
		Subject: cmp.Or(sanitize.Line(roster.Goal, maxCommitSubjectRunes), "Work of team "+s.Name()),
		Branch:  request.Branch,
		DryRun:  request.DryRun,
		Verify:  func(commit string) error { return s.checkMergeResult(ctx, roster, commit, request.OnCheckStart) },
	})
	if err != nil {
		return MergeResult{}, err
	}
	return MergeResult{IntegrationBranch: repo.IntegrationBranch(), Summary: summary}, nil
}

func (s *Service) checkMergeResult(ctx context.Context, roster *team.Roster, commit string, onCheckStart func(string)) error {
	if roster.Check != "" && onCheckStart != nil {
		onCheckStart(roster.Check)
	}
	failure, err := s.CheckCommit(ctx, roster, commit)
	if failure != "" {
		return errkind.Denied.Errorf("nothing was merged: on the result of the merge, %s", failure)
	}
	return err
}
