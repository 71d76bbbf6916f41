package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"teams/internal/logging"
	"teams/internal/resumable"
	"teams/internal/rpc"
	"teams/launcher/runtime"
)

const (
	minReconnectDelay = 200 * time.Millisecond
	maxReconnectDelay = 5 * time.Second
	// closeTimeout bounds the wait for the host to receive the end of the stream.
	closeTimeout = 2 * time.Second
)

// link is the launching machine's end of one session with a host. It reconnects until the lease expires.
type link struct {
	*rpc.Peer
	platform string
	lease    time.Duration

	host        runtime.Runtime
	sharedDir   string
	sessionArgs []string
	conn        *resumable.Conn
	finished    chan struct{} // closed when no transport remains
}

// openLink starts a session on a host that has been started. reportChange receives a predicate about the member.
func openLink(ctx context.Context, host runtime.Runtime, sharedDir string, reportChange func(string)) (*link, error) {
	lease, err := runtime.ReadDurationVar(leaseVar, defaultLease)
	if err != nil {
		return nil, err
	}
	kind := persistentHost
	if host.IsEphemeral() {
		kind = ephemeralHost
	}
	sessionID := strings.ToLower(rand.Text()[:12])
	transport, err := runtime.Connect(ctx, host, sharedDir, serveCommand, sessionID, kind, lease.String())
	if err != nil {
		return nil, err
	}
	opened := &link{
		platform: transport.Platform, lease: lease, host: host, sharedDir: sharedDir, sessionArgs: []string{attachCommand, sessionID, kind},
		conn: resumable.New(lease), finished: make(chan struct{}),
	}
	opened.Peer, err = rpc.NewPeer(opened.conn, true)
	if err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	go opened.maintain(context.WithoutCancel(ctx), transport, reportChange)
	return opened, nil
}

// maintain carries the stream over transport and its successors.
func (l *link) maintain(ctx context.Context, transport *runtime.Transport, reportChange func(string)) {
	defer close(l.finished)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-l.conn.Done()
		cancel()
	}()
	for {
		err := l.conn.Serve(transport)
		if l.conn.Err() != nil {
			return
		}
		logging.DebugOnError(err, "serve transport", "stderr", transport.ReadErrorText())
		reportChange("lost its connection, and is reconnecting")
		delays := backoff.NewExponentialBackOff()
		delays.InitialInterval = minReconnectDelay
		delays.MaxInterval = maxReconnectDelay
		transport, err = backoff.Retry(ctx, func() (*runtime.Transport, error) { return l.reattach(ctx) },
			backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0))
		if err != nil {
			l.conn.Abort(err)
			return
		}
		reportChange("has reconnected")
	}
}

func (l *link) reattach(ctx context.Context) (*runtime.Transport, error) {
	transport, err := runtime.Connect(ctx, l.host, l.sharedDir, l.sessionArgs...)
	if errors.Is(err, runtime.ErrNoSession) {
		return nil, backoff.Permanent(err)
	}
	if err == nil {
		return transport, nil
	}
	isRunning, statusErr := l.host.IsRunning(ctx)
	if statusErr == nil && !isRunning {
		return nil, backoff.Permanent(fmt.Errorf("%w, with its pod or container", runtime.ErrNoSession))
	}
	logging.DebugOnError(errors.Join(err, statusErr), "reconnect")
	return nil, err
}

// explainError replaces the error of a call by the reason why the session ended, if it has.
func (l *link) explainError(callErr error) error {
	cause := l.conn.Err()
	switch {
	case callErr == nil || cause == nil:
		return callErr
	case errors.Is(cause, resumable.ErrLeaseExpired):
		return fmt.Errorf("it was unreachable for %s, so %w", l.lease, cause)
	}
	return cause
}

// close ends the session, which makes the host's process exit.
func (l *link) close() {
	timeout := time.AfterFunc(closeTimeout, func() { l.conn.Abort(context.DeadlineExceeded) })
	defer timeout.Stop()
	l.Close()
	<-l.finished
}
