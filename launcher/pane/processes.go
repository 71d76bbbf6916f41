package pane

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

// The variables by which a member's processes are found after their supervisor has exited.
const (
	runVar    = "TEAMS_RUN"
	memberVar = "TEAMS_SEAT"
)

// maxTempDirLength keeps the paths of the sockets in a runtime directory within the kernel's limit.
const maxTempDirLength = 50

func (m *Manager) formatRunMarker() string { return runVar + "=" + m.run.ID }

func (m *Manager) formatMemberMarker(member string) string {
	return memberVar + "=" + m.run.ID + "/" + member
}

// BuildMemberEnv returns the KEY=value pairs that identify a process as member's.
func (m *Manager) BuildMemberEnv(member string) []string {
	return []string{
		team.TeamVar + "=" + m.store.Name,
		team.MemberVar + "=" + member,
		team.StateDirVar + "=" + m.store.Location().StateDir,
		m.formatRunMarker(),
		m.formatMemberMarker(member),
	}
}

// ListOwnProcesses returns the processes of member, whose supervisor the caller is. A
// supervisor that is also the controller has other members' supervisors as children, which
// are excluded with their descendants.
func (m *Manager) ListOwnProcesses(member string) []int {
	if m.tracker == nil {
		return proc.ListDescendants(os.Getpid(), m.isSupervisor)
	}
	return append(m.tracker.Scan(), proc.FindByEnv(m.formatMemberMarker(member))...)
}

// TrackOwnProcesses makes ListOwnProcesses include the caller's orphaned descendants, until ctx is done.
// It must precede the start of the member's first process.
func (m *Manager) TrackOwnProcesses(ctx context.Context) {
	if proc.SupportsSubreaper {
		proc.EnableSubreaper()
		return
	}
	m.tracker = proc.NewTracker(os.Getpid(), m.isSupervisor)
	go func() { logging.WarnOnError(m.tracker.Watch(ctx), "track member processes") }()
}

func (m *Manager) isSupervisor(pid int) bool {
	teamDir, _ := identity.ParseSupervisorProcess(pid)
	return teamDir == m.store.Dir()
}

// KillMemberProcesses kills the processes of member, but not its supervisor.
func (m *Manager) KillMemberProcesses(member string) {
	proc.Terminate(func() []int { return proc.FindByEnv(m.formatMemberMarker(member)) }, 0)
}

// KillRunProcesses kills the processes of every member of the run.
func (m *Manager) KillRunProcesses() {
	proc.Terminate(func() []int { return proc.FindByEnv(m.formatRunMarker()) }, 0)
}

// StopSupervisors asks the supervisors of members to exit, without a write to the roster.
func (m *Manager) StopSupervisors(members []team.Member) {
	for _, member := range members {
		m.signalSupervisor(member.Name, syscall.SIGTERM)
	}
}

// WaitForExit waits for the supervisors of members, which have been asked to stop. Those that
// are running after killDelay are killed with their members' processes.
func (m *Manager) WaitForExit(ctx context.Context, members []team.Member, killDelay time.Duration) error {
	leases := m.store.Leases()
	killTimer := time.AfterFunc(killDelay, func() {
		for _, member := range members {
			if leases.IsSupervisorRunning(member.Name) || m.findSupervisorPID(member.Name) != 0 {
				m.KillMemberProcesses(member.Name)
				m.signalSupervisor(member.Name, syscall.SIGKILL)
			}
		}
	})
	defer killTimer.Stop()
	for _, member := range members { // in sequence, which needs one file descriptor
		if err := leases.WaitForSupervisorExit(ctx, member.Name); err != nil {
			return err
		}
		for ctx.Err() == nil && m.findSupervisorPID(member.Name) != 0 && !leases.IsSupervisorRunning(member.Name) {
			time.Sleep(time.Millisecond) // it has released its lease, and is exiting
		}
	}
	return ctx.Err()
}

// findSupervisorPID returns 0 unless the process that member's status names is still its supervisor.
func (m *Manager) findSupervisorPID(member string) int {
	pid := m.store.Statuses().Read(member).SupervisorPID
	if pid == 0 {
		return 0
	}
	if teamDir, name := identity.ParseSupervisorProcess(pid); teamDir != m.store.Dir() || name != member {
		return 0
	}
	return pid
}

func (m *Manager) signalSupervisor(member string, signal syscall.Signal) {
	if pid := m.findSupervisorPID(member); pid != 0 {
		logging.DebugOnError(syscall.Kill(pid, signal), "signal supervisor", "member", member)
	}
}

// GetRuntimeDirPattern returns the pattern that matches the run's runtime directories.
func (m *Manager) GetRuntimeDirPattern() string {
	return filepath.Join(getSocketTempDir(), m.formatRuntimeDirPrefix()+"*")
}

func getSocketTempDir() string {
	if directory := os.TempDir(); len(directory) <= maxTempDirLength {
		return directory
	}
	return "/tmp"
}

func (m *Manager) formatRuntimeDirPrefix() string { return "teams-" + m.run.ID + "-" }

// RemoveRuntimeDirs deletes the runtime directories that killed supervisors left, and the pinned executable's.
func (m *Manager) RemoveRuntimeDirs() {
	directories, err := filepath.Glob(m.GetRuntimeDirPattern())
	logging.WarnOnError(err, "list runtime directories")
	if directory := m.findHardLinkDir(); directory != "" { // the process that created it may have had another TMPDIR
		directories = append(directories, directory)
	}
	for _, directory := range directories {
		logging.WarnOnError(os.RemoveAll(directory), "remove runtime directory")
	}
}
