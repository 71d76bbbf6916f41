package tmux

import (
	"context"
	"fmt"
	"strings"

	"teams/backends"
	"teams/internal/logging"
)

// newPaneFormat is what tmux prints for each new pane. newPaneMarker distinguishes
// that line from the output of a user's hook.
const (
	newPaneMarker = "opened"
	newPaneFormat = newPaneMarker + " #{pane_id} #{session_id} #{socket_path}"
)

// openPlan assigns new panes to a session and its windows.
type openPlan struct {
	sessionTarget string // "" for the caller's session
	createSession bool
	size          backends.Size // of the session to create
	windows       []window
}

// Open implements backends.Backend. A new team takes one call to tmux, or more if its
// commands exceed maxCallBytes or maxCallArgs.
func (b *Backend) Open(ctx context.Context, panes []backends.PaneSpec) ([]backends.PaneID, error) {
	if len(panes) == 0 {
		return nil, nil
	}
	plan, err := b.buildPlan(ctx, panes)
	if err != nil {
		return nil, err
	}
	groups, paneOrder := b.buildScript(plan, panes)
	createdIDs, sessionRef, err := b.runScript(ctx, groups)
	if err == nil && len(createdIDs) != len(panes) {
		err = fmt.Errorf("tmux opened %d of %d panes", len(createdIDs), len(panes))
	}
	if err != nil {
		for _, id := range createdIDs { // one call each, since a missing pane aborts the rest of a call
			_, killErr := b.getServer().runCommands(context.WithoutCancel(ctx), command{"kill-pane", "-t", string(id)})
			logging.DebugOnError(killErr, "close tmux pane after a failed open", "pane", id)
		}
		return nil, fmt.Errorf("open panes: %w", err)
	}
	b.mu.Lock()
	b.sessionRef = sessionRef
	b.mu.Unlock()
	ids := make([]backends.PaneID, len(panes))
	for index, id := range createdIDs {
		ids[paneOrder[index]] = id
	}
	return ids, nil
}

func (b *Backend) buildPlan(ctx context.Context, panes []backends.PaneSpec) (openPlan, error) {
	if b.GetSessionRef().Socket != "" {
		existing, err := b.listPanes(ctx)
		if err != nil {
			return openPlan{}, err
		}
		if len(existing) > 0 {
			windows := assignPanes(collectTeamWindows(existing), panes, existing[0].windowSize)
			return openPlan{sessionTarget: existing[0].sessionID, windows: windows}, nil
		}
	} else if b.insideTmux {
		return b.buildPlanForCallerSession(ctx, panes)
	}
	size := b.getTerminalSize(backends.Size{Width: 160, Height: 48})
	windows := assignPanes(nil, panes, size)
	return openPlan{sessionTarget: "=" + b.getUniqueSessionName(), createSession: true, size: size, windows: windows}, nil
}

func (b *Backend) buildPlanForCallerSession(ctx context.Context, panes []backends.PaneSpec) (openPlan, error) {
	windows := assignPanes(nil, panes, b.getTerminalSize(backends.Size{Width: 80, Height: 24}))
	if len(windows) == 1 {
		return openPlan{windows: windows}, nil
	}
	// The caller's terminal may be a small pane of a larger window.
	output, err := b.getServer().runCommands(ctx, command{"display-message", "-p", "#{window_width} #{window_height}"})
	if err != nil {
		return openPlan{}, err
	}
	var windowSize backends.Size
	if _, err := fmt.Sscan(output, &windowSize.Width, &windowSize.Height); err != nil {
		return openPlan{}, fmt.Errorf("parse tmux window size %q: %w", output, err)
	}
	return openPlan{windows: assignPanes(nil, panes, windowSize)}, nil
}

// getTerminalSize returns the size of the caller's terminal, or fallback if it is unknown.
func (b *Backend) getTerminalSize(fallback backends.Size) backends.Size {
	if b.terminalSize.Width <= 0 || b.terminalSize.Height <= 0 {
		return fallback
	}
	return b.terminalSize
}

// runScript runs groups. It returns the panes that were created, even on error.
func (b *Backend) runScript(ctx context.Context, groups []commandGroup) ([]backends.PaneID, backends.SessionRef, error) {
	var createdIDs []backends.PaneID
	sessionRef := b.GetSessionRef()
	// A cancelled call would leave panes whose IDs are unknown.
	uncancellableCtx := context.WithoutCancel(ctx)
	for batch := range batchCommands(groups) {
		if err := ctx.Err(); err != nil {
			return createdIDs, sessionRef, err
		}
		output, err := b.getServer().runCommands(uncancellableCtx, batch...)
		if output == "" && len(createdIDs) == 0 && errorContains(err, "server exited") { // it was shutting down; the retry starts a new one
			output, err = b.getServer().runCommands(uncancellableCtx, batch...)
		}
		for line := range strings.Lines(output) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
			if len(fields) == 4 && fields[0] == newPaneMarker {
				createdIDs = append(createdIDs, backends.PaneID(fields[1]))
				sessionRef.Session, sessionRef.Socket = fields[2], fields[3]
			}
		}
		if err != nil && !errorContains(err, "duplicate session") {
			return createdIDs, sessionRef, err
		}
	}
	return createdIDs, sessionRef, nil
}
