package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/proc"
	"teams/internal/resumable"
	"teams/internal/rpc"
	"teams/launcher/runtime"
	"teams/team"
)

const (
	// The sockets in a session's directory.
	attachSocket  = "attach"
	commandSocket = "command"
	// supersededSignal makes a session exit because the member has a new one.
	supersededSignal = syscall.SIGUSR1
	// evictionTimeout is how long a host that is shutting down waits for the launching machine to fetch the work.
	evictionTimeout = 25 * time.Second
)

// Serve is the command `teams remote ARGS`, which runtime.Connect starts on a host. getAdapter
// returns nil for a command member. It takes over the process's standard streams and environment.
func Serve(ctx context.Context, args []string, getAdapter func(team.Agent) agent.Adapter) error {
	switch {
	case len(args) == 1 && args[0] == envCommand:
		return printEnv()
	case len(args) == 3 && args[0] == attachCommand:
		return attachToSession(getSessionDir(args[1], args[2]))
	case len(args) == 4 && args[0] == serveCommand:
		lease, err := time.ParseDuration(args[3])
		if err != nil {
			return err
		}
		host := &hostSession{
			rootDir: pathutil.Resolve(os.Getenv(runtime.RootDirVar)), sessionDir: getSessionDir(args[1], args[2]),
			isEphemeral: args[2] == ephemeralHost, getAdapter: getAdapter, unlockMember: func() {},
			stopRequests: make(chan error, 1), memberExited: make(chan struct{}),
		}
		return host.serve(ctx, lease)
	}
	return errkind.Usage.Errorf("teams remote is an internal command that runs on a member's host; see teams --help")
}

// getSessionDir returns a short path, because it contains sockets. A pod's /tmp may be read-only.
func getSessionDir(sessionID, kind string) string {
	if kind == ephemeralHost {
		return filepath.Join(os.Getenv(runtime.RootDirVar), sessionID)
	}
	return "/tmp/teams-" + sessionID
}

// attachToSession makes this process's stdio the transport of a running session.
func attachToSession(sessionDir string) error {
	conn, err := net.Dial("unix", filepath.Join(sessionDir, attachSocket))
	if err != nil {
		fmt.Println(runtime.NoSessionLine)
		return err
	}
	fmt.Println(runtime.ReadyLine)
	joinStreams(conn, filePair{reader: os.Stdin, writer: os.Stdout})
	return nil
}

// joinStreams copies in both directions, and closes both streams when the first has no more data.
func joinStreams(first, second io.ReadWriteCloser) {
	go func() {
		copyUntilClosed(first, second)
		logging.DebugOnError(first.Close(), "close stream")
	}()
	copyUntilClosed(second, first)
	logging.DebugOnError(errors.Join(first.Close(), second.Close()), "close streams")
}

// serve returns when the launching machine ends the session or its lease expires. It leaves no process.
func (h *hostSession) serve(ctx context.Context, lease time.Duration) error {
	// The terminal sends the member's Ctrl+C to this process too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGHUP)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, supersededSignal)
	proc.EnableSubreaper()
	logging.UseDirectory(filepath.Join(h.rootDir, "logs"), "remote")
	if err := os.Mkdir(h.sessionDir, 0o700); err != nil {
		return err
	}
	defer func() { logging.WarnOnError(os.RemoveAll(h.sessionDir), "remove session directory") }()
	if h.isEphemeral {
		fifo, err := holdInstance(h.rootDir)
		if err != nil {
			return err
		}
		defer fifo.Close()
	}
	conn := resumable.New(lease)
	serveTransport := func(transport io.ReadWriteCloser) { logging.DebugOnError(conn.Serve(transport), "serve transport") }
	attachments, err := listenAndServe(filepath.Join(h.sessionDir, attachSocket), func(transport net.Conn) { serveTransport(transport) })
	if err != nil {
		return err
	}
	defer attachments.Close()
	h.peer, err = rpc.NewPeer(conn, false)
	if err != nil {
		return err
	}
	fmt.Println(runtime.ReadyLine)
	stdio, err := detachStdio()
	if err != nil {
		return err
	}
	go serveTransport(stdio)

	go func() {
		for received := range signals {
			h.stopMember(errEvicted)
			if received == supersededSignal {
				conn.Abort(errEvicted)
			}
			time.AfterFunc(evictionTimeout, func() { conn.Abort(errEvicted) })
		}
	}()
	h.newServer().Serve(ctx, h.peer)
	terminateDescendants(0)
	h.unlockMember()
	return nil
}

var errEvicted = errors.New("its host is shutting down")

// listenAndServe calls handle, in a new goroutine, for each connection to the Unix socket at path.
func listenAndServe(path string, handle func(net.Conn)) (io.Closer, error) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				logging.DebugOnError(err, "accept connection")
				return
			}
			go handle(conn)
		}
	}()
	return listener, nil
}

// holdInstance keeps the pod or container running until the returned file is closed; see runtime.InstanceFIFO.
func holdInstance(rootDir string) (*os.File, error) {
	path := filepath.Join(rootDir, runtime.InstanceFIFO)
	if err := syscall.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("create %s: %w", path, err)
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	startupPath := filepath.Join(rootDir, runtime.StartupPIDFile)
	if pid := readPIDFile(startupPath); pid != 0 {
		logging.WarnOnError(errors.Join(os.Remove(startupPath), syscall.Kill(pid, syscall.SIGKILL)), "end start-up timer")
	}
	return fifo, writePIDFile(filepath.Join(rootDir, runtime.InstancePIDFile))
}

// readPIDFile returns 0 if path does not name a process.
func readPIDFile(path string) int {
	text, readErr := os.ReadFile(path)
	pid, parseErr := strconv.Atoi(strings.TrimSpace(string(text)))
	logging.DebugOnError(errors.Join(readErr, parseErr), "read pid file")
	return max(pid, 0)
}

func writePIDFile(path string) error {
	return os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o600)
}

func terminateDescendants(gracePeriod time.Duration) {
	proc.Terminate(listDescendants, gracePeriod)
}

func listDescendants() []int { return proc.ListDescendants(os.Getpid(), nil) }
