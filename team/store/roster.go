package store

import (
	"context"
	"errors"
	"fmt"

	"teams/team"
)

// ReadRoster reads the roster. It takes no lock.
func (s *Store) ReadRoster() (*team.Roster, error) {
	roster, err := readJSON[*team.Roster](s.getRosterPath())
	switch {
	case roster != nil && roster.Format > team.FormatVersion:
		return nil, fmt.Errorf("team %s is stored in format %d and this release reads up to %d; upgrade teams",
			s.Name, roster.Format, team.FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("cannot read the roster of team %s: %w", s.Name, err)
	case roster == nil:
		return nil, fmt.Errorf("%s contains no roster", s.getRosterPath())
	}
	return roster, nil
}

// ReadOpenRoster is ReadRoster, but fails with a NotFound error if the run is closed.
func (s *Store) ReadOpenRoster() (*team.Roster, error) {
	roster, err := s.ReadRoster()
	if err == nil && roster.Run.IsClosed() {
		return nil, team.NewEndedError(s.Name)
	}
	return roster, err
}

// UpdateRoster runs update under the roster lock. If that returns events, it
// stores the roster and appends them to the journal.
func (s *Store) UpdateRoster(ctx context.Context, update func(*team.Roster) ([]team.Event, error)) error {
	return s.withLock(ctx, rosterLock, func() error {
		roster, err := s.ReadOpenRoster()
		if err != nil {
			return err
		}
		events, err := update(roster)
		if err != nil || len(events) == 0 {
			return err
		}
		if err := writeJSON(durable, s.getRosterPath(), roster); err != nil {
			return err
		}
		s.PublishChange(TopicRoster)
		s.Journal().Append(events...)
		return nil
	})
}

// Sync makes a new run durable. Create and Reopen leave that to their caller,
// which opens the panes concurrently.
func (s *Store) Sync() error { return errors.Join(syncPath(s.getRosterPath()), syncPath(s.Dir())) }
