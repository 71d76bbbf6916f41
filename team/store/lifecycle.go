package store

import (
	"context"
	"errors"
	"os"
	"time"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// CloseIfDead closes the run if the team is not live: it calls cleanUp, archives
// the inboxes and deletes the run's files. It reports whether the team is not live.
func (s *Store) CloseIfDead(ctx context.Context, cleanUp func(*team.Roster)) (closed bool, err error) {
	err = s.whileNotLive(ctx, func() error {
		roster, err := s.ReadRoster()
		if err != nil {
			return err
		}
		closed = true
		if roster.Run.IsClosed() && !s.IsOpen() {
			return nil
		}
		cleanUp(roster)
		if !roster.Run.IsClosed() {
			if err := s.markClosed(ctx, roster); err != nil {
				return err
			}
		}
		defer s.PublishChange(TopicRoster)
		if err := s.archiveInboxes(ctx); err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(s.RunDir()), os.RemoveAll(s.getOpenMarkerPath()))
	})
	if errors.Is(err, errLive) {
		return false, nil
	}
	return closed, err
}

func (s *Store) markClosed(ctx context.Context, roster *team.Roster) error {
	for _, owner := range roster.ListParticipants() {
		if _, err := s.Inbox(owner).ListPending(ctx); err != nil { // restores a deleted or corrupt inbox
			return err
		}
	}
	if roster.Run.Outcome == nil {
		roster.Run.Outcome = &team.Outcome{Reason: team.AllStoppedReason}
	}
	roster.Run.ClosedAt = time.Now()
	if err := writeJSON(durable, s.getRosterPath(), roster); err != nil {
		return err
	}
	s.Journal().Append(team.Event{Kind: team.TeamEnded, By: team.System, Text: roster.Run.Outcome.Reason})
	logging.WarnOnError(syncPath(s.Journal().getPath()), "sync journal")
	return nil
}

// Reopen starts run in a closed team, with its undelivered messages, its tasks, its
// lead and every member that was not asked to stop. The lease keeps the team live.
func (s *Store) Reopen(ctx context.Context, run team.Run) (roster *team.Roster, lease *Lease, err error) {
	err = s.whileNotLive(ctx, func() error {
		roster, err = s.ReadRoster()
		if err != nil {
			return err
		}
		if err := s.startRun(roster, run); err != nil {
			return err
		}
		lease, err = s.Leases().AcquireTeam(ctx)
		return err
	})
	if errors.Is(err, errLive) {
		return nil, nil, errkind.Denied.Errorf("team %s is already running", s.Name)
	}
	return roster, lease, err
}

func (s *Store) startRun(roster *team.Roster, run team.Run) error {
	if pathutil.Exists(s.getClaudeConfigPath()) {
		return errkind.Denied.Errorf("another program has created a team named %s in %s", s.Name, s.getClaudeTeamDir())
	}
	if err := s.createDirectories(); err != nil {
		return err
	}
	archivePaths, err := s.unarchiveInboxes(roster)
	if err != nil {
		return err
	}
	run.Start()
	roster.Run = run
	roster.Acceptance.Resume()
	roster.Format = team.FormatVersion
	for index := range roster.Members {
		if member := &roster.Members[index]; !member.StopRequested || member.Name == roster.Lead {
			member.Generation++
			member.StopRequested = false
		}
	}
	if err := writeJSON(atomicWrite, s.getRosterPath(), roster); err != nil {
		return err
	}
	for _, path := range archivePaths {
		removeFile(path)
	}
	s.Journal().Append(team.Event{Kind: team.TeamResumed, By: team.User})
	return nil
}

// Delete removes every file of a team that has no process left.
func (s *Store) Delete() error {
	return errors.Join(
		os.RemoveAll(s.getClaudeTeamDir()), os.RemoveAll(s.getTasksDir()), os.RemoveAll(s.getOpenMarkerPath()), os.RemoveAll(s.Dir()))
}
