package claude

import (
	"context"
	"encoding/json/jsontext"
	"net"
)

// deliveryHook is a hook process that waits for deliverCommands as a child of Claude Code.
// Several events start one, because a rewake terminates it.
type deliveryHook struct {
	conn    net.Conn
	results chan bool // whether each socket write succeeded; closed when the process exits
}

// serveDeliveryHook registers conn as the session's delivery hook until it disconnects.
// If one is already registered, it returns and the caller closes conn.
func (s *session) serveDeliveryHook(ctx context.Context, conn net.Conn) {
	hook := &deliveryHook{conn: conn, results: make(chan bool, 1)}
	if !s.tryRegisterDeliveryHook(hook) {
		return
	}
	defer close(hook.results)
	stopClosing := closeOnCancel(ctx, conn)
	defer stopClosing()
	decoder := jsontext.NewDecoder(conn)
	var succeeded bool
	for readEvent("delivery hook result", decoder, &succeeded) {
		select {
		case hook.results <- succeeded:
		case <-ctx.Done():
		}
	}
	s.update(func() {
		if s.deliveryHook == hook {
			s.deliveryHook = nil
		}
	})
}

func (s *session) tryRegisterDeliveryHook(hook *deliveryHook) (registered bool) {
	s.update(func() {
		if s.deliveryHook == nil {
			s.deliveryHook = hook
			registered = true
		}
	})
	return registered
}
