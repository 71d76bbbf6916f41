package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"teams/internal/agent"
	"teams/internal/logging"
)

const (
	// enqueueTimeout is how long a socket message may take to appear in Claude Code's queue.
	enqueueTimeout = time.Second
	// idleTimeout is how long Claude Code may stay idle with unprocessed text.
	idleTimeout = 3 * time.Second
	// persistTimeout is how long received text may take to appear in the transcript.
	persistTimeout = time.Second
)

var errExitedBeforeDelivery = errors.New("claude exited before it received the message")

// pendingDelivery is the part of a delivery that is in flight.
type pendingDelivery struct {
	marker     string                    // a substring that is unique to this text
	transport  transport                 // the last one tried
	isFromUser bool                      // it is sent on stdin
	context    string                    // the part that the UserPromptSubmit hook adds
	stalled    bool                      // no transport is available until the user submits a prompt
	queued     bool                      // Claude Code has queued it for the next tool call or turn
	received   bool                      // a UserPromptSubmit event contained it
	persisted  bool                      // it is in the transcript, so a resumed session has it
	fetchMore  func(maxBytes int) string // set for the last part of a delivery
}

// Deliver implements agent.Receiver.
func (s *session) Deliver(ctx context.Context, delivery agent.Delivery) error {
	defer s.update(func() {
		s.pendingDelivery = nil
		s.updateBlockedReason()
	})
	remainder := delivery.Text
	if s.usesUserChannel(delivery.Origin) {
		remainder = delivery.Origin.UserText
	}
	for partNumber := 1; remainder != ""; partNumber++ {
		var delivered bool
		remainder, delivered = s.deliverPart(ctx, delivery, partNumber, remainder)
		if !delivered {
			return cmp.Or(ctx.Err(), errExitedBeforeDelivery)
		}
	}
	return nil
}

// deliverPart delivers a prefix of text and returns the remainder, which is empty
// unless text exceeds the size limit of a rewake.
func (s *session) deliverPart(ctx context.Context, delivery agent.Delivery, partNumber int, text string) (remainder string, ok bool) {
	pending := &pendingDelivery{marker: delivery.ID}
	if s.usesUserChannel(delivery.Origin) {
		pending.isFromUser = true
		pending.context = delivery.Origin.OtherText
	}
	if partNumber > 1 {
		pending.marker = formatPartMarker(delivery.ID, partNumber)
	}
	s.update(func() { s.pendingDelivery = pending })
	var failedTransport transport
	for {
		selected, hook, ok := s.reserveTransport(ctx, pending, len(text), failedTransport)
		if !ok {
			return "", false
		}
		if selected == "" { // the previous attempt arrived late
			break
		}
		var part string
		part, remainder = splitForTransport(text, selected)
		if partNumber > 1 || remainder != "" {
			part = formatPart(delivery.ID, partNumber, part, remainder != "")
		}
		if remainder == "" {
			s.update(func() { pending.fetchMore = delivery.FetchMore })
		}
		if selected == transportSocket && !s.config.Headless {
			part = formatPeerMessage(delivery.Origin.Sender, part)
		}
		err := s.sendText(ctx, selected, hook, part)
		logging.DebugOnError(err, "send delivery", "delivery", delivery.ID, "transport", selected)
		received := err == nil && s.waitForReceipt(ctx, pending, selected)
		slog.Debug("delivery attempt",
			"delivery", delivery.ID, "part", partNumber, "transport", selected, "bytes", len(part), "received", received)
		if received {
			break
		}
		failedTransport = selected
		s.update(func() {
			s.limiter.recordFailure(selected, time.Now())
			s.retriedMarkers[pending.marker] = pending.received
		})
	}
	return remainder, s.waitUntilPersisted(ctx, pending)
}

// splitForTransport splits text at the size limit of selected, on a rune boundary.
func splitForTransport(text string, selected transport) (part, remainder string) {
	if selected != transportRewake || len(text) <= maxRewakeBytes {
		return text, ""
	}
	end := maxRewakeBytes
	for end > maxRewakeBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], text[end:]
}

func formatPartMarker(deliveryID string, partNumber int) string {
	return fmt.Sprintf("[%s, part %d]", deliveryID, partNumber)
}

func formatPart(deliveryID string, partNumber int, text string, hasMore bool) string {
	text = formatPartMarker(deliveryID, partNumber) + "\n" + text
	if hasMore {
		text += "\n[Split at the size limit. The next part follows; do not act until you have it.]"
	}
	return text
}

// reserveTransport waits until a transport is available, and records its use. It returns
// "" if pending is received meanwhile, and ok is false if ctx or the session ends.
func (s *session) reserveTransport(
	ctx context.Context, pending *pendingDelivery, byteCount int, failedTransport transport,
) (selected transport, hook *deliveryHook, ok bool) {
	startedAt := time.Now()
	tryReserve := func() bool {
		if pending.received || !s.initialPromptReceived {
			return pending.received
		}
		now := time.Now()
		overdue := now.Sub(startedAt) > idleTimeout
		hook = s.deliveryHook
		selected = transportStdin
		if !pending.isFromUser {
			selected = s.selectTransport(now, byteCount, failedTransport, overdue)
		}
		if stalled := selected == "" && overdue && !s.isInTurn(); stalled != pending.stalled {
			pending.stalled = stalled
			s.updateBlockedReason()
		}
		s.limiter.recordUse(selected, now)
		pending.transport = cmp.Or(selected, pending.transport)
		if selected == transportRewake {
			s.deliveryHook = nil
		}
		return selected != ""
	}
	for ctx.Err() == nil && s.lifetime.Err() == nil {
		// The rate limit expires without an event, so the wait has a timeout.
		if s.waitUntilOrTimeout(ctx, socketRefillInterval/4, tryReserve) {
			return selected, hook, true
		}
	}
	return "", nil, false
}

