package codex

import (
	"context"
	"encoding/json/v2"

	"teams/internal/logging"
	"teams/team"
)

// reportContext reports the input of one request. Only a headless member can reset its
// context, because no client can make the TUI follow a new thread. The caller holds the mutex.
func (session *session) reportContext(request tokenCounts) {
	session.supervisor.ReportContext(team.ContextSample{
		PromptTokens: request.Input, CacheReadTokens: request.CacheRead, CanReset: session.config.Headless,
	})
}

// ResetContext implements agent.ContextResetter.
func (session *session) ResetContext(ctx context.Context) (string, error) {
	session.mutex.Lock()
	mode := session.mode
	params := session.buildThreadParams(mode)
	params.Model = session.model.Model
	session.isResetting = true
	session.mutex.Unlock()

	response, err := session.startThread(ctx, params)
	session.mutex.Lock()
	session.isResetting = false
	if err == nil {
		session.setThread(response)
	}
	session.mutex.Unlock()
	if err != nil {
		return "", err
	}
	return response.Thread.ID, session.applyMode(ctx, mode)
}

// forkThread starts a copy of the thread RunConfig.ForkedSessionID, which keeps its instructions.
func (session *session) forkThread(ctx context.Context, params threadParams) (threadResponse, error) {
	params.ThreadID = session.config.ForkedSessionID
	params.ExcludeTurns = true
	return session.rpc.call[threadResponse](ctx, "thread/fork", params)
}

// getUserText returns the text of a userMessage item.
func (item threadItem) getUserText() (text string) {
	var inputs []turnInput
	logging.DebugOnError(json.Unmarshal(item.Content, &inputs, allowInvalidUTF8()), "decode codex user message")
	for _, input := range inputs {
		text += input.Text
	}
	return text
}
