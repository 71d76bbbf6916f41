package claude

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/prompt"
	"teams/team"
)

// contextState tracks the operations that save model requests and input.
type contextState struct {
	isResetting    bool            // a /clear is the session's own, and not the user's
	promptEntryIDs map[string]bool // the transcript entries that the user wrote
	// earlyEnd is set from the task update that ends the turn until the turn's Stop event.
	earlyEnd *earlyTurnEnd
}

// earlyTurnEnd is a turn that ends without a closing request.
type earlyTurnEnd struct {
	// settledCallIDs are the calls of the last reply whose results the model need not read.
	settledCallIDs   map[string]bool
	hasUnreadResults bool
}

// The events that the mod posts.
type (
	modHistory struct {
		Bytes int64 `json:"bytes"`
	}
	modTaskUpdate struct {
		CallID string `json:"callId"`
		Result string `json:"result"`
	}
	modCalls struct {
		// CallIDs are the calls of one reply, except the messages that were sent.
		CallIDs []string `json:"callIds"`
	}
	modStop struct {
		BlockReason string `json:"block"`
	}
)

func (s *session) reportContext(sample team.ContextSample) {
	sample.CanEndTurn = s.mod.conn != nil && !s.isAdopted // so the user's own session is never cleared
	sample.CanReset = sample.CanEndTurn || s.config.Headless
	s.supervisor.ReportContext(sample)
}

// sampleRequest reports the input of the request that entry answers, once for each response.
func (s *session) sampleRequest(entry *transcriptEntry) {
	usage := entry.Message.Usage
	if _, isCounted := s.transcript.countedUsage[entry.Message.ID]; entry.Type == "assistant" && !isCounted && usage != (tokenCounts{}) {
		s.reportContext(team.ContextSample{PromptTokens: usage.Input + usage.CacheRead + usage.CacheWrite, CacheReadTokens: usage.CacheRead})
	}
}

// handleModHistory reports the context's size before a task update. The transcript lags behind it.
func (s *session) handleModHistory(_ context.Context, history modHistory) struct{} {
	s.update(func() {
		s.scanTranscript()
		s.reportContext(team.ContextSample{HistoryBytes: history.Bytes})
	})
	return struct{}{}
}

// handleModTaskUpdate reports whether the turn ends with update.
func (s *session) handleModTaskUpdate(_ context.Context, update modTaskUpdate) (endsTurn bool) {
	endsTurn = strings.HasSuffix(update.Result, prompt.EndTurnInstruction)
	s.update(func() {
		if !endsTurn {
			return
		}
		if s.context.earlyEnd == nil {
			s.context.earlyEnd = &earlyTurnEnd{settledCallIDs: map[string]bool{}}
		}
		s.context.earlyEnd.settledCallIDs[update.CallID] = true
	})
	return endsTurn
}

func (s *session) handleModCalls(_ context.Context, calls modCalls) struct{} {
	s.update(func() {
		for _, callID := range calls.CallIDs {
			if end := s.context.earlyEnd; end != nil && !end.settledCallIDs[callID] {
				end.hasUnreadResults = true
			}
		}
	})
	return struct{}{}
}

// handleModStop follows the Stop hooks of a turn that ends early. Claude Code ignores their
// refusal then, so the supervisor delivers it, as it does a notice of unread results.
func (s *session) handleModStop(_ context.Context, stop modStop) struct{} {
	s.update(func() {
		end := s.context.earlyEnd
		if end == nil {
			return
		}
		s.context.earlyEnd = nil
		s.scanTranscript() // a prompt that the user typed must be recorded before a reset
		if s.pendingTurnEnd == nil {
			s.pendingTurnEnd = &agent.TurnEnd{}
		}
		switch {
		case stop.BlockReason != "":
			s.pendingTurnEnd.Feedback = prompt.FormatStopHookFeedback(stop.BlockReason)
		case end.hasUnreadResults:
			s.pendingTurnEnd.Feedback = prompt.UnreadResultsNotice
		}
		s.confirmTurnEnd()
	})
	return struct{}{}
}

// ResetContext implements agent.ContextResetter.
func (s *session) ResetContext(ctx context.Context) (sessionID string, err error) {
	startedAt := time.Now()
	var previousID string
	s.update(func() {
		previousID = s.transcript.sessionID
		s.context.isResetting = true
	})
	defer s.update(func() { s.context.isResetting = false })
	err = s.runModCommand(ctx, modClear)
	if errors.Is(err, errModUnavailable) && s.config.Headless {
		err = writeJSONLineContext(ctx, s.stdin, newUserMessage("/clear", false))
	}
	if err != nil {
		return "", err
	}
	hasStarted := s.waitUntilOrTimeout(ctx, sessionStartTimeout, func() bool {
		sessionID = s.transcript.sessionID
		return sessionID != previousID
	})
	if !hasStarted {
		return "", errors.New("claude started no session after /clear")
	}
	slog.Debug("context reset", "session", sessionID, "duration", time.Since(startedAt))
	return sessionID, nil
}

// isResetting does not require s.mu.
func (s *session) isResetting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.context.isResetting
}

// handleUserPromptSubmit holds back the initial prompt until its prefix is cached.
func (s *session) handleUserPromptSubmit(ctx context.Context, event mcpHookEvent, respond func(hookOutput)) {
	s.mu.Lock()
	isInitialPrompt := !s.initialPromptReceived
	s.mu.Unlock()
	if isInitialPrompt {
		s.supervisor.WaitForPromptCache(ctx)
	}
	s.update(func() { s.handleHookEvent(event, s.buildPromptOutput(event), respond) })
}
