package codex

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"strings"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

// threadParams is the parameters of thread/start and thread/resume. It omits the working
// directory, so that the server's applies: given one, Codex marks it as trusted in the
// user's configuration without a prompt, and runs what the project configures.
type threadParams struct {
	ThreadID       string `json:"threadId,omitzero"`
	ExcludeTurns   bool   `json:"excludeTurns,omitzero"`
	Model          string `json:"model,omitzero"`
	Instructions   string `json:"developerInstructions,omitzero"`
	SandboxMode    string `json:"sandbox,omitzero"`
	ApprovalPolicy string `json:"approvalPolicy,omitzero"`
	Reviewer       string `json:"approvalsReviewer,omitzero"`
}

type threadResponse struct {
	Thread threadInfo `json:"thread"`
	Model  string     `json:"model"`
	Effort string     `json:"reasoningEffort"`
}

type threadInfo struct {
	ID        string       `json:"id"`
	ParentID  string       `json:"parentThreadId"`
	Ephemeral bool         `json:"ephemeral"`
	Status    threadStatus `json:"status"`
}

// isTopLevel reports whether thread is neither a subagent's nor a side chat.
func (thread threadInfo) isTopLevel() bool { return thread.ParentID == "" && !thread.Ephemeral }

type threadStatus struct {
	Type string `json:"type"`
}

func (session *session) getThreadID() string {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	return session.threadID
}

// openThread resumes or starts the member's thread. On return it has the team's tools.
func (session *session) openThread(ctx context.Context) error {
	if err := session.initialize(ctx); err != nil {
		return err
	}
	mode := cmp.Or(session.config.Member.Permission, team.Manual)
	response, err := session.resumeOrStartThread(ctx, session.buildThreadParams(mode))
	if err != nil {
		return err
	}
	session.mutex.Lock()
	session.setThread(response)
	session.mutex.Unlock()
	return session.applyMode(ctx, mode)
}

func (session *session) buildThreadParams(mode team.PermissionMode) threadParams {
	policy := getPolicy(mode)
	return threadParams{
		Model:          session.config.Member.Model,
		Instructions:   session.buildInstructions(),
		SandboxMode:    policy.sandboxMode,
		ApprovalPolicy: approvalPolicy,
		Reviewer:       policy.reviewer,
	}
}

func (session *session) resumeOrStartThread(ctx context.Context, params threadParams) (threadResponse, error) {
	if session.config.SessionID != "" {
		resumeParams := params
		resumeParams.ThreadID = session.config.SessionID
		resumeParams.ExcludeTurns = true
		response, err := session.rpc.call[threadResponse](ctx, "thread/resume", resumeParams)
		if err == nil || !strings.Contains(err.Error(), "no rollout found") {
			return response, err
		}
		logging.DebugOnError(err, "resume codex thread")
	}
	if session.config.ForkedSessionID != "" {
		return session.forkThread(ctx, params)
	}
	return session.startThread(ctx, params)
}

func (session *session) startThread(ctx context.Context, params threadParams) (threadResponse, error) {
	response, err := session.rpc.call[threadResponse](ctx, "thread/start", params)
	if err != nil {
		return response, err
	}
	// The TUI can attach only to a thread that is on disk, which requires one item.
	return response, session.injectDeveloperMessage(ctx, response.Thread.ID, "You are a member of a team.")
}

// buildInstructions returns the addition to the system prompt. Codex's newer models
// have a built-in send_message, which is not the team's.
func (session *session) buildInstructions() string {
	return session.config.SystemPrompt +
		"\n\nThe team's tools are those of mcp__teams. Your collaboration tools, if you have any, reach only your own subagents."
}

// injectDeveloperMessage appends text to a thread without starting a turn.
func (session *session) injectDeveloperMessage(ctx context.Context, threadID, text string) error {
	params := `{"threadId":` + encodeLiteral(threadID) +
		`,"items":[{"type":"message","role":"developer","content":[{"type":"input_text","text":` + encodeLiteral(text) + `}]}]}`
	return session.rpc.callWithoutResult(ctx, "thread/inject_items", jsontext.Value(params))
}

// setThread makes response's thread the current one. The caller holds the mutex.
func (session *session) setThread(response threadResponse) {
	session.threadID = response.Thread.ID
	session.model = modelSettings{Model: response.Model, Effort: response.Effort}
	session.supervisor.SetModel(response.Model)
	session.supervisor.SetSessionID(session.threadID)
}

// switchThread moves the member to a thread that the user started or resumed in the TUI.
// The member keeps its current thread if threadID cannot be resumed or is not top-level.
func (session *session) switchThread(ctx context.Context, threadID string, isNew bool) error {
	if isNew {
		if err := session.injectDeveloperMessage(ctx, threadID, session.buildInstructions()); err != nil {
			return err
		}
	}
	response, err := session.rpc.call[threadResponse](ctx, "thread/resume", threadParams{ThreadID: threadID, ExcludeTurns: true})
	logging.DebugOnError(err, "switch codex thread", "thread", threadID)
	if err == nil && response.Thread.isTopLevel() {
		mode := session.replaceThread(response)
		return session.applyMode(ctx, mode)
	}
	return nil
}

// replaceThread ends the current thread's turn, and returns the mode for response's thread.
func (session *session) replaceThread(response threadResponse) team.PermissionMode {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	delete(session.ignoredThreads, response.Thread.ID)
	mode := session.mode
	wasBusy := session.turnID != "" || session.plan.text != ""
	if session.plan.text != "" { // "clear context and implement", or an unrelated new thread
		mode = team.Manual
	}
	session.plan.discard()
	session.closeTurn(session.turnID)
	session.setThread(response)
	session.finalMessage = ""
	if response.Thread.Status.Type == "active" {
		session.supervisor.ReportTurnStart()
	} else if wasBusy {
		session.supervisor.ReportTurnEnd(agent.TurnEnd{Interrupted: true})
	}
	return mode
}
