package inprocess

import (
	"io"
	"sync"

	"teams/internal/logging"
)

// inputQueue is an unbounded buffer in front of a reader that may be slow, so push never blocks.
type inputQueue struct {
	mu      sync.Mutex
	pending []byte
	closed  bool
	ready   chan struct{}
}

func newInputQueue() *inputQueue { return &inputQueue{ready: make(chan struct{}, 1)} }

func (q *inputQueue) push(text string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.pending = append(q.pending, text...)
		trySend(q.ready, struct{}{})
	}
}

func (q *inputQueue) countPendingBytes() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.pending)
}

// close discards the pending input and ends copyTo.
func (q *inputQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.pending = nil
		q.closed = true
		close(q.ready)
	}
}

// copyTo writes pushed input to writer until the queue is closed. A write error closes the queue.
func (q *inputQueue) copyTo(writer io.Writer) {
	for range q.ready {
		q.mu.Lock()
		data := q.pending
		q.pending = nil
		q.mu.Unlock()
		if len(data) == 0 {
			continue
		}
		if _, err := writer.Write(data); err != nil {
			logging.DebugOnError(err, "forward terminal input")
			q.close()
		}
	}
}
