package claude

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/sanitize"
)

// exitGracePeriod is how long Claude Code has to save its session and exit after SIGTERM.
const exitGracePeriod = 3 * time.Second

// connectionHandler serves one connection. The caller closes conn.
type connectionHandler func(ctx context.Context, conn net.Conn)

// Run implements agent.Adapter.
func (Adapter) Run(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	if config.SessionID != "" && !hasTranscript(getConfigDirectory(config), config.SessionID) {
		return fmt.Errorf("claude has no transcript of session %s; it deletes old sessions", config.SessionID)
	}
	config.InitialPrompt = prependRolePrompt(config)
	if config.InitialPrompt != "" && strings.TrimSpace(config.InitialPrompt) == "" { // it would start no turn
		config.InitialPrompt = ""
		supervisor.AckInitialPrompt()
	}
	if err := writeConfigFiles(config); err != nil {
		return err
	}
	cmd, err := buildCommand(config)
	if err != nil {
		return err
	}
	// The session outlives ctx, because hooks still run during the exit grace period.
	sessionCtx, cancelSession := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSession()
	session := newSession(sessionCtx, cancelSession, config, supervisor)
	defer session.close()
	for socketName, handler := range map[string]connectionHandler{
		processHookSocket: session.serveProcessHook,
		mcpReadySocket:    session.monitorMCPServer,
		mcpHookSocket:     session.serveMCPHook,
	} {
		listener, err := net.Listen("unix", filepath.Join(config.RuntimeDir, socketName))
		if err != nil {
			return err
		}
		defer listener.Close()
		go acceptConnections(sessionCtx, listener, handler)
	}
	if err := session.listenForMod(sessionCtx); err != nil {
		return err
	}
	if err := session.startProcess(sessionCtx, cmd); err != nil {
		return err
	}
	return session.waitForExit(ctx, cmd)
}

// startProcess connects cmd's streams and starts it. The caller must not hold s.mu.
func (s *session) startProcess(ctx context.Context, cmd *exec.Cmd) error {
	cmd.Stderr = io.MultiWriter(&s.outputTail, os.Stderr)
	cmd.WaitDelay = 200 * time.Millisecond
	if s.config.Headless {
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		s.stdin = stdin
		cmd.Stdout = &lineWriter{handleLine: func(line []byte) { s.handleStreamLine(ctx, line) }}
	} else if isCommandGoal(s.config) {
		cmd.Args = append(cmd.Args, "--", strings.TrimSpace(s.config.InitialPrompt))
	} else if s.config.InitialPrompt != "" {
		// Piped text is the user's first prompt, and never a command. Unlike an
		// argument it has no size limit and is not visible in ps.
		cmd.Stdin = strings.NewReader(s.config.InitialPrompt)
	}
	if err := s.supervisor.StartProcess(cmd); err != nil {
		return err
	}
	if !s.config.Headless {
		go s.detectStartupDialog(ctx, cmd.Process.Pid)
	}
	return nil
}

// waitForExit waits for cmd, and terminates it if ctx is done or the session fails.
// The caller must not hold s.mu.
func (s *session) waitForExit(ctx context.Context, cmd *exec.Cmd) error {
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var fatalErr error
	select {
	case err := <-exited:
		if err == nil || errors.Is(err, exec.ErrWaitDelay) || ctx.Err() != nil {
			return nil
		}
		if output := s.outputTail.String(); output != "" {
			return fmt.Errorf("claude exited (%w): %s", err, output)
		}
		return fmt.Errorf("claude exited (%w)", err)
	case <-ctx.Done():
	case fatalErr = <-s.fatalErrors:
	}
	s.update(func() { s.terminating = true })
	logging.DebugOnError(cmd.Process.Signal(syscall.SIGTERM), "send SIGTERM to claude")
	select {
	case err := <-exited:
		logging.DebugOnError(err, "wait for claude after SIGTERM")
	case <-time.After(exitGracePeriod):
	}
	return fatalErr
}

// acceptConnections serves listener until it is closed.
func acceptConnections(ctx context.Context, listener net.Listener, handler connectionHandler) {
	const retryDelay = 100 * time.Millisecond
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // temporarily out of file descriptors
			logging.WarnOnError(err, "accept hook connection")
			time.Sleep(retryDelay)
			continue
		}
		go func() {
			defer conn.Close()
			handler(ctx, conn)
		}()
	}
}

// tailBuffer retains the last bytes that are written to it.
type tailBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *tailBuffer) Write(data []byte) (int, error) {
	const maxBytes = 2000
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, data...)
	b.data = b.data[max(0, len(b.data)-maxBytes):]
	return len(data), nil
}

func (b *tailBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return sanitize.Text(strings.TrimSpace(ansi.Strip(string(b.data))))
}
