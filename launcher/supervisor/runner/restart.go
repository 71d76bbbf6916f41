package runner

import (
	"context"
	"time"

	"teams/internal/logging"
)

// watchForRestart returns a context that is also cancelled by a restart request. stop cancels
// it, and reports whether there was such a request.
func watchForRestart(ctx context.Context, session MemberSession) (attemptCtx context.Context, stop func() bool) {
	attemptCtx, cancel := context.WithCancel(ctx)
	requested := make(chan bool, 1)
	go func() {
		err := session.WaitForRestart(attemptCtx)
		logging.DebugOnError(err, "wait for a restart request")
		if err == nil {
			cancel()
		}
		requested <- err == nil
	}()
	return attemptCtx, func() bool {
		cancel()
		return <-requested && ctx.Err() == nil
	}
}

// withChoice returns c with the agent and model that attemptConfig selects.
func (c Config) withChoice(attemptConfig AttemptConfig) Config {
	choice := attemptConfig.Choice
	if choice.Agent == "" {
		return c
	}
	if choice.Agent != c.Member.Agent {
		c.Adapter = c.GetAdapter(choice.Agent)
	}
	c.Member = c.Member.WithChoice(choice)
	return c
}

// ReportRetry implements agent.Supervisor.
func (a *attempt) ReportRetry(cause string, retryAt time.Time) {
	a.reportActivity(AgentEvent{Kind: RequestRetried, Reason: cause, RetryAt: retryAt})
}

// ReportResponse implements agent.Supervisor.
func (a *attempt) ReportResponse() { a.reportActivity(AgentEvent{Kind: ModelResponded}) }
