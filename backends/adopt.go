package backends

import "context"

// PaneAdopter is a Backend that can open a team's panes beside an existing pane of the user's.
type PaneAdopter interface {
	// AdoptPane makes id, in which the caller runs, the lead's pane of a new team.
	AdoptPane(ctx context.Context, id PaneID, label Label) error
	// ReleasePane removes the team's label and options from id, and leaves it open.
	ReleasePane(ctx context.Context, id PaneID) error
}
