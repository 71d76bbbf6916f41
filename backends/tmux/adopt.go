package tmux

import (
	"context"
	"fmt"

	"teams/backends"
)

var _ backends.PaneAdopter = (*Backend)(nil)

// AdoptPane implements backends.PaneAdopter.
func (b *Backend) AdoptPane(ctx context.Context, id backends.PaneID, label backends.Label) error {
	group := append(b.buildWindowOptions(string(id), leadLayout),
		command{"set-option", "-p", "-t", string(id), b.getLabelOption(), formatBorder(label)},
		command{"display-message", "-p", "-t", string(id), newPaneFormat})
	_, sessionRef, err := b.runScript(ctx, []commandGroup{group})
	if err != nil {
		return fmt.Errorf("adopt pane %s: %w", id, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sessionRef = sessionRef
	return nil
}

// ReleasePane implements backends.PaneAdopter. A pane that no longer exists is not an error.
func (b *Backend) ReleasePane(ctx context.Context, id backends.PaneID) error {
	var commands []command
	for _, option := range b.listWindowOptions(leadLayout) {
		commands = append(commands, b.buildGuardedCommand(id, "set-option", "-wu", option.name))
	}
	commands = append(commands, b.buildGuardedCommand(id, "set-option", "-pu", b.getLabelOption()))
	_, err := b.getServer().runCommands(ctx, commands...)
	return ignoreNoServer(err)
}
