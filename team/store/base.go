package store

import (
	"context"

	"teams/team"
)

// ReadBase returns the base of the integration branch as it was cached for `status`, or nil.
func (s *Store) ReadBase() *team.Base { return readVolatileJSON[*team.Base](s.getPath("base.json")) }

// WriteBase replaces that cache.
func (s *Store) WriteBase(ctx context.Context, base team.Base) error {
	return s.withLock(ctx, "base", func() error { return writeJSON(volatile, s.getPath("base.json"), base) })
}
