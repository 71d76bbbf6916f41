// Package tmux displays a team in panes of the user's own tmux server, version 3.2a or later.
//
// Pane, window and session IDs restart with each server, so a stored ID does not prove
// ownership. Each of the team's panes and windows is tagged with an option whose name
// contains SessionRef.RunID, and nothing without that tag is modified.
package tmux

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/shell"
)

// Options configure a Backend.
type Options struct {
	Team string
	// SessionRef has only RunID set for a new team.
	SessionRef backends.SessionRef
	// Inside opens a new team in new windows of the caller's tmux session instead of a new session.
	Inside bool
	// Width and Height are the size of the caller's terminal, or 0 if it is unknown.
	Width, Height int
}

// Backend implements backends.Backend. It is safe for concurrent use.
type Backend struct {
	teamName     string
	runID        string
	insideTmux   bool
	terminalSize backends.Size

	mu         sync.Mutex
	sessionRef backends.SessionRef
}

var _ backends.Backend = (*Backend)(nil)

// New returns a Backend. It does not call tmux.
func New(options Options) *Backend {
	return &Backend{
		teamName:     sanitizeName(options.Team),
		runID:        options.SessionRef.RunID,
		insideTmux:   options.Inside,
		terminalSize: backends.Size{Width: options.Width, Height: options.Height},
		sessionRef:   options.SessionRef,
	}
}

// GetSessionRef implements backends.Backend.
func (b *Backend) GetSessionRef() backends.SessionRef {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sessionRef
}

func (b *Backend) getServer() server {
	if socket := b.GetSessionRef().Socket; socket != "" || !b.insideTmux {
		return server{socket: socket}
	}
	socket, _ := parseTmuxVariable()
	return server{socket: socket, fromPane: true}
}

// getLabelOption returns the pane option that holds the label. A label is never empty,
// so the option also tags the pane as the team's.
func (b *Backend) getLabelOption() string { return "@teams_" + b.runID }

// getLayoutOption returns the window option that holds the layout of a window that the team created.
func (b *Backend) getLayoutOption() string { return "@teams_" + b.runID + "_layout" }

// buildGuardedCommand returns a command that atomically checks that the pane id has the
// team's tag and runs the command name on it. tmux's parser accepts POSIX quoting.
func (b *Backend) buildGuardedCommand(id backends.PaneID, name string, args ...string) command {
	guarded := append(command{name, "-t", string(id)}, args...)
	condition := fmt.Sprintf("#{&&:#{==:#{pane_id},%s},#{%s}}", id, b.getLabelOption())
	return command{"if-shell", "-F", "-t", string(id), condition, shell.Join(guarded)}
}

// SetLabel implements backends.Backend. A pane that no longer exists is not an error.
func (b *Backend) SetLabel(ctx context.Context, id backends.PaneID, label backends.Label) error {
	_, err := b.getServer().runCommands(ctx, b.buildGuardedCommand(id, "set-option", "-p", b.getLabelOption(), formatBorder(label)))
	return ignoreNoServer(err)
}

// CapturePane implements backends.Backend.
func (b *Backend) CapturePane(ctx context.Context, id backends.PaneID) (string, error) {
	output, err := b.getServer().runCommands(ctx, b.buildGuardedCommand(id, "capture-pane", "-p", "-J"))
	if output == "" && ignoreNoServer(err) == nil { // even a blank pane prints newlines
		return "", errkind.NotFound.Errorf("team %s has no tmux pane %s", b.teamName, id)
	}
	return strings.TrimRight(output, " \n"), err
}

// Close implements backends.Backend.
func (b *Backend) Close(ctx context.Context, ids []backends.PaneID) error {
	var groups []commandGroup
	for _, id := range ids {
		if id != "" {
			groups = append(groups, commandGroup{b.buildGuardedCommand(id, "kill-pane")})
		}
	}
	for batch := range batchCommands(groups) {
		if _, err := b.getServer().runCommands(ctx, batch...); err != nil {
			return ignoreNoServer(err)
		}
	}
	return nil
}
