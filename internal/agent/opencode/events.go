package opencode

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

type serverEvent struct {
	Type       string         `json:"type"`
	Properties jsontext.Value `json:"properties"`
}

// eventProperties is the union of the properties of the handled events, except requests.
type eventProperties struct {
	SessionID string        `json:"sessionID"`
	Info      messageInfo   `json:"info"`
	Part      messagePart   `json:"part"`
	Status    sessionStatus `json:"status"`
	Error     *errorInfo    `json:"error"`
	RequestID string        `json:"requestID"`
	Reply     string        `json:"reply"`
}

// messageInfo describes a message; message IDs sort by creation time. In a session
// event, ID and ParentID describe the session.
type messageInfo struct {
	ID       string   `json:"id"`
	ParentID string   `json:"parentID"`
	Role     string   `json:"role"`
	Agent    string   `json:"agent"`
	Model    modelRef `json:"model"`
}

type errorInfo struct {
	Name string `json:"name"`
	Data struct {
		Message     string `json:"message"`
		Status      int    `json:"statusCode"`
		IsRetryable bool   `json:"isRetryable"`
	} `json:"data"`
}

// messagePart is text, a tool call, or the end of a step.
type messagePart struct {
	ID        string `json:"id"`
	MessageID string `json:"messageID"`
	Type      string `json:"type"`
	Text      string `json:"text"`
	Tool      string `json:"tool"`
	CallID    string `json:"callID"`
	Synthetic bool   `json:"synthetic"`
	State     struct {
		Status string         `json:"status"`
		Input  jsontext.Value `json:"input"`
		Output string         `json:"output"`
		Error  string         `json:"error"`
	} `json:"state"`
	Time struct {
		End int64 `json:"end"`
	} `json:"time"`
	Cost   float64 `json:"cost"`
	Tokens struct {
		Input     int64 `json:"input"`
		Output    int64 `json:"output"`
		Reasoning int64 `json:"reasoning"`
		Cache     struct {
			Read  int64 `json:"read"`
			Write int64 `json:"write"`
		} `json:"cache"`
	} `json:"tokens"`
}

// dispatchEvent decodes event's properties and passes them to handle.
func dispatchEvent[Properties any](event serverEvent, handle func(Properties)) {
	var properties Properties
	if err := json.Unmarshal(event.Properties, &properties, allowInvalidUTF8()); err != nil {
		logging.DebugOnError(err, "decode opencode event", "type", event.Type)
		return
	}
	handle(properties)
}

// handleEvent dispatches event. Every handler that it calls runs with the mutex held.
func (session *session) handleEvent(ctx context.Context, event serverEvent) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	if strings.HasPrefix(event.Type, "message.") { // the server also sends heartbeats
		session.supervisor.ReportProgress()
	}
	switch event.Type {
	case "session.created", "session.updated":
		dispatchEvent(event, session.handleSessionUpdated)
	case "session.status":
		dispatchEvent(event, session.handleStatus)
		dispatchEvent(event, func(properties eventProperties) { session.handleRetry(ctx, properties) })
	case "session.error":
		dispatchEvent(event, session.handleError)
	case "message.updated":
		dispatchEvent(event, session.handleMessageUpdated)
	case "message.part.updated":
		dispatchEvent(event, session.handlePartUpdated)
	case "permission.asked":
		dispatchEvent(event, func(request serverRequest) { session.handlePermissionRequest(ctx, request) })
	case "question.asked":
		dispatchEvent(event, func(request serverRequest) { session.handleQuestionRequest(ctx, request) })
	case "permission.replied", "question.replied", "question.rejected":
		dispatchEvent(event, session.handleRequestResolved)
	}
}

func (session *session) handleSessionUpdated(event eventProperties) {
	session.topLevelSessions[event.Info.ID] = event.Info.ParentID == ""
}

