package codex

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

// notificationParams is the union of the parameters of all handled notifications.
type notificationParams struct {
	ThreadID   string         `json:"threadId"`
	Thread     threadInfo     `json:"thread"`
	Status     threadStatus   `json:"status"`
	Settings   threadSettings `json:"threadSettings"`
	Item       threadItem     `json:"item"`
	RequestID  jsontext.Value `json:"requestId"`
	Turn       turnInfo       `json:"turn"`
	Error      turnError      `json:"error"`
	WillRetry  bool           `json:"willRetry"`
	RateLimits rateLimits     `json:"rateLimits"`
	Usage      struct {
		Total tokenCounts `json:"total"`
		Last  tokenCounts `json:"last"`
	} `json:"tokenUsage"`
}

type turnInfo struct {
	ID     string    `json:"id"`
	Status string    `json:"status"`
	Error  turnError `json:"error"`
}

// threadItem is a message, a plan or a tool call.
type threadItem struct {
	itemDetails
	Type        string         `json:"type"`
	ID          string         `json:"id"`
	ClientID    string         `json:"clientId"`
	Content     jsontext.Value `json:"content"`
	CommandLine string         `json:"command"`
	Text        string         `json:"text"`
	Status      string         `json:"status"`
	Changes     []struct {
		Path string `json:"path"`
		Diff string `json:"diff"`
		Kind struct {
			Type     string `json:"type"`
			MovePath string `json:"move_path"`
		} `json:"kind"`
	} `json:"changes"`
}

// tokenCounts is Codex's usage, in which Input includes CacheRead and CacheWrite.
type tokenCounts struct {
	Input      int64 `json:"inputTokens"`
	CacheRead  int64 `json:"cachedInputTokens"`
	CacheWrite int64 `json:"cacheWriteInputTokens"`
	Output     int64 `json:"outputTokens"`
}

// handleMessage dispatches a request or notification. Every handler that it calls runs with the mutex held.
func (session *session) handleMessage(ctx context.Context, message rpcMessage) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	if message.ID != nil {
		session.handleRequest(ctx, message)
		return
	}
	var params notificationParams
	if err := json.Unmarshal(message.Params, &params, allowInvalidUTF8()); err != nil {
		// An unhandled notification can reuse a field name with another type.
		logging.DebugOnError(err, "decode codex notification", "method", message.Method)
		return
	}
	session.recordActivity(message.Method, params)
	session.handleAnyThreadNotification(ctx, message.Method, params)
	if params.ThreadID == session.threadID {
		session.handleCurrentThreadNotification(ctx, message.Method, params)
	}
}

// handleAnyThreadNotification also covers subagents, whose calls and tokens count as the member's.
func (session *session) handleAnyThreadNotification(ctx context.Context, method string, params notificationParams) {
	switch method {
	case "thread/started":
		session.handleThreadActivity(ctx, params.Thread, true)
	case "thread/status/changed":
		if params.Status.Type == "active" {
			session.handleThreadActivity(ctx, threadInfo{ID: params.ThreadID}, false)
		}
	case "thread/tokenUsage/updated":
		session.handleTokenUsage(params)
	case "account/rateLimits/updated":
		session.rateLimits = params.RateLimits
	case "serverRequest/resolved":
		session.handleRequestResolved(string(params.RequestID))
	case "item/started":
		session.handleCallStarted(params.Item)
	case "item/completed":
		session.handleCallCompleted(params.Item)
	}
}

func (session *session) handleCurrentThreadNotification(ctx context.Context, method string, params notificationParams) {
	switch method {
	case "thread/settings/updated":
		session.handleSettingsUpdated(ctx, params.Settings)
	case "turn/started":
		session.turnID = params.Turn.ID
		session.finalMessage = ""
		session.hasStartedTurn = true
		session.plan.cancelApproval()
		session.supervisor.ReportTurnStart()
	case "error":
		session.handleRequestError(params)
	case "item/started":
		session.trackResponse(params.Item)
	case "item/completed":
		session.handleItemCompleted(params.Item)
		session.logWork(params.Item)
	case "turn/completed":
		session.handleTurnCompleted(ctx, params.Turn)
	}
}

func (session *session) handleThreadActivity(ctx context.Context, thread threadInfo, isNew bool) {
	if session.isResetting {
		return
	}
	if session.config.Headless || session.threadID == "" || thread.ID == session.threadID || session.ignoredThreads[thread.ID] {
		return
	}
	session.ignoredThreads[thread.ID] = true // until switchThread succeeds
	if thread.isTopLevel() {
		session.runAsync(func() error { return session.switchThread(ctx, thread.ID, isNew) })
	}
}

// handleTokenUsage reports the increase in a thread's total. Codex can send the
// same total twice, and sends it again on resume.
func (session *session) handleTokenUsage(params notificationParams) {
	total := params.Usage.Total
	delta := params.Usage.Last
	if previous, isKnown := session.tokenTotals[params.ThreadID]; isKnown {
		delta = tokenCounts{
			Input:      total.Input - previous.Input,
			CacheRead:  total.CacheRead - previous.CacheRead,
			CacheWrite: total.CacheWrite - previous.CacheWrite,
			Output:     total.Output - previous.Output,
		}
	}
	session.tokenTotals[params.ThreadID] = total
	if !session.hasStartedTurn || delta.Input+delta.Output <= 0 {
		return
	}
	if params.ThreadID == session.threadID {
		session.reportContext(params.Usage.Last)
	}
	session.supervisor.AddUsage(team.Usage{
		Input:      max(0, delta.Input-delta.CacheRead-delta.CacheWrite),
		Output:     delta.Output,
		CacheRead:  delta.CacheRead,
		CacheWrite: delta.CacheWrite,
	})
}

func (session *session) handleItemCompleted(item threadItem) {
	switch item.Type {
	case "userMessage":
		session.resolveMessage(item.ClientID, nil)
		if !strings.HasPrefix(item.ClientID, messageIDPrefix) { // the user responded to the plan in the TUI
			session.supervisor.ReportUserPrompt(item.getUserText())
			session.plan.discard()
		}
	case "agentMessage":
		session.finalMessage = cmp.Or(item.Text, session.finalMessage)
	case "plan":
		session.plan.text = item.Text
	}
}

func (session *session) handleTurnCompleted(ctx context.Context, turn turnInfo) {
	session.closeTurn(turn.ID)
	session.reportJobs(time.Now())
	turnEnd := agent.TurnEnd{Text: session.finalMessage, Interrupted: turn.Status == "interrupted"}
	if turn.Status == "failed" {
		turnEnd.Failure = cmp.Or(turn.Error.Message, "codex reported no error message")
		turnEnd.Cause = turn.Error.classify(session.rateLimits, time.Now())
		turnEnd.WorkLog = session.workLog.String()
		session.hasResponded = false
	}
	if session.mode == team.Plan && session.plan.text != "" && turn.Status == "completed" {
		session.startPlanApproval(ctx, turnEnd)
		return
	}
	session.supervisor.ReportTurnEnd(turnEnd)
}
