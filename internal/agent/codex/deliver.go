package codex

import (
	"context"
	"crypto/rand"
	"errors"

	"teams/internal/agent"
	"teams/team"
)

// pendingMessage is a sent message that is not yet in the thread.
type pendingMessage struct {
	id     string
	turnID string // the turn that it started or joined, once Codex has responded
	result chan error
}

var errMessageDropped = errors.New("the turn ended before codex read the message")

// Deliver implements agent.Receiver. During a turn, Codex queues a message until its
// next model request and drops it on an interrupt, so the acknowledgement is the
// message's item in the thread.
func (session *session) Deliver(ctx context.Context, delivery agent.Delivery) error {
	var unacknowledged []*pendingMessage
	defer func() { session.removeMessages(unacknowledged) }()
	text := delivery.Text
	newMessages := delivery.NewMessages
	for text != "" || len(unacknowledged) > 0 {
		if text != "" {
			message, err := session.sendMessage(ctx, text)
			unacknowledged = append(unacknowledged, message)
			if err != nil {
				return err
			}
			text = ""
		}
		select {
		case err := <-unacknowledged[0].result:
			if err != nil {
				return err
			}
			unacknowledged = unacknowledged[1:]
			newMessages = nil
		case <-newMessages:
			text = delivery.FetchMore(team.MaxTextBytes)
		case <-session.rpc.closed:
			return errConnectionClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

type turnInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// turnParams is the parameters of turn/start and turn/steer.
type turnParams struct {
	ThreadID       string      `json:"threadId"`
	ExpectedTurnID string      `json:"expectedTurnId,omitzero"`
	MessageID      string      `json:"clientUserMessageId"`
	Input          []turnInput `json:"input"`
}

// messageIDPrefix distinguishes the adapter's messages from the TUI's.
const messageIDPrefix = "teams-"

func newTurnParams(threadID, text string) turnParams {
	return turnParams{ThreadID: threadID, MessageID: messageIDPrefix + rand.Text(), Input: []turnInput{{Type: "text", Text: text}}}
}

// sendMessage starts a turn with text, or queues it for the running turn. The caller
// must remove the returned message, even after an error.
func (session *session) sendMessage(ctx context.Context, text string) (*pendingMessage, error) {
	session.mutex.Lock()
	params := newTurnParams(session.threadID, text)
	message := &pendingMessage{id: params.MessageID, result: make(chan error, 1)}
	session.pendingMessages[message.id] = message
	session.mutex.Unlock()

	response, err := session.rpc.call[struct {
		Turn turnInfo `json:"turn"`
	}](ctx, "turn/start", params)
	if err != nil {
		return message, err
	}
	session.mutex.Lock()
	defer session.mutex.Unlock()
	message.turnID = response.Turn.ID
	if message.turnID == session.lastTurnID || params.ThreadID != session.threadID {
		session.resolveMessage(message.id, errMessageDropped)
	}
	return message, nil
}

func (session *session) removeMessages(messages []*pendingMessage) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	for _, message := range messages {
		delete(session.pendingMessages, message.id)
	}
}

// resolveMessage passes result to the sender of messageID. The caller holds the mutex.
func (session *session) resolveMessage(messageID string, result error) {
	if message, isPending := session.pendingMessages[messageID]; isPending {
		delete(session.pendingMessages, messageID)
		message.result <- result
	}
}

// closeTurn marks turnID as ended and fails the messages queued in it. The caller holds the mutex.
func (session *session) closeTurn(turnID string) {
	for messageID, message := range session.pendingMessages {
		if message.turnID != "" && message.turnID == turnID {
			session.resolveMessage(messageID, errMessageDropped)
		}
	}
	session.lastTurnID = turnID
	session.turnID = ""
}
