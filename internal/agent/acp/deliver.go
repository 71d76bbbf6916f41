package acp

import (
	"context"
	"slices"

	"teams/internal/agent"
	"teams/team"
)

// queuedMessage is text that is waiting for the next prompt.
type queuedMessage struct {
	text           string
	isFromPane     bool          // the user typed it
	isDenialReason bool          // it continues a turn, but never starts one
	acknowledge    func()        // may be nil
	fetchMore      func() string // may be nil
}

// Deliver implements agent.Receiver. The protocol does not acknowledge a prompt, so the
// agent's first activity on it is the acknowledgement.
func (session *session) Deliver(ctx context.Context, delivery agent.Delivery) error {
	acknowledged := make(chan struct{})
	returned := make(chan struct{})
	defer close(returned)
	message := &queuedMessage{text: delivery.Text, acknowledge: func() { close(acknowledged) }}
	// delivery.FetchMore is valid only until Deliver returns, so it runs on this goroutine.
	fetchRequests := make(chan chan<- string)
	if delivery.FetchMore != nil {
		message.fetchMore = func() string {
			result := make(chan string, 1)
			select {
			case fetchRequests <- result:
				return <-result
			case <-returned:
				return ""
			}
		}
	}
	session.enqueueMessage(message)
	defer session.removeMessage(message)
	for {
		select {
		case result := <-fetchRequests:
			result <- delivery.FetchMore(team.MaxTextBytes)
		case <-acknowledged:
			return nil
		case <-session.connection.Done():
			return errDisconnected
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (session *session) enqueueUserText(text string) {
	session.supervisor.ReportUserPrompt(text)
	session.enqueueMessage(&queuedMessage{text: text, isFromPane: true})
}

func (session *session) enqueueMessage(message *queuedMessage) {
	session.mutex.Lock()
	session.queue = append(session.queue, message)
	session.mutex.Unlock()
	select {
	case session.queueChanged <- struct{}{}:
	default:
	}
}

func (session *session) removeMessage(message *queuedMessage) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	session.queue = slices.DeleteFunc(session.queue, func(queued *queuedMessage) bool { return queued == message })
}

// acknowledgeMessages acknowledges each of prompt's messages once.
func (session *session) acknowledgeMessages(prompt *activePrompt) {
	session.mutex.Lock()
	messages := prompt.unacknowledged
	prompt.unacknowledged = nil
	session.mutex.Unlock()
	if len(messages) > 0 && session.isResumable {
		session.supervisor.SetSessionID(string(session.id))
	}
	for _, message := range messages {
		if message.acknowledge != nil {
			message.acknowledge()
		}
	}
}
