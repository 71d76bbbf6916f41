package mergequeue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// gatherTimeout bounds the time that a batch waits for inputs that are expected.
const gatherTimeout = 2 * time.Second

// request is one caller's input, and its result once it is resolved.
type request[Input any] struct {
	input      Input
	ctx        context.Context
	result     string
	err        error
	isResolved bool
	done       chan struct{}
}

// resolve returns result and err to the caller. Only the goroutine that processes the request may call it.
func (r *request[Input]) resolve(result string, err error) {
	r.result = result
	r.err = err
	r.isResolved = true
	close(r.done)
}

// notifyCancellation calls callback if the request's context ends before the request is resolved.
func (r *request[Input]) notifyCancellation(callback func()) (stop func() bool) {
	return context.AfterFunc(r.ctx, func() {
		select {
		case <-r.done:
		default:
			callback()
		}
	})
}

// batcher passes all waiting requests to process, oldest first and one batch at a time.
// A request that process leaves unresolved is at the front of the next batch.
type batcher[Input comparable] struct {
	process func(ctx context.Context, batch []*request[Input])

	mutex     sync.Mutex
	waiting   []*request[Input]
	isRunning bool
	// expected has a channel for each input that is about to be submitted, which is closed when it no longer is.
	expected map[Input]chan struct{}
}

// expect makes the next batch wait until input is submitted, or cancel is called.
func (b *batcher[Input]) expect(input Input) (cancel func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.expected == nil {
		b.expected = map[Input]chan struct{}{}
	}
	b.expected[input] = make(chan struct{})
	return func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.removeExpected(input)
	}
}

// removeExpected requires the mutex.
func (b *batcher[Input]) removeExpected(input Input) {
	if arrived, isExpected := b.expected[input]; isExpected {
		close(arrived)
		delete(b.expected, input)
	}
}

// waitForExpected waits for the inputs that are expected now. One that exceeds gatherTimeout delays no later batch.
func (b *batcher[Input]) waitForExpected() {
	b.mutex.Lock()
	expected := maps.Clone(b.expected)
	b.mutex.Unlock()
	timer := time.AfterFunc(gatherTimeout, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		for input := range expected {
			b.removeExpected(input)
		}
	})
	defer timer.Stop()
	for _, arrived := range expected {
		<-arrived
	}
}

// submit blocks until input is processed. If ctx ends during its batch, that batch is
// cancelled, and submit waits for it, so that an error always means that input had no effect.
func (b *batcher[Input]) submit(ctx context.Context, input Input) (string, error) {
	submitted := &request[Input]{input: input, ctx: ctx, done: make(chan struct{})}
	b.mutex.Lock()
	b.waiting = append(b.waiting, submitted)
	b.removeExpected(input)
	if !b.isRunning {
		b.isRunning = true
		go b.run(context.WithoutCancel(ctx))
	}
	b.mutex.Unlock()
	stop := context.AfterFunc(ctx, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.resolveCancelled()
	})
	defer stop()
	<-submitted.done
	return submitted.result, submitted.err
}

// resolveCancelled resolves and removes the waiting requests whose context has ended. The caller holds the mutex.
func (b *batcher[Input]) resolveCancelled() {
	b.waiting = slices.DeleteFunc(b.waiting, func(waiting *request[Input]) bool {
		if waiting.ctx.Err() != nil {
			waiting.resolve("", context.Cause(waiting.ctx))
		}
		return waiting.isResolved
	})
}

func (b *batcher[Input]) run(ctx context.Context) {
	for batch := b.takeBatch(nil); len(batch) > 0; batch = b.takeBatch(batch) {
		b.processBatch(ctx, batch)
	}
}

// takeBatch returns the unresolved requests of previous, followed by the waiting ones.
func (b *batcher[Input]) takeBatch(previous []*request[Input]) []*request[Input] {
	b.waitForExpected()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.waiting = append(listUnresolved(previous), b.waiting...)
	b.resolveCancelled()
	batch := b.waiting
	b.waiting = nil
	b.isRunning = len(batch) > 0
	return batch
}

func (b *batcher[Input]) processBatch(ctx context.Context, batch []*request[Input]) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, member := range batch {
		stop := member.notifyCancellation(cancel)
		defer stop()
	}
	b.process(ctx, batch)
}

func listUnresolved[Input any](requests []*request[Input]) []*request[Input] {
	return slices.DeleteFunc(slices.Clone(requests), func(other *request[Input]) bool { return other.isResolved })
}

// SharedCheck runs a check of a directory that several members share. Callers that
// arrive during a run share the next one, since the current run may predate their changes.
type SharedCheck struct{ batcher batcher[string] }

// NewSharedCheck returns a SharedCheck that calls check with the member of the batch's oldest request.
func NewSharedCheck(check func(ctx context.Context, member string) error) *SharedCheck {
	process := func(ctx context.Context, batch []*request[string]) {
		err := check(ctx, batch[0].input)
		if ctx.Err() != nil {
			return
		}
		for _, waiting := range batch {
			waiting.resolve("", err)
		}
	}
	return &SharedCheck{batcher: batcher[string]{process: process}}
}

// Run returns the result of a run of the check that started after this call.
func (c *SharedCheck) Run(ctx context.Context, member string) error {
	_, err := c.batcher.submit(ctx, member)
	return err
}
