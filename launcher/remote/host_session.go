package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/ports"
	"teams/internal/proc"
	"teams/internal/remoteclone"
	"teams/internal/remotecmd"
	"teams/internal/rpc"
	"teams/internal/worktree"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

// memberKeyVar marks a member's processes, so that a later session finds those of a killed one.
const memberKeyVar = "TEAMS_REMOTE_MEMBER"

// hostSession is the host's side of one session. It implements hostAPI.
type hostSession struct {
	rootDir, sessionDir string
	isEphemeral         bool
	getAdapter          func(team.Agent) agent.Adapter
	peer                *rpc.Peer

	// stopRequests receives the reason for stopping the member, which is nil for Stop. It may precede Run.
	stopRequests chan error
	memberExited chan struct{}

	// Prepare sets these.
	spec         memberSpec
	unlockMember func()
	// portReservation is retained so that the garbage collector does not close its socket.
	portReservation ports.Reservation
	terminal        *hostTerminal
	clone           remoteclone.Host
}

func (h *hostSession) newServer() *rpc.Server {
	server := rpc.NewServer()
	server.Register[hostAPI](h)
	server.Register[remoteclone.API](&h.clone)
	server.RegisterStream(terminalStream, func(ctx context.Context, stream net.Conn) error {
		h.terminal.relay(ctx, stream, h.memberExited)
		return nil
	})
	return server
}

// loadEnv gives this process the environment of the host's user, with this executable first on the PATH.
func (h *hostSession) loadEnv(ctx context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if h.isEphemeral {
		err = ensureWritableHome(h.rootDir)
	} else {
		err = loadLoginEnv(ctx, executable)
	}
	return errors.Join(err, os.Mkdir(filepath.Dir(h.getExecutablePath()), 0o700), os.Symlink(executable, h.getExecutablePath()))
}

func (h *hostSession) getExecutablePath() string { return filepath.Join(h.sessionDir, "bin", "teams") }

func getGitProgram() agent.Program { return agent.Program{Name: "git", MinVersion: "2.38"} }

func (h *hostSession) Inspect(ctx context.Context) ([]ProgramReport, error) {
	if err := h.loadEnv(ctx); err != nil {
		return nil, err
	}
	kinds := []team.Agent{"git", team.Claude, team.Codex, team.OpenCode, team.Gemini}
	reports := make([]ProgramReport, len(kinds))
	var probes sync.WaitGroup
	for index, kind := range kinds {
		getVersion := getGitProgram().GetVersion
		if adapter := h.getAdapter(kind); adapter != nil {
			getVersion = adapter.GetVersion
		}
		probes.Go(func() {
			version, err := getVersion(ctx, team.Member{Agent: kind})
			reports[index] = ProgramReport{Name: string(kind), Version: version}
			if err != nil {
				reports[index].Error = err.Error()
			}
		})
	}
	probes.Wait()
	return reports, nil
}

func (h *hostSession) Prepare(ctx context.Context, spec memberSpec) (err error) {
	h.spec = spec
	teamDir := filepath.Join(h.rootDir, "teams", spec.TeamKey)
	memberDir := filepath.Join(teamDir, "sessions", spec.Member.Name)
	if err := cmp.Or(h.loadEnv(ctx), h.supersedeEarlierSession(ctx, memberDir)); err != nil {
		return err
	}
	h.reservePorts(memberDir)
	member := spec.Member
	member.Dir = memberDir
	if err := getGitProgram().CheckInstalled(team.Member{}); err != nil {
		return err
	}
	if adapter := h.getAdapter(member.Agent); adapter != nil {
		if err := adapter.Validate(member); err != nil {
			return err
		}
	}
	h.clone = remoteclone.Host{
		Launcher: h.peer, Config: spec.Clone, Member: member.Name, Setup: spec.Setup,
		Env: h.buildMemberEnv(member), BaseEnv: h.buildMemberEnv(team.Member{}),
		Repo: worktree.Repo{
			Project:      filepath.Join(h.rootDir, "projects", spec.ProjectKey),
			Root:         filepath.Join(teamDir, "worktrees"),
			BranchPrefix: spec.BranchPrefix,
		},
	}
	h.terminal, err = openHostTerminal(spec.Terminal)
	return err
}

