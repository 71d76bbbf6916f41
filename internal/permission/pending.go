package permission

import (
	"context"
	"sync"
)

// PendingRequests holds the requests that either the agent's TUI or the adapter can
// answer. The first caller of Take answers a request. The zero value is ready to use.
type PendingRequests struct {
	mu       sync.Mutex
	requests map[string]pendingRequest
}

type pendingRequest struct {
	call   Call
	cancel context.CancelFunc
}

// Add records a request, and returns a context that is cancelled when it is removed.
func (p *PendingRequests) Add(ctx context.Context, id string, call Call) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests == nil {
		p.requests = map[string]pendingRequest{}
	}
	ctx, cancel := context.WithCancel(ctx)
	p.requests[id] = pendingRequest{call: call, cancel: cancel}
	return ctx
}

// Amend replaces the call of request id, if it is still pending.
func (p *PendingRequests) Amend(id string, call Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request, ok := p.requests[id]; ok {
		request.call = call
		p.requests[id] = request
	}
}

// Take removes request id, and reports whether it was still pending.
func (p *PendingRequests) Take(id string) (Call, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request, ok := p.requests[id]
	if ok {
		request.cancel()
		delete(p.requests, id)
	}
	return request.call, ok
}

// Clear removes every request.
func (p *PendingRequests) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, request := range p.requests {
		request.cancel()
	}
	clear(p.requests)
}
