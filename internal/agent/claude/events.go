package claude

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net"
	"reflect"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/permission"
)

// processHookEvent is the input of a hook process.
type processHookEvent struct {
	Name           string         `json:"hook_event_name"`
	SessionID      string         `json:"session_id"`
	Model          string         `json:"model"`
	Source         string         `json:"source"`
	SubagentID     string         `json:"agent_id"`
	TranscriptPath string         `json:"transcript_path"`
	Tool           string         `json:"tool_name"`
	ToolInput      jsontext.Value `json:"tool_input"`
}

// mcpHookEvent is the input of a hook that calls the MCP server. Claude Code substitutes
// each field as a string, so BackgroundTasks and ToolInput contain encoded JSON.
type mcpHookEvent struct {
	Name            string `json:"hook_event_name"`
	WorkDirectory   string `json:"cwd"`
	PermissionMode  string `json:"permission_mode"`
	SubagentID      string `json:"agent_id"`
	Prompt          string `json:"prompt"`
	FinalMessage    string `json:"last_assistant_message"`
	Error           string `json:"error"`
	BackgroundTasks string `json:"background_tasks"`
	SessionCrons    string `json:"session_crons"`
	Trigger         string `json:"trigger"`
	Tool            string `json:"tool_name"`
	ToolInput       string `json:"tool_input"`
	ToolUseID       string `json:"tool_use_id"`
	ToolCalls       string `json:"tool_calls"`
}

// buildEventTemplate returns an event whose every field is its own placeholder.
func buildEventTemplate() *mcpHookEvent {
	var template mcpHookEvent
	for field, value := range reflect.ValueOf(&template).Elem().Fields() {
		value.SetString("${" + field.Tag.Get("json") + "}")
	}
	return &template
}

// hookOutput is a hook's response to Claude Code.
type hookOutput struct {
	Decision      string             `json:"decision,omitzero"`
	Reason        string             `json:"reason,omitzero"`
	SystemMessage string             `json:"systemMessage,omitzero"`
	Specific      hookSpecificOutput `json:"hookSpecificOutput,omitzero"`
}

type hookSpecificOutput struct {
	Event string `json:"hookEventName"`
	// The values of permission.Deny and permission.Ask are also Claude Code's.
	PermissionDecision permission.Action `json:"permissionDecision,omitzero"`
	Reason             string            `json:"permissionDecisionReason,omitzero"`
	AdditionalContext  string            `json:"additionalContext,omitzero"`
	PermissionResult   *permissionResult `json:"decision,omitzero"`
}

// serveProcessHook serves the connection of one hook process.
func (s *session) serveProcessHook(ctx context.Context, conn net.Conn) {
	decoder := jsontext.NewDecoder(conn, lenientOptions())
	var handshake hookHandshake
	if !readEvent("hook handshake", decoder, &handshake) {
		return
	}
	if handshake.Role == roleDelivery {
		s.serveDeliveryHook(ctx, conn)
		return
	}
	if handshake.Role == roleModCommands {
		s.serveModCommands(ctx, conn)
		return
	}
	var event processHookEvent
	if !readEvent("process hook", decoder, &event) {
		return
	}
	switch event.Name {
	case "SessionStart":
		isReset := s.isResetting() // the delivery that follows restores the context
		s.handleSessionStart(ctx, event, handshake)
		if isReset || event.SubagentID != "" || ctx.Err() != nil {
			return
		}
		if text := s.buildSessionContext(event.Source); text != "" {
			writeHookOutput(conn, hookOutput{Specific: hookSpecificOutput{Event: event.Name, AdditionalContext: text}})
		}
	case "PermissionRequest":
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { // "No" in the pane kills the hook process
			readUntilEOF(conn)
			cancel()
		}()
		if result := s.requestApproval(ctx, parseToolCall(event.Tool, event.ToolInput)); result != nil {
			writeHookOutput(conn, hookOutput{Specific: hookSpecificOutput{Event: event.Name, PermissionResult: result}})
		}
	}
}