// supersedeEarlierSession acquires the member's lock, which this process holds until it exits.
func (h *hostSession) supersedeEarlierSession(ctx context.Context, memberDir string) error {
	if err := os.MkdirAll(memberDir, 0o700); err != nil {
		return err
	}
	pidPath := filepath.Join(memberDir, "session.pid")
	lockPath := filepath.Join(memberDir, "session.lock")
	earlierPID := readPIDFile(pidPath)
	probe := flock.New(lockPath)
	isFree, err := probe.TryLock()
	if err := errors.Join(err, probe.Close()); err != nil {
		return err
	}
	if !isFree && earlierPID != 0 {
		logging.DebugOnError(syscall.Kill(earlierPID, supersededSignal), "signal earlier session")
	}
	lockCtx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	h.unlockMember, err = store.LockFile(lockCtx, lockPath)
	if err != nil {
		return err
	}
	if earlierPID != 0 {
		proc.Terminate(func() []int { return proc.FindByEnv(h.formatMemberMarker()) }, 0)
	}
	return writePIDFile(pidPath)
}

func (h *hostSession) formatMemberMarker() string {
	return memberKeyVar + "=" + h.spec.TeamKey + "/" + h.spec.Member.Name
}

// buildIdentityEnv returns the variables with which a process belongs to the member.
func (h *hostSession) buildIdentityEnv() []string {
	return append(slices.Clone(h.spec.Env), h.formatMemberMarker(), remotecmd.SocketVar+"="+filepath.Join(h.sessionDir, commandSocket))
}

func (h *hostSession) buildMemberEnv(member team.Member) []string {
	env := append(agent.BuildEnv(member), h.buildIdentityEnv()...)
	return append(env, "PATH="+filepath.Dir(h.getExecutablePath())+":"+agent.Getenv(env, "PATH"))
}

func (h *hostSession) Run(ctx context.Context) (runResult, error) {
	defer close(h.memberExited)
	defer func() { logging.WarnOnError(redirectToNull(), "close terminal") }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(<-h.stopRequests) }()
	commands, err := listenAndServe(filepath.Join(h.sessionDir, commandSocket), h.forwardCommand)
	if err != nil {
		return runResult{}, err
	}
	defer commands.Close()
	go proc.ContinueAfterSuspension()
	env := h.buildMemberEnv(h.spec.Member)
	session := sessionClient{peer: h.peer, workDir: filepath.Join(h.clone.Repo.WorktreeDir(h.spec.Member.Name), h.spec.Member.Dir)}
	err = runner.Run(ctx, runner.Config{
		TeamName:          h.spec.TeamName,
		Member:            h.spec.Member,
		Adapter:           h.getAdapter(h.spec.Member.Agent),
		GetAdapter:        h.getAdapter,
		Headless:          h.spec.Terminal == nil,
		Env:               env,
		MCPCommand:        []string{h.getExecutablePath(), "mcp"},
		MCPEnv:            append(h.buildIdentityEnv(), "HOME="+os.Getenv("HOME"), "PATH="+agent.Getenv(env, "PATH")),
		RuntimeDirPattern: filepath.Join(h.sessionDir, "agent-*"),
		ListProcesses:     listDescendants,
		TerminateProcesses: func(gracePeriod time.Duration) {
			h.clone.InterruptCommands(func() { terminateDescendants(gracePeriod) })
		},
	}, session)
	return runResult{IsEvicted: errors.Is(context.Cause(ctx), errEvicted)}, err
}

// forwardCommand connects a client of package remotecmd to the supervisor. It can reach nothing but commandStream.
func (h *hostSession) forwardCommand(client net.Conn) {
	stream, err := h.peer.OpenStream(commandStream)
	if err != nil {
		logging.DebugOnError(errors.Join(err, client.Close()), "forward command")
		return
	}
	joinStreams(stream, client)
	copyUntilClosed(io.Discard, stream)
}

func (h *hostSession) Stop(context.Context) error {
	h.stopMember(nil)
	return nil
}

func (h *hostSession) stopMember(reason error) {
	select {
	case h.stopRequests <- reason:
	default:
	}
}

func (h *hostSession) Resize(_ context.Context, size terminalSize) error {
	return h.terminal.resize(size)
}
