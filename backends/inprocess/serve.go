package inprocess

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"teams/internal/errkind"
	"teams/internal/logging"
)

const (
	// listenerDescriptor is the socket that a server inherits from the client that starts it.
	listenerDescriptor = 3
	// firstPaneTimeout ends a server whose client died before it opened a pane.
	firstPaneTimeout = 30 * time.Second
	// sessionEndTimeout is how long an exiting server waits for its sessions to send their last output.
	sessionEndTimeout = time.Second
	// serverGCPercent is low because most of the heap is long-lived scrollback, which
	// the default of 100 would double with garbage.
	serverGCPercent = 25
)

// Serve is the process that Client starts. It owns the ptys, and returns when the
// last pane's process has exited or ctx is done.
func Serve(ctx context.Context, options Options) error {
	debug.SetGCPercent(serverGCPercent)
	inherited := os.NewFile(listenerDescriptor, "listener")
	listener, err := net.FileListener(inherited)
	if err := errors.Join(err, inherited.Close()); err != nil {
		return fmt.Errorf("use the inherited socket: %w", err)
	}
	newServer(options).serve(ctx, listener)
	return nil
}

func (s *server) serve(ctx context.Context, listener net.Listener) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				logging.DebugOnError(err, "accept client")
				return
			}
			handlers.Go(func() { s.handleConnection(ctx, newConnection(conn)) })
		}
	})
	for timeout := time.After(firstPaneTimeout); ctx.Err() == nil; {
		select {
		case <-s.paneExits:
		case <-timeout:
		case <-ctx.Done():
		}
		if s.haveAllPanesExited() {
			cancel()
		}
	}
	logging.DebugOnError(listener.Close(), "close listener")
	handlersDone := make(chan struct{})
	go func() {
		handlers.Wait()
		close(handlersDone)
	}()
	select {
	case <-handlersDone:
	case <-time.After(sessionEndTimeout):
	}
}

func (s *server) handleConnection(ctx context.Context, conn *connection) {
	received, err := conn.receive[request]()
	var reply response
	if err == nil {
		reply, err = s.handleRequest(ctx, received)
	}
	if err != nil {
		reply = response{Error: err.Error(), ErrorKind: errkind.KindOf(err)}
	}
	logging.DebugOnError(conn.send(reply), "send response")
	if reply.IsExiting {
		s.withLock(func() { s.exitWaiters = append(s.exitWaiters, conn) })
		return
	}
	defer conn.Close()
	if err == nil && received.Operation == operationAttach {
		s.runSession(ctx, conn, received)
	}
}

func (s *server) handleRequest(ctx context.Context, received request) (reply response, err error) {
	if received.Version != protocolVersion {
		return reply, errkind.Unavailable.Errorf("the team was started by another version of teams; run `teams down`, then `teams resume`")
	}
	for _, sequence := range received.Terminal.Replies {
		s.capabilities.RecordReply(sequence)
	}
	switch received.Operation {
	case operationOpen:
		err = s.openPanes(ctx, received.Specs, received.Terminal)
	case operationCapture:
		for _, id := range received.PaneIDs {
			reply.Text, err = s.capturePane(id)
		}
	case operationClose:
		reply.IsExiting = s.closePanes(ctx, received.PaneIDs)
	case operationSetRows:
		s.setRows(received.Rows)
	case operationNotify:
		s.broadcast(received.Event)
	case operationAttach:
	}
	return reply, err
}
