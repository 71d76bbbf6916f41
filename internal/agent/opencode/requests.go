package opencode

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"path/filepath"

	"teams/internal/logging"
)

// serverRequest is a permission request or a question that OpenCode is waiting on.
type serverRequest struct {
	ID        string `json:"id"`
	SessionID string `json:"sessionID"`
	Tool      struct {
		CallID string `json:"callID"`
	} `json:"tool"`

	Permission string         `json:"permission"`
	Patterns   []string       `json:"patterns"`
	Always     []string       `json:"always"` // the patterns that "Allow always" adds
	Metadata   jsontext.Value `json:"metadata"`

	Questions []struct {
		Text    string `json:"question"`
		Options []struct {
			Label string `json:"label"`
		} `json:"options"`
	} `json:"questions"`
}

// toolCall is a running call. Its request can arrive before the event that describes it.
type toolCall struct {
	described chan struct{} // closed once name and input are set
	name      string
	input     jsontext.Value
}

// waitForDescription returns false if ctx is cancelled before name and input are set.
func (call *toolCall) waitForDescription(ctx context.Context) bool {
	select {
	case <-call.described:
		return true
	case <-ctx.Done():
		return false
	}
}

func (session *session) getOrCreateToolCall(callID string) *toolCall {
	if session.toolCalls[callID] == nil {
		session.toolCalls[callID] = &toolCall{described: make(chan struct{})}
	}
	return session.toolCalls[callID]
}

func (session *session) handleToolPart(part messagePart) {
	if part.State.Status == "pending" {
		return
	}
	call := session.getOrCreateToolCall(part.CallID)
	if call.name == "" {
		call.name = part.Tool
		call.input = part.State.Input
		close(call.described)
	}
	if part.State.Status == "completed" && part.Tool == planExitTool {
		session.buildMode = session.supervisor.GetPostPlanMode()
		session.syncMode()
	}
	if part.State.Status != "running" {
		delete(session.toolCalls, part.CallID)
	}
}

func (session *session) resolvePath(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(session.worktreeRoot, path)
}

// sendReply posts body to path, unless the TUI has already replied to requestID.
func (session *session) sendReply[Body any](ctx context.Context, requestID, path string, body Body) {
	_, wasPending := session.pendingRequests.Take(requestID)
	if !wasPending {
		return
	}
	_, err := session.client.post[bool](ctx, path, body)
	if errors.Is(err, errNotFound) { // the TUI replied, and its event is in flight
		logging.DebugOnError(err, "reply to opencode request")
		return
	}
	session.fatalErrors.Report(err)
}

func (session *session) handleRequestResolved(event eventProperties) {
	delete(session.offeredRules, event.RequestID)
	call, wasPending := session.pendingRequests.Take(event.RequestID)
	if event.Reply != "reject" {
		return
	}
	// One rejection cascades to all pending requests; only the first is the user's decision.
	if wasPending && !session.isRejectionCascading {
		session.authorizer.RecordDenial(call)
	}
	session.isRejectionCascading = true
}
