package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

const (
	deferredCallNotice = "Your last tool call was not run, because the following arrived first. " +
		"Read it, then make the call again if it is still needed."
	resendNotice = "You received the following in a turn that was interrupted. What comes after it is newer."
	// maxPreemptedCallBytes limits the cost of a preemption, after which the model must repeat the call.
	maxPreemptedCallBytes = 4096
)

// activePrompt is one session/prompt request. A turn is one prompt, or several if the
// adapter preempts one to deliver a message. The session's mutex guards its fields.
type activePrompt struct {
	cancelled         <-chan struct{} // closed when the prompt ends or is interrupted, to cancel its approval requests
	cancel            context.CancelFunc
	unacknowledged    []*queuedMessage
	toolCalls         map[string]toolCall
	finalMessage      strings.Builder // the agent's text since its last tool call
	reportedInput     int64           // input tokens already reported to the supervisor
	responseCount     int             // model responses so far
	newCallCount      int             // tool calls started since the last model response
	followsPreemption bool
	isPreempted       bool
	isInterrupted     bool
	isRetrying        bool          // the agent is repeating a failed request
	failure           agent.TurnEnd // set if the adapter has cancelled those retries
}

// runTurn sends the queued messages, and returns when the agent is idle.
func (session *session) runTurn(ctx context.Context) error {
	prompt, text := session.preparePrompt(ctx, nil)
	if prompt == nil {
		return nil
	}
	session.supervisor.ReportTurnStart()
	session.pane.setStatusLabel(labelWorking)
	var turnEnd agent.TurnEnd
	for prompt != nil {
		response, err := session.callAgent[sdk.PromptResponse](ctx, sdk.AgentMethodSessionPrompt,
			sdk.PromptRequest{SessionId: session.id, Prompt: []sdk.ContentBlock{sdk.TextBlock(text)}})
		prompt.cancel()
		if errors.Is(err, errDisconnected) {
			return err
		}
		turnEnd = session.finishPrompt(prompt, response, err)
		if turnEnd.Interrupted || turnEnd.Failure != "" {
			break
		}
		prompt, text = session.preparePrompt(ctx, prompt)
	}
	switch {
	case turnEnd.Interrupted:
		session.pane.printNotice("Interrupted.")
	case turnEnd.Failure != "":
		session.pane.printNotice("Failed: " + turnEnd.Failure)
	}
	session.pane.setStatusLabel(labelIdle)
	session.supervisor.ReportTurnEnd(turnEnd)
	return nil
}

// preparePrompt returns the prompt that follows previous, which is nil at the start of
// a turn, and its text. It returns nil if no queued message starts or continues a turn.
func (session *session) preparePrompt(ctx context.Context, previous *activePrompt) (*activePrompt, string) {
	messages, followsPreemption := session.dequeueMessages(previous)
	if len(messages) == 0 && !followsPreemption {
		return nil, ""
	}
	text := session.buildPromptText(messages, followsPreemption)
	prompt := &activePrompt{unacknowledged: messages, toolCalls: map[string]toolCall{}, followsPreemption: followsPreemption}
	promptCtx, cancel := context.WithCancel(ctx)
	prompt.cancelled = promptCtx.Done()
	prompt.cancel = cancel
	session.mutex.Lock()
	defer session.mutex.Unlock()
	session.prompt = prompt
	return prompt, text
}

// dequeueMessages empties the queue if a prompt is due. A preemption or a denial reason
// continues the turn of previous; any other message starts a new turn.
func (session *session) dequeueMessages(previous *activePrompt) (messages []*queuedMessage, followsPreemption bool) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	isInTurn := previous != nil
	followsPreemption = isInTurn && previous.isPreempted
	triggersPrompt := func(message *queuedMessage) bool { return message.isDenialReason == isInTurn }
	if !followsPreemption && !slices.ContainsFunc(session.queue, triggersPrompt) {
		return nil, false
	}
	messages = session.queue
	session.queue = nil
	return messages, followsPreemption
}

// buildPromptText joins messages, after the context that the agent lacks, and prints those from the team.
func (session *session) buildPromptText(messages []*queuedMessage, followsPreemption bool) string {
	// An agent recognizes a slash command only at the start of a prompt.
	if !followsPreemption && len(messages) == 1 && messages[0].isFromPane && strings.HasPrefix(messages[0].text, "/") {
		return messages[0].text
	}
	var parts []string
	if followsPreemption && !slices.ContainsFunc(messages, func(message *queuedMessage) bool { return message.isDenialReason }) {
		parts = append(parts, deferredCallNotice)
	}
	var teamText strings.Builder
	for _, message := range messages {
		text := message.text
		if message.fetchMore != nil {
			text += message.fetchMore()
		}
		parts = append(parts, text)
		if !message.isFromPane {
			session.pane.printIncoming(text)
			teamText.WriteString(text + "\n\n")
		}
	}

	session.mutex.Lock()
	defer session.mutex.Unlock()
	var preamble []string
	if !session.hasSystemPrompt && session.config.SystemPrompt != "" { // the protocol has no system prompt
		preamble = append(preamble, session.config.SystemPrompt)
	}
	if session.textToResend != "" {
		preamble = append(preamble, resendNotice, strings.TrimSpace(session.textToResend))
	}
	session.hasSystemPrompt = true
	session.textToResend += teamText.String() // finishPrompt clears it if the agent retains the prompt
	return strings.Join(append(preamble, parts...), "\n\n")
}