func (session *session) handleStatus(event eventProperties) {
	isBusy := event.Status.Type != "idle"
	if isBusy && event.SessionID != session.id && session.topLevelSessions[event.SessionID] && !session.turn.isBusy {
		session.id = event.SessionID
		session.turn = turnState{}
		session.supervisor.SetSessionID(session.id)
		session.syncMode()
	}
	if event.SessionID != session.id || isBusy == session.turn.isBusy { // a status can repeat
		return
	}
	if isBusy {
		session.turn.isBusy = true
		session.supervisor.ReportTurnStart()
		return
	}
	if session.turn.unreadMessageID == "" || session.turn.result.Interrupted || session.turn.result.Failure != "" {
		session.endTurn()
	}
}

// endTurn reports the turn's result and resets its state. The caller holds the mutex.
func (session *session) endTurn() {
	// An interrupt drops pending requests without an event.
	session.pendingRequests.Clear()
	clear(session.toolCalls)
	session.supervisor.ReportTurnEnd(session.turn.result)
	session.turn = turnState{}
}

func (session *session) handleError(event eventProperties) {
	isInTurn := session.turn.isBusy || session.turn.unreadMessageID != ""
	if event.SessionID != session.id || event.Error == nil || !isInTurn {
		return
	}
	if event.Error.Name == "MessageAbortedError" {
		session.turn.result.Interrupted = true
		return
	}
	data := event.Error.Data
	apiError := agent.APIError{Status: data.Status, Message: cmp.Or(data.Message, event.Error.Name), IsRetryable: data.IsRetryable}
	session.setFailure(apiError.Message, apiError.Classify(loginFix, time.Now()))
}

func (session *session) handleMessageUpdated(event eventProperties) {
	message := event.Info
	isCurrentSession := event.SessionID == session.id
	switch {
	case message.Role == "user" && message.ID > session.lastUserMessages[event.SessionID].ID:
		session.lastUserMessages[event.SessionID] = message
		if isCurrentSession {
			session.supervisor.SetModel(strings.Trim(message.Model.ProviderID+"/"+message.Model.ModelID, "/"))
			session.syncMode()
		}
	case message.Role == "assistant" && isCurrentSession && session.turn.isBusy && message.ID > session.turn.assistantMessageID:
		session.turn.assistantMessageID = message.ID
		// The turn continues, so it has recovered from any failure, such as a context overflow.
		session.turn.result.Failure = ""
		if message.ParentID >= session.turn.unreadMessageID {
			session.turn.unreadMessageID = ""
		}
	}
}

// syncMode derives the mode from the agent of the last user message, which changes
// when a plan is approved or the user selects another agent.
func (session *session) syncMode() {
	mode := session.buildMode
	if session.lastUserMessages[session.id].Agent == planAgent {
		mode = team.Plan
	}
	if mode != session.mode {
		session.mode = mode
		session.supervisor.SetPermissionMode(mode)
	}
}

func (session *session) handlePartUpdated(event eventProperties) {
	part := event.Part
	session.trackPart(part)
	session.observeContext(part)
	session.recordActivity(event)
	if message, isPending := session.pendingMessages[part.ID]; isPending {
		delete(session.pendingMessages, part.ID)
		message.messageID = part.MessageID
		session.turn.unreadMessageID = part.MessageID
		session.supervisor.ReportTurnStart()
		close(message.stored)
	}
	switch {
	case part.Type == "text" && part.MessageID == session.turn.assistantMessageID && part.Text != "":
		session.turn.result.Text = part.Text
	case part.Type == "tool":
		session.handleToolPart(part)
	case part.Type == "step-finish" && session.turn.isBusy: // outside a turn, a fork is copying old steps
		session.supervisor.AddUsage(team.Usage{
			Input:      part.Tokens.Input,
			Output:     part.Tokens.Output + part.Tokens.Reasoning,
			CacheRead:  part.Tokens.Cache.Read,
			CacheWrite: part.Tokens.Cache.Write,
			CostUSD:    part.Cost,
		})
	}
}
