package claude

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"teams/internal/agent"
)

const (
	// killedCommandTimeout is how long Claude Code has to notice that its command was killed.
	killedCommandTimeout = time.Second
	// abortRetryDelay is how long an abort may take to end the turn before it is repeated.
	abortRetryDelay = time.Second
)

type interruptRequest struct {
	Type      string `json:"type"`
	RequestID string `json:"request_id"`
	Request   struct {
		Subtype string `json:"subtype"`
	} `json:"request"`
}

// Interrupt implements agent.Interrupter.
func (s *session) Interrupt(ctx context.Context, killCommand agent.CommandKiller) error {
	commandStarts := map[string]time.Time{}
	isInTurn := false
	s.update(func() {
		isInTurn = s.isInTurn()
		s.isInterrupting = isInTurn
		s.scanTranscript()
		for _, call := range s.runningCalls {
			if startedAt, isCommand := s.background.commandStarts[call.Subject]; isCommand {
				commandStarts[call.Subject] = startedAt
			}
		}
	})
	if !isInTurn {
		return nil
	}
	killCommands := func() (found bool) {
		for command, startedAt := range commandStarts {
			found = killCommand(command, startedAt) || found
		}
		return found
	}
	if !s.config.Headless {
		return s.interruptThroughMod(ctx, killCommands)
	}
	request := interruptRequest{Type: "control_request", RequestID: rand.Text()}
	request.Request.Subtype = "interrupt"
	if err := writeJSONLineContext(ctx, s.stdin, request); err != nil {
		return err
	}
	s.waitUntil(ctx, s.isInterruptFinished)
	killCommands()
	return nil
}

// interruptThroughMod kills the commands first. An abort would move them to the background, where their end starts a new turn.
func (s *session) interruptThroughMod(ctx context.Context, killCommands func() bool) error {
	if err := s.runModCommand(ctx, modAbortAfterTools); err != nil {
		return err
	}
	if killCommands() && s.waitUntilOrTimeout(ctx, killedCommandTimeout, s.isInterruptFinished) {
		return nil
	}
	for { // the mod learns of a turn later than the prompt's hook does
		err := s.runModCommand(ctx, modAbort)
		if s.waitUntilOrTimeout(ctx, abortRetryDelay, s.isInterruptFinished) {
			return nil
		}
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func (s *session) isInterruptFinished() bool { return !s.isInterrupting }

// endInterruptedTurn ends the turn, if Interrupt is waiting for that. An abort fires no hook.
func (s *session) endInterruptedTurn() {
	if s.isInterrupting && s.isInTurn() {
		s.endTurn(agent.TurnEnd{Interrupted: true})
	}
}

func (s *session) handleModAborted(context.Context, struct{}) struct{} {
	s.update(s.endInterruptedTurn)
	return struct{}{}
}
