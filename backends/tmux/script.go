package tmux

import (
	"math/rand/v2"
	"strconv"

	"teams/backends"
)

// buildScript returns the commands that carry out plan, one group for each window, and
// the indexes of panes in the order in which those commands create them.
func (b *Backend) buildScript(plan openPlan, panes []backends.PaneSpec) (groups []commandGroup, paneOrder []int) {
	for windowIndex, planned := range plan.windows {
		if len(planned.newPaneIndexes) > 0 {
			groups = append(groups, b.buildWindowCommands(plan, windowIndex, panes))
			paneOrder = append(paneOrder, planned.newPaneIndexes...)
		}
	}
	if plan.createSession { // last, since it fails if the name is in use
		last := len(groups) - 1
		groups[last] = append(groups[last], command{"rename-session", "-t", plan.sessionTarget + ":", "--", b.teamName})
	}
	return groups, paneOrder
}

// buildWindowCommands returns the commands that open the new panes of plan.windows[windowIndex].
func (b *Backend) buildWindowCommands(plan openPlan, windowIndex int, panes []backends.PaneSpec) commandGroup {
	planned := plan.windows[windowIndex]
	isNewWindow := planned.id == ""
	// A command cannot use an ID that the same call printed, so a new window is
	// addressed by a unique name until it is complete.
	temporaryName := "teams" + strconv.FormatUint(rand.Uint64(), 36)
	windowTarget := planned.id
	if isNewWindow {
		windowTarget = plan.sessionTarget + ":=" + temporaryName
	}
	var group commandGroup
	for position, paneIndex := range planned.newPaneIndexes {
		pane := panes[paneIndex]
		spawnArgs := append(command{"-d", "-P", "-F", newPaneFormat, "--"}, pane.Argv...)
		paneTarget := windowTarget
		switch {
		case position > 0 || !isNewWindow:
			// A full-height split always fits, with no select-layout between splits.
			group = append(group, append(command{"split-window", "-fh", "-t", windowTarget}, spawnArgs...))
			paneTarget += ".{right}"
		case windowIndex == 0 && plan.createSession:
			group = b.buildSessionCommands(plan, temporaryName, spawnArgs)
			group = append(group, b.buildWindowOptions(windowTarget, planned.layout)...)
		default:
			group = append(group, append(command{"new-window", "-t", plan.sessionTarget + ":", "-n", temporaryName}, spawnArgs...))
			group = append(group, b.buildWindowOptions(windowTarget, planned.layout)...)
		}
		group = append(group, command{"set-option", "-p", "-t", paneTarget, b.getLabelOption(), formatBorder(pane.Label)})
	}
	group = append(group, command{"select-layout", "-t", windowTarget, string(planned.layout)})
	if planned.zoomed {
		group = append(group, command{"resize-pane", "-Z", "-t", windowTarget})
	}
	if isNewWindow {
		group = append(group, command{"rename-window", "-t", windowTarget, "--", b.formatWindowName(windowIndex)})
	}
	return group
}

// getUniqueSessionName returns the initial name of a new session, which it keeps if
// another session has the team's name.
func (b *Backend) getUniqueSessionName() string { return b.teamName + "-" + b.runID }

func (b *Backend) formatWindowName(windowIndex int) string {
	if windowIndex == 0 {
		return b.teamName
	}
	return b.teamName + "-" + strconv.Itoa(windowIndex+1)
}

// buildSessionCommands returns the commands that create a session that persists without a client.
func (b *Backend) buildSessionCommands(plan openPlan, windowName string, spawnArgs command) commandGroup {
	target := plan.sessionTarget + ":"
	width, height := strconv.Itoa(plan.size.Width), strconv.Itoa(plan.size.Height)
	return commandGroup{
		append(command{"new-session", "-s", b.getUniqueSessionName(), "-n", windowName, "-x", width, "-y", height}, spawnArgs...),
		{"set-option", "-t", target, "destroy-unattached", "off"},
		{"set-option", "-s", "exit-unattached", "off"},
		// tmux 3.2a ignores -x and -y for a session's first window. resize-window also sets
		// window-size to manual, which is unset so that the window follows a later client.
		{"resize-window", "-t", target, "-x", width, "-y", height},
		{"set-option", "-wu", "-t", target, "window-size"},
	}
}

// buildWindowOptions returns the commands that tag a new window and override those of
// the user's global options that would break it.
func (b *Backend) buildWindowOptions(windowTarget string, windowLayout layout) commandGroup {
	var group commandGroup
	for _, option := range b.listWindowOptions(windowLayout) {
		group = append(group, command{"set-option", "-w", "-t", windowTarget, option.name, option.value})
	}
	return group
}

type windowOption struct{ name, value string }

func (b *Backend) listWindowOptions(windowLayout layout) []windowOption {
	return []windowOption{
		{b.getLayoutOption(), string(windowLayout)},
		{"remain-on-exit", "off"},
		{"synchronize-panes", "off"},
		{"main-pane-width", "50%"},
		{"pane-border-status", "top"},
		{"pane-border-format", "#{?pane_active,#[reverse],}#{" + b.getLabelOption() + "}"},
	}
}