// finishPrompt records the agent's response to prompt, or promptErr.
func (session *session) finishPrompt(prompt *activePrompt, response sdk.PromptResponse, promptErr error) agent.TurnEnd {
	session.acknowledgeMessages(prompt)
	session.mutex.Lock()
	session.prompt = nil
	session.recordText(prompt)
	turnEnd := agent.TurnEnd{Text: strings.TrimSpace(prompt.finalMessage.String()), Interrupted: prompt.isInterrupted}
	switch {
	case prompt.isInterrupted || prompt.isPreempted:
		logging.DebugOnError(promptErr, "run cancelled ACP prompt")
	case prompt.failure.Failure != "" && response.StopReason != sdk.StopReasonEndTurn:
		turnEnd = prompt.failure
	case promptErr != nil:
		turnEnd.Failure = promptErr.Error()
		turnEnd.Cause = session.classifyPromptError(prompt, promptErr)
	case response.StopReason != sdk.StopReasonEndTurn:
		turnEnd.Failure = fmt.Sprintf("the agent stopped early (%s)", response.StopReason)
	}
	// Gemini CLI removes a prompt from its context if the prompt is cancelled during a
	// model request, or if its first model request fails.
	if session.isGemini && (prompt.isInterrupted || turnEnd.Failure != "" && prompt.responseCount == 0) {
		session.hasSystemPrompt = false
	} else {
		session.textToResend = ""
	}
	if turnEnd.Failure != "" {
		session.hasResponded = false
		turnEnd.WorkLog = session.workLog.String()
		turnEnd.DroppedText = session.textToResend
	}
	reportedInput := prompt.reportedInput
	session.mutex.Unlock()
	if response.Usage != nil {
		usage := convertUsage(*response.Usage)
		usage.Input -= reportedInput
		session.supervisor.AddUsage(usage)
	}
	return turnEnd
}

// convertUsage converts a prompt's token counts. Only some agents include cached tokens
// in InputTokens; TotalTokens shows whether this one does.
func convertUsage(counts sdk.Usage) team.Usage {
	valueOrZero := func(count *int64) int64 {
		if count == nil {
			return 0
		}
		return *count
	}
	usage := team.Usage{
		Input:      counts.InputTokens,
		Output:     counts.OutputTokens + valueOrZero(counts.ThoughtTokens),
		CacheRead:  valueOrZero(counts.CachedReadTokens),
		CacheWrite: valueOrZero(counts.CachedWriteTokens),
	}
	if cached := usage.CacheRead + usage.CacheWrite; counts.TotalTokens < counts.InputTokens+counts.OutputTokens+cached {
		usage.Input = max(0, usage.Input-cached)
	}
	return usage
}

// interruptTurn stops the running turn, if any, at the user's request.
func (session *session) interruptTurn(ctx context.Context) {
	session.mutex.Lock()
	prompt := session.prompt
	if prompt != nil {
		prompt.isInterrupted = true
	}
	session.mutex.Unlock()
	if prompt != nil {
		session.sendCancel(ctx)
		prompt.cancel()
	}
}

// sendCancel only logs a failure, which means a disconnection that serve detects.
func (session *session) sendCancel(ctx context.Context) {
	err := session.connection.SendNotification(ctx, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: session.id})
	logging.DebugOnError(err, "cancel ACP prompt")
}

// tryPreemptPrompt cancels prompt during the permission request for call if messages are
// queued, because the protocol cannot append to a running prompt. Gemini CLI loses nothing
// if it is cancelled during the request for the first call of a model response; at any other
// time it loses tool results or the whole turn. Other agents are never preempted.
func (session *session) tryPreemptPrompt(ctx context.Context, prompt *activePrompt, call toolCall, isDenied bool) bool {
	session.mutex.Lock()
	isSafe := session.isGemini && prompt.responseCount > 0 && prompt.newCallCount == 1
	// A repeated call must run, or a stream of messages would starve the agent.
	isRepeatedCall := prompt.followsPreemption && prompt.responseCount <= 1
	shouldPreempt := isSafe && len(session.queue) > 0 &&
		(isDenied || !isRepeatedCall && len(call.formatDescription()) <= maxPreemptedCallBytes)
	prompt.isPreempted = prompt.isPreempted || shouldPreempt
	session.mutex.Unlock()
	if shouldPreempt {
		session.sendCancel(ctx)
	}
	return shouldPreempt
}
