package pane

import (
	"context"
	"os"
	"path/filepath"

	"teams/backends"
	"teams/backends/inprocess"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// ServerCommand is the first argument of the pane server of in-process mode.
const ServerCommand = "pane-server"

// maxSocketPathLength is below the limits of Linux and macOS.
const maxSocketPathLength = 100

// NewInProcessManager returns the Manager of the process that starts an in-process run. Its
// first Open starts the pane server. willAttach means that this process's terminal will show the team.
func NewInProcessManager(teamStore *store.Store, run team.Run, willAttach bool) (*Manager, error) {
	manager := NewManager(teamStore, run, nil)
	const socketName = "panes.sock"
	socketPath := filepath.Join(teamStore.RunDir(), socketName)
	if len(socketPath) > maxSocketPathLength {
		directory, err := os.MkdirTemp(filepath.Split(manager.GetRuntimeDirPattern()))
		if err != nil {
			return manager, err
		}
		socketPath = filepath.Join(directory, socketName)
	}
	return NewManager(teamStore, run, inprocess.NewClient(inprocess.ClientOptions{
		SessionRef: backends.SessionRef{Socket: socketPath, RunID: run.ID},
		ServerArgv: []string{GetExecutablePath(teamStore), ServerCommand, teamStore.Name},
		CrashLog:   filepath.Join(teamStore.RunDir(), "pane-server.stderr"),
		WillAttach: willAttach,
	})), nil
}

// NotifyClients sends a desktop notification through each terminal that is attached to an in-process team.
func (m *Manager) NotifyClients(ctx context.Context, text string, ringBell bool) {
	if client, isInProcess := m.getBackend().(*inprocess.Client); isInProcess {
		logging.DebugOnError(client.Notify(ctx, text, ringBell), "notify attached terminals")
	}
}

// ShowView updates the panel of an in-process team. It reports whether the panes have one.
func (m *Manager) ShowView(ctx context.Context, view *team.View) (hasPanel bool) {
	client, hasPanel := m.getBackend().(*inprocess.Client)
	if !hasPanel {
		return false
	}
	rows := make([]inprocess.Row, len(view.Members))
	for index, member := range view.Members {
		rows[index] = inprocess.Row{Label: member.Label(), Unread: member.UnreadCount}
	}
	logging.DebugOnError(client.SetRows(ctx, rows), "update panel")
	return true
}
