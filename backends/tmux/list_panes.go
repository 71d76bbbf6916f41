package tmux

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"teams/backends"
)

// paneInfo is the current location of one of the team's panes, which the user may have moved.
type paneInfo struct {
	id         backends.PaneID
	sessionID  string
	windowSize backends.Size
	window     window // its layout is "" unless the team created it
}

// listPanes returns the team's panes, starting with those in the lead's window.
func (b *Backend) listPanes(ctx context.Context) ([]paneInfo, error) {
	format := "#{pane_id} #{session_id} #{window_id} #{window_width} #{window_height} #{window_panes} #{window_zoomed_flag} " +
		"=#{" + b.getLayoutOption() + "}"
	output, err := b.getServer().runCommands(ctx, command{"list-panes", "-a", "-f", "#{" + b.getLabelOption() + "}", "-F", format})
	if err != nil {
		return nil, ignoreNoServer(err)
	}
	var leadWindowPanes, otherPanes []paneInfo
	for line := range strings.Lines(output) {
		var pane paneInfo
		var paneCount int
		var layoutField string
		_, err := fmt.Sscan(line, &pane.id, &pane.sessionID, &pane.window.id, &pane.windowSize.Width, &pane.windowSize.Height,
			&paneCount, &pane.window.zoomed, &layoutField)
		if err != nil {
			return nil, fmt.Errorf("parse tmux list-panes output %q: %w", line, err)
		}
		pane.window.layout = layout(strings.TrimPrefix(layoutField, "="))
		pane.window.freeSlots = pane.window.layout.computeCapacity(pane.windowSize) - paneCount
		if pane.window.layout == leadLayout {
			leadWindowPanes = append(leadWindowPanes, pane)
		} else {
			otherPanes = append(otherPanes, pane)
		}
	}
	return append(leadWindowPanes, otherPanes...), nil
}

// collectTeamWindows returns the distinct windows of panes that the team created.
func collectTeamWindows(panes []paneInfo) []window {
	var windows []window
	for _, pane := range panes {
		isDuplicate := slices.ContainsFunc(windows, func(collected window) bool { return collected.id == pane.window.id })
		if pane.window.layout != "" && !isDuplicate {
			windows = append(windows, pane.window)
		}
	}
	return windows
}
