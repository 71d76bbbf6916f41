package runner

import (
	"context"
	"sync"

	"teams/internal/agent"
	"teams/internal/logging"
)

// forwardDeliveries passes each delivery from session to receiver. It returns the error
// that ended it, which is never nil.
func forwardDeliveries(ctx context.Context, session MemberSession, receiver agent.Receiver) error {
	for {
		delivery, err := session.NextDelivery(ctx)
		if err != nil {
			return err
		}
		if delivery.ResetsContext {
			resetContext(ctx, session, receiver)
		}
		if deliverErr := deliver(ctx, session, receiver, delivery); deliverErr != nil {
			err = session.RejectDelivery(ctx, delivery.ID, deliverErr.Error())
		} else {
			err = session.AckDelivery(ctx, delivery.ID)
		}
		if err != nil {
			return err
		}
	}
}

// deliver calls receiver.Deliver, and relays notifications of new messages until it returns.
func deliver(ctx context.Context, session MemberSession, receiver agent.Receiver, delivery Delivery) error {
	newMessages := make(chan struct{}, 1)
	relayCtx, stopRelay := context.WithCancel(ctx)
	var relay sync.WaitGroup
	defer relay.Wait()
	defer stopRelay()
	relay.Go(func() {
		for session.WaitForMessages(relayCtx) == nil {
			select {
			case newMessages <- struct{}{}:
			default:
			}
		}
	})
	fetchMore := func(maxBytes int) string {
		text, err := session.ExtendDelivery(ctx, delivery.ID, maxBytes)
		logging.DebugOnError(err, "extend delivery", "delivery", delivery.ID) // NextDelivery retries the read
		return text
	}
	return receiver.Deliver(ctx, agent.Delivery{
		ID: delivery.ID, Text: delivery.Text, Origin: delivery.Origin, FetchMore: fetchMore, NewMessages: newMessages,
	})
}
