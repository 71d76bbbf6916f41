package opencode

import (
	"cmp"
	"context"
	"crypto/rand"

	"teams/internal/agent"
	"teams/internal/logging"
)

// pendingMessage is a sent message that is not yet stored in the session.
type pendingMessage struct {
	part      textPart
	stored    chan struct{} // closed when it is stored
	messageID string        // set before stored is closed
}

type textPart struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Text      string `json:"text"`
	Synthetic bool   `json:"synthetic,omitzero"` // hidden in the TUI
}

// promptRequest must name the agent and model, or OpenCode resets them to its defaults.
type promptRequest struct {
	Agent   string     `json:"agent"`
	Model   modelRef   `json:"model,omitzero"`
	Variant string     `json:"variant,omitzero"`
	Parts   []textPart `json:"parts"`
}

// Deliver implements agent.Receiver. The acknowledgement is the event that reports
// the text stored in the session, which each step of a turn rereads.
func (session *session) Deliver(ctx context.Context, delivery agent.Delivery) error {
	return session.sendMessage(ctx, textPart{Text: delivery.Text})
}

// sendMessage returns once part is stored. Its HTTP request lasts until the end of
// the turn, so only the end of the run cancels it.
func (session *session) sendMessage(ctx context.Context, part textPart) error {
	part.ID = partIDPrefix + rand.Text()
	part.Type = "text"
	message := &pendingMessage{part: part, stored: make(chan struct{})}
	failure := make(chan error, 1)
	go func() {
		requestCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		unregister := session.afterRun(cancel)
		defer unregister()
		if err := session.postPrompt(requestCtx, message); err != nil {
			logging.DebugOnError(err, "post opencode prompt")
			failure <- err
		}
	}()
	select {
	case <-message.stored:
		return nil
	case err := <-failure:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// postPrompt adds a user message, and returns at the end of the turn that it starts or joins.
func (session *session) postPrompt(ctx context.Context, message *pendingMessage) error {
	session.mutex.Lock()
	sessionID := session.id
	previous := session.lastUserMessages[sessionID]
	session.pendingMessages[message.part.ID] = message
	session.mutex.Unlock()

	response, err := session.client.post[struct {
		Info messageInfo `json:"info"`
	}](ctx, "/session/"+sessionID+"/message", promptRequest{
		Agent:   previous.Agent,
		Model:   modelRef{ProviderID: previous.Model.ProviderID, ModelID: previous.Model.ModelID},
		Variant: previous.Model.Variant,
		Parts:   []textPart{message.part},
	})
	if err != nil {
		session.handlePromptError(ctx, message, err)
		return err
	}
	select {
	case <-message.stored:
	case <-ctx.Done():
		return ctx.Err()
	}
	session.mutex.Lock()
	isUnread := session.turn.unreadMessageID == message.messageID && response.Info.ParentID < message.messageID
	session.mutex.Unlock()
	if isUnread {
		// The message joined the turn after the turn's last check for new messages.
		return session.sendMessage(ctx, textPart{Text: "Attend to the message above.", Synthetic: true})
	}
	return nil
}

// handlePromptError ends a turn that failed before its first model request.
func (session *session) handlePromptError(ctx context.Context, message *pendingMessage, err error) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	delete(session.pendingMessages, message.part.ID)
	if message.messageID != "" && session.turn.unreadMessageID == message.messageID && ctx.Err() == nil {
		session.turn.result.Failure = cmp.Or(session.turn.result.Failure, err.Error())
		session.endTurn()
	}
}
