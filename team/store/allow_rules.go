package store

import "context"

// UpdateAllowRules replaces the roster's allow rules with the result of update. Unlike
// UpdateRoster it accepts a team that has ended, so that a rule can be removed before a resume.
func (s *Store) UpdateAllowRules(ctx context.Context, update func(current []string) ([]string, error)) error {
	return s.withLock(ctx, rosterLock, func() error {
		roster, err := s.ReadRoster()
		if err != nil {
			return err
		}
		roster.Allow, err = update(roster.Allow)
		if err != nil {
			return err
		}
		return writeJSON(durable, s.getRosterPath(), roster)
	})
}
