package claude

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"teams/internal/logging"
	"teams/internal/proc"
)

const (
	// mcpStartTimeout bounds the wait for the MCP server, within SessionStart's own timeout.
	mcpStartTimeout = time.Minute
	// sessionStartTimeout is how long SessionStart may follow the start of the MCP server.
	sessionStartTimeout = 15 * time.Second
	// mcpReconnectGracePeriod distinguishes a server that crashed from one that exits
	// with Claude Code, or that the user is reconnecting.
	mcpReconnectGracePeriod = time.Second
)

// detectStartupDialog reports a dialog that blocks the start. No hook runs before the
// trust, login and bypass dialogs are answered, so they are detected by process pid
// sleeping. A process that is only slow, on a loaded machine, stays runnable.
func (s *session) detectStartupDialog(ctx context.Context, pid int) {
	const (
		sampleInterval      = 100 * time.Millisecond
		sleepingSampleLimit = 15
		runnablePenalty     = 2
	)
	hasStarted := func() bool { return s.started || s.mcpServerCount > 0 }
	for sleepingSamples := 0; sleepingSamples < sleepingSampleLimit; {
		if s.waitUntilOrTimeout(ctx, sampleInterval, hasStarted) || ctx.Err() != nil {
			return
		}
		if proc.IsRunnable(pid) {
			sleepingSamples = max(sleepingSamples-runnablePenalty, 0)
		} else {
			sleepingSamples++
		}
	}
	s.update(func() {
		if !hasStarted() {
			s.setBlockedReason("Claude Code shows a startup dialog, such as directory trust or login")
		}
	})
}

// handleSessionStart blocks Claude Code until it has loaded the team's tools. Otherwise
// its first model request can be sent without them.
func (s *session) handleSessionStart(ctx context.Context, event processHookEvent, handshake hookHandshake) {
	isFirstStart := false
	s.update(func() {
		isFirstStart = !s.started
		s.started = true
		s.messageSocket = handshake.MessageSocket
		if isFirstStart {
			if s.config.ForkedSessionID != "" { // the copied entries are the lead's usage
				s.transcript.runStartedAt = time.Now()
			}
			s.setBlockedReason("")
			go s.watchStatusFile(ctx, handshake.ClaudePID)
		}
		s.supervisor.SetModel(event.Model)
		s.switchTranscript(event.SessionID, event.TranscriptPath)
		if isFirstStart {
			s.excludeForkedCost()
		}
	})
	if !isFirstStart {
		return
	}
	if !s.waitUntilOrTimeout(ctx, mcpStartTimeout, s.hasMCPServer) {
		s.abortRun(errors.New(`claude did not start the MCP server "teams"; ` +
			"check that no setting such as allowedMcpServers or deniedMcpServers blocks it"))
		return
	}
	if prompt := s.config.InitialPrompt; s.config.Headless && prompt != "" {
		message := newUserMessage(prompt, strings.HasPrefix(strings.TrimSpace(prompt), "/"))
		if isCommandGoal(s.config) {
			message = newUserMessage(strings.TrimSpace(prompt), false)
		}
		// Claude Code may not read its input until this hook has returned.
		go func() { logging.WarnOnError(writeJSONLine(s.stdin, message), "write initial prompt") }()
	}
	s.update(func() { s.supervisor.ReportReady(s) })
}

func (s *session) hasMCPServer() bool { return s.mcpServerCount > 0 }

// monitorMCPServer tracks one process of the MCP server, which holds conn open until it exits.
func (s *session) monitorMCPServer(ctx context.Context, conn net.Conn) {
	s.update(func() { s.mcpServerCount++ })
	s.updateAfter(sessionStartTimeout, func() {
		if !s.started {
			s.abortRun(errors.New("claude runs no hooks, but " + hooksRequiredReason +
				"; check that no setting such as disableAllHooks disables them"))
		}
	})
	readUntilEOF(conn)
	s.update(func() { s.mcpServerCount-- })
	// Without the server the member has neither the team's tools nor file leases, and
	// only a restart reliably restores it.
	if !s.waitUntilOrTimeout(ctx, mcpReconnectGracePeriod, s.hasMCPServer) {
		s.abortRun(errors.New("claude lost the team's tools, because their MCP server exited"))
	}
}
