// Package resumable provides a byte stream that survives the loss of its transport. Each side
// keeps what it has sent until the peer acknowledges it, and repeats it on the next transport,
// so every byte arrives once and in order. The stream ends when the peer has been silent for a lease.
package resumable

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// maxBufferedBytes bounds the unacknowledged bytes of Write, and the bytes that wait for Read.
	maxBufferedBytes = 4 << 20
	// ackThresholdBytes is the amount of received data that is acknowledged without waiting for a heartbeat.
	ackThresholdBytes = 256 << 10
	// A lease contains heartbeatsPerLease heartbeats. A transport that misses maxMissedHeartbeats is dropped.
	heartbeatsPerLease  = 24
	maxMissedHeartbeats = 4
)

var (
	// ErrLeaseExpired ends a Conn whose peer has been silent for the lease.
	ErrLeaseExpired = errors.New("the lease expired")
	errSilent       = errors.New("the peer stopped responding")
	errSuperseded   = errors.New("a newer transport replaced this one")
)

// Conn is one end of a stream. It is safe for concurrent use.
type Conn struct {
	lease      time.Duration
	leaseTimer *time.Timer
	done       chan struct{}

	mutex   sync.Mutex
	changed *sync.Cond
	err     error       // why the stream ended
	current *attachment // nil without a transport
	// unacknowledged holds the written bytes from ackedOffset on.
	unacknowledged bytes.Buffer
	ackedOffset    uint64
	// unread holds the received bytes that end at receivedOffset.
	unread         bytes.Buffer
	receivedOffset uint64
	isClosing      bool
}

// New returns a Conn with no transport. Its lease starts now.
func New(lease time.Duration) *Conn {
	conn := &Conn{lease: lease, done: make(chan struct{})}
	conn.changed = sync.NewCond(&conn.mutex)
	conn.mutex.Lock()
	defer conn.mutex.Unlock()
	conn.leaseTimer = time.AfterFunc(lease, func() { conn.Abort(ErrLeaseExpired) })
	return conn
}

// Done returns a channel that is closed when the stream has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err returns why the stream ended: io.EOF after the peer's Close, and nil while it is open.
func (c *Conn) Err() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.err
}

// Abort ends the stream with cause, without notifying the peer.
func (c *Conn) Abort(cause error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.endLocked(cause)
}

func (c *Conn) endLocked(cause error) {
	if c.err != nil {
		return
	}
	c.err = cause
	c.leaseTimer.Stop()
	close(c.done)
	c.changed.Broadcast()
}

// Close ends the stream once the written bytes and the end have been sent. It does not wait for that; see Done.
func (c *Conn) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isClosing = true
	c.changed.Broadcast()
	return nil
}

// Read implements io.Reader.
func (c *Conn) Read(buffer []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.unread.Len() == 0 {
		switch {
		case c.err != nil:
			return 0, c.err
		case c.isClosing:
			return 0, net.ErrClosed
		}
		c.changed.Wait()
	}
	if c.unread.Len() >= maxBufferedBytes {
		c.changed.Broadcast()
	}
	return c.unread.Read(buffer)
}

// Write implements io.Writer. It blocks only while maxBufferedBytes are unacknowledged.
func (c *Conn) Write(data []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.err == nil && !c.isClosing && c.unacknowledged.Len() >= maxBufferedBytes {
		c.changed.Wait()
	}
	if c.err != nil || c.isClosing {
		return 0, io.ErrClosedPipe
	}
	c.changed.Broadcast()
	return c.unacknowledged.Write(data)
}
