package mode

import (
	"os"
	"strings"

	"golang.org/x/term"

	"teams/backends"
	"teams/backends/headless"
	"teams/backends/inprocess"
	"teams/backends/iterm2"
	"teams/backends/tmux"
	"teams/team"
	"teams/team/store"
)

// NewBackend returns the backend in which this process starts the run runID. For
// in-process mode, use pane.NewInProcessManager.
func (s Selection) NewBackend(teamStore *store.Store, runID string) backends.Backend {
	options := tmux.Options{Team: teamStore.Name, SessionRef: backends.SessionRef{RunID: runID}, Inside: s.InsideTmux}
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		options.Width, options.Height = width, height
	}
	return newBackend(s.Mode, teamStore, options)
}

// ConnectBackend returns the backend of a run that another process started. It returns nil
// until that process has stored the SessionRef.
func ConnectBackend(teamStore *store.Store, run team.Run) backends.Backend {
	ref := teamStore.ReadSessionRef()
	if run.Mode != backends.Headless && ref.RunID != run.ID {
		return nil
	}
	return newBackend(run.Mode, teamStore, tmux.Options{Team: teamStore.Name, SessionRef: ref})
}

// newBackend takes tmux's options, of which the other backends need a subset.
func newBackend(mode backends.Mode, teamStore *store.Store, options tmux.Options) backends.Backend {
	switch mode {
	case backends.Tmux:
		return tmux.New(options)
	case backends.ITerm2:
		return iterm2.New(iterm2.Options{Team: options.Team, SessionRef: options.SessionRef})
	case backends.Headless:
		return headless.New(teamStore.LogDir())
	default:
		return inprocess.NewClient(inprocess.ClientOptions{SessionRef: options.SessionRef})
	}
}

// GetOwnPaneID returns the pane in which this process, the supervisor of member, runs.
func GetOwnPaneID(mode backends.Mode, member string) backends.PaneID {
	switch mode {
	case backends.Tmux:
		return backends.PaneID(os.Getenv("TMUX_PANE"))
	case backends.ITerm2:
		_, sessionID, _ := strings.Cut(os.Getenv("ITERM_SESSION_ID"), ":")
		return backends.PaneID(sessionID)
	default:
		return backends.PaneID(member)
	}
}
