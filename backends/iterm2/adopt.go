package iterm2

import (
	"context"

	"teams/backends"
)

var _ backends.PaneAdopter = (*Backend)(nil)

// AdoptPane implements backends.PaneAdopter. It must precede Open.
func (b *Backend) AdoptPane(ctx context.Context, id backends.PaneID, label backends.Label) error {
	if _, err := runSessionCommand(ctx, id, "set-var", b.getRoleVariable(), string(roleLead)); err != nil {
		return err
	}
	b.isNewRun = false
	return b.SetLabel(ctx, id, label)
}

// ReleasePane implements backends.PaneAdopter. The session's role is specific to the run, so only its name is reset.
func (b *Backend) ReleasePane(ctx context.Context, id backends.PaneID) error {
	return b.SetLabel(ctx, id, backends.Label{Name: "claude"})
}