// serveMCPHook serves one hook that the MCP server forwarded.
func (s *session) serveMCPHook(ctx context.Context, conn net.Conn) {
	var event mcpHookEvent
	if !readEvent("MCP hook", jsontext.NewDecoder(conn, lenientOptions()), &event) {
		return
	}
	respond := func(output hookOutput) { writeHookOutput(conn, output) }
	switch event.Name {
	case "PreToolUse":
		if !s.supervisor.WaitWhilePaused(ctx) {
			respond(hookOutput{Specific: hookSpecificOutput{
				Event: event.Name, PermissionDecision: permission.Deny, Reason: permission.InterruptedReason,
			}})
			return
		}
		if output, isRedirected := buildRedirectOutput(event); isRedirected {
			s.update(func() { s.handleHookEvent(event, output, respond) })
			return
		}
		s.servePreToolUse(event, respond)
	case "PostToolBatch":
		respond(buildToolBatchOutput(event))
	case "UserPromptSubmit":
		s.handleUserPromptSubmit(ctx, event, respond)
	default:
		s.update(func() { s.handleHookEvent(event, hookOutput{}, respond) })
	}
}

// writeHookOutput writes output, unless it is empty, and closes conn, which completes the hook.
func writeHookOutput(conn net.Conn, output hookOutput) {
	if output != (hookOutput{}) {
		logging.WarnOnError(writeJSONLine(conn, output), "write hook output")
	}
	logging.DebugOnError(conn.Close(), "close hook connection")
}

// buildPromptOutput returns the response to a UserPromptSubmit event.
func (s *session) buildPromptOutput(event mcpHookEvent) hookOutput {
	if isAutoContinuePrompt(event.Prompt) {
		return hookOutput{Decision: "block", Reason: "teams: this turn is continued by the team, at the reset time"}
	}
	if s.consumeDuplicate(event.Prompt) {
		return hookOutput{Decision: "block", Reason: "teams: this message has been delivered already"}
	}
	var output hookOutput
	additionalContext := s.fetchNewMessages(event.Prompt)
	if additionalContext != "" {
		output.SystemMessage = "Newer messages were delivered with this one; see `teams log`."
	}
	if s.initialPromptReceived && !s.transcript.resumable && !s.isInTurn() && !s.config.Headless {
		// In a first turn that the user did not start, the model gets these only after a tool call.
		additionalContext += fmt.Sprintf("Your working directory is %s. Your permission mode is %s.", event.WorkDirectory, event.PermissionMode)
	}
	if additionalContext != "" {
		output.Specific = hookSpecificOutput{Event: event.Name, AdditionalContext: additionalContext}
	}
	return output
}

// handleHookEvent responds with output, and then applies event. Claude Code blocks on the
// response, so it precedes the reports to the supervisor, which write files. Holding s.mu
// orders the next event after both.
func (s *session) handleHookEvent(event mcpHookEvent, output hookOutput, respond func(hookOutput)) {
	isMainAgent := event.SubagentID == ""
	if isMainAgent {
		s.setPermissionMode(event.PermissionMode)
	}
	respond(output)
	if output.Decision == "block" {
		return
	}
	s.scheduleScan()
	s.supervisor.ReportProgress()
	if !isMainAgent {
		return
	}
	switch event.Name {
	case "UserPromptSubmit":
		s.handlePrompt(event.Prompt)
	case "PreToolUse":
		s.limiter.resetRewakes(time.Now())
		s.beginTurn()
	case "Stop":
		s.handleStop(event)
	case "StopFailure":
		s.handleStopFailure(event)
	case "PreCompact":
		if event.Trigger == "manual" {
			s.beginTurn()
		}
	case "PostCompact":
		if event.Trigger == "manual" {
			s.endTurn(agent.TurnEnd{})
		}
	}
}

// handleStop ends the turn once the status file confirms it, because one of the user's
// Stop hooks can continue the turn. Background tasks keep the status busy, so with those
// the turn ends without confirmation.
func (s *session) handleStop(event mcpHookEvent) {
	s.pendingTurnEnd = &agent.TurnEnd{Text: event.FinalMessage}
	s.replaceBackgroundJobs(event.BackgroundTasks)
	s.background.hasScheduledPrompts = strings.Contains(event.SessionCrons, "{")
	if s.context.earlyEnd != nil { // handleModStop follows
		return
	}
	if !s.hasOutputSchema() && (!s.status.isBusy() || len(s.background.jobs) > 0) {
		s.confirmTurnEnd()
	}
}

func (s *session) handlePrompt(prompt string) {
	s.confirmFailure()
	s.confirmTurnEnd()
	isRewake := strings.HasPrefix(prompt, "<task-notification>")
	if !isRewake && !s.isInTurn() {
		s.limiter.resetRewakes(time.Now())
	}
	s.beginTurn()
	if !s.initialPromptReceived {
		s.initialPromptReceived = true
		s.supervisor.AckInitialPrompt()
	}
	s.recordReceipt(prompt, isRewake)
}
