package claude

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"os"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// streamEvent is one line of a headless Claude Code's output.
type streamEvent struct {
	Type             string         `json:"type"`
	Subtype          string         `json:"subtype"`
	StructuredOutput jsontext.Value `json:"structured_output"`
	TotalCostUSD     float64        `json:"total_cost_usd"`
	IsError          bool           `json:"is_error"`
	Result           string         `json:"result"`
	Errors           []string       `json:"errors"`
	RequestID        string         `json:"request_id"`
	Request          struct {
		Subtype   string         `json:"subtype"`
		Tool      string         `json:"tool_name"`
		ToolInput jsontext.Value `json:"input"`
	} `json:"request"`
}

type controlMessage struct {
	Type     string          `json:"type"`
	Response controlResponse `json:"response"`
}

type controlResponse struct {
	Subtype   string            `json:"subtype"`
	RequestID string            `json:"request_id"`
	Result    *permissionResult `json:"response,omitzero"`
	Error     string            `json:"error,omitzero"`
}

// handleStreamLine handles the events that hooks do not provide: permission requests,
// cost and errors.
func (s *session) handleStreamLine(ctx context.Context, line []byte) {
	var event streamEvent
	if !decodeEvent("output stream", line, &event) {
		if !jsontext.Value(line).IsValid(lenientOptions()) {
			s.writeErrorOutput(string(line))
		}
		return
	}
	switch event.Type {
	case "result":
		s.handleResult(event)
	case "control_request":
		ctx, cancel := context.WithCancel(ctx)
		s.update(func() { s.controlRequests[event.RequestID] = cancel })
		go func() {
			defer s.update(func() { delete(s.controlRequests, event.RequestID) })
			defer cancel()
			s.answerControlRequest(ctx, event)
		}()
	case "control_cancel_request": // one of the user's own hooks has answered the request
		s.update(func() {
			if cancel := s.controlRequests[event.RequestID]; cancel != nil {
				cancel()
			}
		})
	}
}

// handleResult records a turn's errors and cost. The caller must not hold s.mu.
func (s *session) handleResult(event streamEvent) {
	if event.IsError {
		for _, text := range append(event.Errors, event.Result) {
			s.writeErrorOutput(sanitize.Text(text) + "\n")
		}
	}
	s.update(func() {
		s.recordCost(event.TotalCostUSD)
		s.endInterruptedTurn()
		if s.hasOutputSchema() {
			s.handleStructuredResult(event)
		}
	})
}

// writeErrorOutput writes text to the member's log and to s.outputTail. It does not require s.mu.
func (s *session) writeErrorOutput(text string) {
	_, err := io.WriteString(io.MultiWriter(&s.outputTail, os.Stdout), text)
	logging.WarnOnError(err, "write member log")
}

// answerControlRequest responds to every request, because Claude Code has no timeout for one.
func (s *session) answerControlRequest(ctx context.Context, event streamEvent) {
	response := controlResponse{Subtype: "error", RequestID: event.RequestID, Error: "a headless team has no TUI for this request"}
	if event.Request.Subtype == "can_use_tool" {
		result := s.requestApproval(ctx, parseToolCall(event.Request.Tool, event.Request.ToolInput))
		response = controlResponse{Subtype: "success", RequestID: event.RequestID, Result: result}
	}
	if ctx.Err() == nil {
		logging.WarnOnError(writeJSONLine(s.stdin, controlMessage{Type: "control_response", Response: response}), "write control response")
	}
}
