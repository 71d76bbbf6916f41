package pane

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"teams/backends"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/launcher/mode"
	"teams/team"
	"teams/team/store"
)

const (
	// The process that opens panes needs baseFileDescriptorCount descriptors, and for each member
	// one for its process handle, one for its lease and, in in-process mode, one for its pty.
	baseFileDescriptorCount   = 32
	memberFileDescriptorCount = 3

	// The size of the output that is kept with a member's failure.
	capturedLineCount = 15
	maxCapturedBytes  = 4 << 10
)

// Manager opens, labels and closes the panes of one run, and signals their processes.
type Manager struct {
	store      *store.Store
	run        team.Run
	getBackend func() backends.Backend // returns nil while the backend cannot be reached
	tracker    *proc.Tracker           // nil unless TrackOwnProcesses needs one
}

// NewManager returns the Manager of the process that starts run in backend.
func NewManager(teamStore *store.Store, run team.Run, backend backends.Backend) *Manager {
	return &Manager{store: teamStore, run: run, getBackend: func() backends.Backend { return backend }}
}

// Connect returns a Manager for a run that another process started. Its methods that use
// the backend must not be called concurrently.
func Connect(teamStore *store.Store, run team.Run) *Manager {
	var backend backends.Backend
	return &Manager{store: teamStore, run: run, getBackend: func() backends.Backend {
		if backend == nil {
			backend = mode.ConnectBackend(teamStore, run)
		}
		return backend
	}}
}

// IsConnected reports whether this process can reach the panes. Open, SaveSessionRef,
// SetLabel and Attach require it. Once true, it stays true.
func (m *Manager) IsConnected() bool { return m.getBackend() != nil }

// Open starts a supervisor, in a new pane, for each of members.
func (m *Manager) Open(ctx context.Context, roster *team.Roster, members []team.Member) error {
	if err := checkFileLimit(roster); err != nil {
		return err
	}
	spec := Spec{Team: m.store.Location(), RunID: m.run.ID, Env: captureEnv()}
	panes := make([]backends.PaneSpec, len(members))
	for index, member := range members {
		spec.Member = member.Name
		specPath := m.store.SpecPath(member.Name)
		if err := spec.write(specPath); err != nil {
			return err
		}
		panes[index] = backends.PaneSpec{
			Argv:  []string{GetExecutablePath(m.store), identity.SupervisorCommand, specPath},
			Lead:  member.Name == roster.Lead,
			Label: buildStartLabel(member),
		}
	}
	return m.openPanes(ctx, panes)
}

// checkFileLimit refuses a team that would exhaust this process's file descriptors. Without
// a free one, the process could neither observe the members nor terminate them.
func checkFileLimit(roster *team.Roster) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the open file limit: %w", err)
	}
	var memberCount uint64
	for _, member := range roster.Members {
		if !member.StopRequested {
			memberCount++
		}
	}
	if required := baseFileDescriptorCount + memberFileDescriptorCount*memberCount; limit.Cur < required {
		return fmt.Errorf("%d member(s) need %d open files, and the limit is %d; raise it with `ulimit -n %[2]d`, or use fewer members",
			memberCount, required, limit.Cur)
	}
	return nil
}

// SaveSessionRef stores where the panes are, so that other processes can Connect.
func (m *Manager) SaveSessionRef(ctx context.Context) error {
	ref := m.getBackend().GetSessionRef()
	if ref == m.store.ReadSessionRef() {
		return nil
	}
	return m.store.WriteSessionRef(ctx, ref)
}

// SetLabel changes a pane's border or title.
func (m *Manager) SetLabel(ctx context.Context, id backends.PaneID, label backends.Label) error {
	return m.getBackend().SetLabel(ctx, id, label)
}

// Attach shows the user a pane, or the team if id is empty.
func (m *Manager) Attach(ctx context.Context, id backends.PaneID) error {
	return m.getBackend().Attach(ctx, id)
}

// CaptureOutput returns the last non-blank lines of a pane, or "" if they cannot be read.
func (m *Manager) CaptureOutput(ctx context.Context, id backends.PaneID) string {
	if id == "" || !m.IsConnected() {
		return ""
	}
	contents, err := m.getBackend().CapturePane(ctx, id)
	logging.DebugOnError(err, "capture pane", "pane", id)
	lines := slices.DeleteFunc(strings.Split(contents, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	return team.Truncate(strings.Join(lines[max(0, len(lines)-capturedLineCount):], "\n"), maxCapturedBytes)
}

// Close closes the panes of members whose supervisors have exited. A pane normally closes by itself.
func (m *Manager) Close(ctx context.Context, members []team.Member) {
	if !m.IsConnected() {
		return
	}
	var ids []backends.PaneID
	for _, member := range members {
		status := m.store.Statuses().Read(member.Name)
		if status.RunID == m.run.ID && status.Pane != "" && status.Pane != m.run.Adoption.Pane {
			ids = append(ids, status.Pane)
		}
	}
	logging.DebugOnError(m.getBackend().Close(ctx, ids), "close panes")
}

// GetSpecTime returns when member's spec was written, if no supervisor has used it yet.
func (m *Manager) GetSpecTime(member string) (writtenAt time.Time, exists bool) {
	info, err := os.Stat(m.store.SpecPath(member))
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// RemoveSpec deletes member's spec, so that a pane that starts later exits at once.
func (m *Manager) RemoveSpec(member string) {
	m.RemoveVariables(member)
	if err := os.Remove(m.store.SpecPath(member)); !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "remove spec", "member", member)
	}
}
