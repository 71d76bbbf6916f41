package runner

import (
	"context"
	"errors"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

// resetContext starts a new context in receiver. After a failure the delivery proceeds in the old one, which loses nothing.
func resetContext(ctx context.Context, session MemberSession, receiver agent.Receiver) {
	resetter, canReset := receiver.(agent.ContextResetter)
	if !canReset {
		return
	}
	sessionID, err := resetter.ResetContext(ctx)
	if err == nil {
		err = session.ReportEvent(ctx, AgentEvent{Kind: ContextReset, SessionID: sessionID})
	}
	logging.WarnOnError(err, "start a new context")
}

// ReportContext implements agent.Supervisor.
func (a *attempt) ReportContext(sample team.ContextSample) {
	a.reportActivity(AgentEvent{Kind: ContextSampled, Sample: sample})
}

// ReportUserPrompt implements agent.Supervisor.
func (a *attempt) ReportUserPrompt(text string) {
	a.reportEvent(AgentEvent{Kind: UserPrompted, Prompt: text})
}

// WaitForPromptCache implements agent.Supervisor.
func (a *attempt) WaitForPromptCache(ctx context.Context) {
	logging.DebugOnError(a.session.WaitForPromptCache(ctx), "wait for the prompt cache")
}

// ResetContext implements agent.ContextResetter.
func (r monitoredReceiver) ResetContext(ctx context.Context) (string, error) {
	resetter, canReset := r.receiver.(agent.ContextResetter)
	if !canReset {
		return "", errors.ErrUnsupported
	}
	return resetter.ResetContext(ctx)
}
