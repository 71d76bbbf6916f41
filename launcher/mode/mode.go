// Package mode detects the terminal, resolves the requested teammate mode to one that is
// available in it, and is the only factory of backends.
package mode

import (
	"context"
	"errors"
	"fmt"

	"teams/backends"
	"teams/backends/iterm2"
	"teams/backends/tmux"
	"teams/internal/errkind"
)

// Selection is a resolved mode.
type Selection struct {
	Mode backends.Mode
	// Reason is a clause that can follow "because".
	Reason string
	// InsideTmux is set with Mode tmux when the caller runs in a pane.
	InsideTmux bool
	// PrintReason means that the user must be shown the mode and the reason.
	PrintReason bool
}

const inProcessHint = "or use --teammate-mode in-process"

// Resolve accepts in-process, split-pane, tmux, iterm2, auto or headless. It needs no
// terminal and changes nothing. An unavailable mode is an errkind.Unavailable error.
func Resolve(ctx context.Context, requested string) (Selection, error) {
	var selectMode func(context.Context, Terminal) (Selection, error)
	switch requested {
	case "in-process", "headless":
		return Selection{Mode: backends.Mode(requested), Reason: "the teammate mode is " + requested}, nil
	case "auto":
		selection := selectAuto(ctx, Detect(ctx))
		selection.PrintReason = true
		return selection, nil
	case "split-pane":
		selectMode = selectSplitPane
	case "tmux":
		selectMode = selectTmuxOrITerm2
	case "iterm2":
		selectMode = selectITerm2
	default:
		return Selection{}, errkind.Usage.Errorf(
			"there is no teammate mode %q; use in-process, split-pane, tmux, iterm2, auto or headless", requested)
	}
	terminal := Detect(ctx)
	if !terminal.supportsPanes() {
		return Selection{}, errkind.Unavailable.Errorf(
			"teammate mode %s is not supported in %s; start tmux first and run this inside it, %s", requested, terminal, inProcessHint)
	}
	selection, err := selectMode(ctx, terminal)
	if err != nil {
		return Selection{}, errkind.Unavailable.Errorf("teammate mode %s is unavailable: %w, %s", requested, err, inProcessHint)
	}
	return selection, nil
}

func selectAuto(ctx context.Context, terminal Terminal) Selection {
	var selection Selection
	var err error
	switch terminal {
	case Tmux:
		selection, err = selectTmux(terminal)
	case ITerm2:
		selection, err = selectITerm2(ctx, terminal)
	default:
		return Selection{Mode: backends.InProcess, Reason: fmt.Sprintf("%s is neither tmux nor iTerm2", terminal)}
	}
	if err != nil {
		return Selection{Mode: backends.InProcess, Reason: err.Error()}
	}
	return selection
}

// selectSplitPane prefers iTerm2's own panes, and falls back to tmux.
func selectSplitPane(ctx context.Context, terminal Terminal) (Selection, error) {
	if terminal != ITerm2 {
		return selectTmux(terminal)
	}
	selection, iTerm2Err := selectITerm2(ctx, terminal)
	if iTerm2Err == nil {
		return selection, nil
	}
	selection, tmuxErr := selectTmux(terminal)
	if tmuxErr != nil {
		return Selection{}, fmt.Errorf("%w. Also, %w", iTerm2Err, tmuxErr)
	}
	selection.Reason = iTerm2Err.Error()
	return selection, nil
}

// selectTmuxOrITerm2 prefers tmux, and falls back to iTerm2's own panes.
func selectTmuxOrITerm2(ctx context.Context, terminal Terminal) (Selection, error) {
	selection, tmuxErr := selectTmux(terminal)
	if tmuxErr == nil || terminal != ITerm2 {
		return selection, tmuxErr
	}
	if err := iterm2.Probe(ctx); err != nil {
		return Selection{}, fmt.Errorf("%w. Also, %w", tmuxErr, err)
	}
	return Selection{Mode: backends.ITerm2, Reason: "tmux is not on PATH, and this is iTerm2", PrintReason: true}, nil
}

func selectTmux(terminal Terminal) (Selection, error) {
	if terminal == Tmux {
		return Selection{Mode: backends.Tmux, Reason: "this runs inside tmux", InsideTmux: true}, tmux.CheckInstalled()
	}
	return Selection{Mode: backends.Tmux, Reason: "tmux is installed, so the team gets a new session"}, tmux.CheckInstalled()
}

func selectITerm2(ctx context.Context, terminal Terminal) (Selection, error) {
	switch terminal {
	case ITerm2:
		return Selection{Mode: backends.ITerm2, Reason: "this is iTerm2, and it2 responds"}, iterm2.Probe(ctx)
	case Tmux:
		return Selection{}, errors.New("this runs inside tmux, not directly in iTerm2; use --teammate-mode tmux")
	default:
		return Selection{}, fmt.Errorf("%s is not iTerm2; run this in iTerm2, use --teammate-mode tmux", terminal)
	}
}