// selectTransport returns an available transport, or "". If overdue is true, it also
// considers the fallbacks that need no delivery hook.
func (s *session) selectTransport(now time.Time, byteCount int, failedTransport transport, overdue bool) transport {
	hasHook := s.deliveryHook != nil
	if hasHook {
		if selected := s.limiter.selectTransport(now, byteCount, failedTransport); selected != "" {
			return selected
		}
	}
	switch {
	case !hasHook && overdue && s.limiter.countSocketTokens(now) > 0: // the delivery hook was killed
		return transportSocket
	case s.config.Headless && (overdue || hasHook && s.limiter.socketUnavailable):
		return transportStdin
	}
	return ""
}

// sendText returns nil if text may have reached Claude Code.
func (s *session) sendText(ctx context.Context, selected transport, hook *deliveryHook, text string) error {
	if selected == transportStdin {
		return writeJSONLineContext(ctx, s.stdin, newUserMessage(text, true))
	}
	if hook == nil {
		s.mu.Lock()
		socket := s.messageSocket
		s.mu.Unlock()
		return socket.sendMessage(ctx, text)
	}
	err := writeJSONLineContext(ctx, hook.conn, deliverCommand{Transport: selected, Text: text})
	if err != nil || selected == transportRewake {
		return err
	}
	select {
	case succeeded, isOpen := <-hook.results:
		if isOpen && !succeeded {
			return errors.New("the delivery hook could not write to the message socket")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitForReceipt reports whether pending was received. It waits while the text can still
// arrive, which is unbounded during a long tool call or while a dialog is open.
func (s *session) waitForReceipt(ctx context.Context, pending *pendingDelivery, selected transport) bool {
	isReceived := func() bool { return pending.received }
	if s.waitUntilOrTimeout(ctx, enqueueTimeout, isReceived) {
		return true
	}
	dropped := false
	s.update(func() {
		s.scanTranscript()
		// A new session has no transcript yet in which its queue would be recorded.
		queueIsObservable := s.transcript.resumable || s.status.isIdle()
		dropped = selected == transportSocket && !pending.queued && !pending.received && queueIsObservable
	})
	isIdle := func() bool { return !s.isInTurn() && !s.status.isBusy() && !s.status.isWaiting() }
	for !dropped && s.waitUntil(ctx, func() bool { return pending.received || isIdle() }) {
		dropped = !s.waitUntilOrTimeout(ctx, idleTimeout, func() bool { return pending.received || !isIdle() })
		if s.waitUntilOrTimeout(ctx, 0, isReceived) {
			return true
		}
	}
	return false
}

// waitUntilPersisted waits until a crash would not lose pending, or the model has
// processed it. It returns false if the session ends first.
func (s *session) waitUntilPersisted(ctx context.Context, pending *pendingDelivery) bool {
	const pollInterval = 20 * time.Millisecond
	for range persistTimeout / pollInterval {
		if s.waitUntilOrTimeout(ctx, pollInterval, func() bool { return pending.persisted || !s.isInTurn() || s.pendingTurnEnd != nil }) {
			return true
		}
		s.update(s.scanTranscript)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return pending.persisted || s.lifetime.Err() == nil
}

// isAwaitedPrompt reports whether prompt is the first copy of the pending delivery.
func (s *session) isAwaitedPrompt(prompt string) bool {
	pending := s.pendingDelivery
	return pending != nil && !pending.received && strings.Contains(prompt, pending.marker)
}

// fetchNewMessages returns the messages that arrived while prompt was in Claude Code's
// queue. They are delivered with it, as the hook's additional context.
func (s *session) fetchNewMessages(prompt string) string {
	if !s.isAwaitedPrompt(prompt) || s.pendingDelivery.fetchMore == nil {
		return ""
	}
	return s.pendingDelivery.context + s.pendingDelivery.fetchMore(maxHookContextBytes-len(s.pendingDelivery.context))
}

// recordReceipt marks the pending delivery as received if prompt contains it.
func (s *session) recordReceipt(prompt string, isRewake bool) {
	pending := s.pendingDelivery
	if pending == nil || !strings.Contains(prompt, pending.marker) {
		return
	}
	pending.received = true
	if _, retried := s.retriedMarkers[pending.marker]; retried {
		s.retriedMarkers[pending.marker] = true
	}
	if !isRewake && pending.transport != transportStdin {
		s.limiter.recordSocketSuccess()
	}
}

// consumeDuplicate reports whether prompt is the second copy of text that was retried
// because the first copy was slow. It reports each duplicate once.
func (s *session) consumeDuplicate(prompt string) bool {
	if s.isAwaitedPrompt(prompt) {
		return false
	}
	for marker, received := range s.retriedMarkers {
		if received && strings.Contains(prompt, marker) {
			delete(s.retriedMarkers, marker)
			return true
		}
	}
	return false
}
