package acp

import (
	"context"
	"encoding/json/jsontext"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/logging"
	"teams/team"
)

// updateNotification is the parameters of session/update. The fields of Update depend on its kind.
type updateNotification struct {
	Update jsontext.Value `json:"update"`
}

// sessionUpdate has the fields of every update kind except tool calls.
type sessionUpdate struct {
	Kind          string         `json:"sessionUpdate"`
	Content       jsontext.Value `json:"content"`
	ContextTokens int64          `json:"used"`
	Cost          *sdk.Cost      `json:"cost"`
}

func (update sessionUpdate) decodeText() string {
	var block textBlock
	logging.DebugOnError(decodeAgentJSON(update.Content, &block), "decode ACP content", "kind", update.Kind)
	return block.Text
}

// handleUpdate tracks the agent's progress. An update outside a prompt replays a loaded
// session, and is only printed.
func (session *session) handleUpdate(ctx context.Context, data jsontext.Value) error {
	var update sessionUpdate
	if err := decodeAgentJSON(data, &update); err != nil {
		return err
	}
	session.mutex.Lock()
	prompt := session.prompt
	session.mutex.Unlock()
	session.supervisor.ReportProgress()
	switch update.Kind {
	case "user_message_chunk":
		if prompt == nil {
			session.pane.printIncoming(update.decodeText())
		}
	case "agent_message_chunk":
		text := update.decodeText()
		if session.isGemini && strings.HasPrefix(text, geminiModeUpdatePrefix) {
			return nil
		}
		session.handleAgentText(prompt, text)
	case "agent_thought_chunk":
		thought := update.decodeText()
		session.pane.streamThought(thought)
		if session.handleRetryNotice(ctx, prompt, thought) {
			session.acknowledgeMessages(prompt)
			return nil
		}
	case "tool_call", "tool_call_update":
		var call toolCall
		if err := decodeAgentJSON(data, &call); err != nil {
			return err
		}
		session.handleToolCall(ctx, prompt, call, update.Kind == "tool_call")
	case "usage_update":
		session.handleUsage(prompt, update)
	default:
		return nil
	}
	if prompt != nil {
		session.trackResponse(prompt)
		session.acknowledgeMessages(prompt)
	}
	return nil
}

func (session *session) handleAgentText(prompt *activePrompt, text string) {
	session.pane.streamResponse(text)
	if prompt == nil {
		return
	}
	session.mutex.Lock()
	defer session.mutex.Unlock()
	prompt.finalMessage.WriteString(text)
}

func (session *session) handleToolCall(ctx context.Context, prompt *activePrompt, call toolCall, isNew bool) {
	if isNew {
		session.pane.printToolCall(call.Title)
	}
	isPreempted := false
	if prompt != nil {
		session.mutex.Lock()
		if isNew {
			prompt.newCallCount++
			session.workLog.Append("Output", prompt.finalMessage.String())
			session.workLog.Append("Tool call", call.Title)
			session.recordText(prompt)
			prompt.finalMessage.Reset()
		}
		call = prompt.mergeToolCall(call)
		isPreempted = prompt.isPreempted
		session.mutex.Unlock()
		session.recordToolCall(ctx, call, isNew)
	}
	switch {
	case call.Status == sdk.ToolCallStatusFailed && isPreempted:
		session.pane.printToolResult("not run")
	case call.Status == sdk.ToolCallStatusFailed:
		session.pane.printToolResult("failed: " + call.formatContent())
	case call.Status == sdk.ToolCallStatusCompleted:
		session.pane.printToolResult(call.formatContent())
	}
}

// handleUsage records the session's context size and cumulative cost.
func (session *session) handleUsage(prompt *activePrompt, update sessionUpdate) {
	var delta team.Usage
	session.mutex.Lock()
	if update.ContextTokens < session.contextTokens*3/4 {
		session.hasSystemPrompt = false // the context was compacted, including the system prompt
	}
	session.contextTokens = update.ContextTokens
	if update.Cost != nil && update.Cost.Currency == "USD" {
		if session.totalCostUSD != nil {
			delta.CostUSD = max(0, update.Cost.Amount-*session.totalCostUSD)
		}
		session.totalCostUSD = &update.Cost.Amount
	}
	if session.isGemini && prompt != nil {
		// Gemini CLI sends one update for each model response, so this is that request's
		// usage. Reporting it now lets a budget stop a long turn. Unless the prompt is
		// cancelled, its response then gives the share that was not input.
		delta.Input = update.ContextTokens
		prompt.reportedInput += update.ContextTokens
		prompt.responseCount++
		prompt.newCallCount = 0
	}
	session.mutex.Unlock()
	if delta != (team.Usage{}) {
		session.supervisor.AddUsage(delta)
	}
}
