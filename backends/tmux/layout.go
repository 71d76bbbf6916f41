package tmux

import "teams/backends"

// layout is one of tmux's preset layouts.
type layout string

const (
	leadLayout layout = "main-vertical" // the lead in the left half, teammates in a column on the right
	gridLayout layout = "tiled"
)

// computeCapacity returns the number of usable panes that fit in a window of size.
func (l layout) computeCapacity(size backends.Size) int {
	fitsTwoColumns := size.Width >= 78
	switch {
	case l == leadLayout && fitsTwoColumns:
		// Each teammate gets ten rows, but a typical team of three shares even a small window.
		return 1 + min(max(size.Height/10, min(size.Height/7, 3)), 5)
	case l == leadLayout || size.Height < 20:
		return 1
	case size.Width >= 180 && size.Height >= 42:
		return 9
	case size.Width >= 120 && size.Height >= 42:
		return 6
	case fitsTwoColumns:
		return 4
	}
	return 2
}

// window is an existing or planned window of the team.
type window struct {
	id             string // "" for a planned window
	layout         layout
	freeSlots      int
	zoomed         bool
	newPaneIndexes []int // the PaneSpecs to open in it
}

// assignPanes assigns each of panes to the first of windows with a free slot, and appends
// windows of the given size as needed. A lead always starts a new window.
func assignPanes(windows []window, panes []backends.PaneSpec, size backends.Size) []window {
	for paneIndex, pane := range panes {
		if pane.Lead {
			windows = append(windows, window{layout: leadLayout, freeSlots: leadLayout.computeCapacity(size) - 1, newPaneIndexes: []int{paneIndex}})
		}
	}
	windowIndex := 0
	for paneIndex, pane := range panes {
		if pane.Lead {
			continue
		}
		for windowIndex < len(windows) && windows[windowIndex].freeSlots <= 0 {
			windowIndex++
		}
		if windowIndex == len(windows) {
			windows = append(windows, window{layout: gridLayout, freeSlots: gridLayout.computeCapacity(size)})
		}
		target := &windows[windowIndex]
		target.freeSlots--
		target.newPaneIndexes = append(target.newPaneIndexes, paneIndex)
	}
	return windows
}
