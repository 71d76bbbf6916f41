package inprocess

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/logging"
)

// errDetached is the cause with which a session ends normally.
var errDetached = errors.New("the client has detached")

// session is one attached client.
type session struct {
	*server
	conn            *connection
	cancel          context.CancelCauseFunc
	input           chan string
	resizes         chan backends.Size
	renderRequests  chan struct{}
	events          chan serverEvent     // which draw nothing
	visiblePane     atomic.Pointer[pane] // nil if the selected member has no pane
	ownCapabilities emulator.HostCapabilities

	// The view state, guarded by server.mu.
	size          backends.Size
	panel         panel
	viewport      viewport
	lastInputTime time.Time

	// Only the session's goroutine uses these.
	tokenizer          tokenizer
	pendingInput       string // received before its view was running
	taskViewRequested  bool
	pasteTarget        *pane
	colorSchemeChanged bool // members are notified once the new colors are known
	mouse              mouseState
}

// runSession alternates between the member view and the task view until the client detaches or ctx is done.
func (s *server) runSession(ctx context.Context, conn *connection, attach request) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(errDetached)
	current := &session{
		server:         s,
		conn:           conn,
		cancel:         cancel,
		input:          make(chan string),
		resizes:        make(chan backends.Size),
		renderRequests: make(chan struct{}, 1),
		events:         make(chan serverEvent, 64),
		size:           cmp.Or(attach.Terminal.Size, defaultTerminalSize()),
		panel:          panel{useColor: attach.Terminal.UseColor},
	}
	s.withLock(func() {
		current.panel.selectedName = s.selectedName
		for _, id := range attach.PaneIDs {
			current.panel.selectedName = cmp.Or(string(id), s.selectedName)
		}
		current.pendingInput = s.typedAhead
		s.typedAhead = ""
		s.sessions.Store(new(append(slices.Clone(s.listSessions()), current)))
		s.updateLayout()
	})
	defer s.withLock(func() {
		s.selectedName = current.panel.selectedName
		s.sessions.Store(new(slices.DeleteFunc(slices.Clone(s.listSessions()), func(other *session) bool { return other == current })))
		s.updateLayout()
	})
	go current.receiveEvents(ctx)
	current.writeString(emulator.CapabilityQueries) // the replies arrive as input, so the first frame does not wait
	s.runWithRecover(func() {
		for current.runMemberView(ctx); ctx.Err() == nil; current.runMemberView(ctx) {
			current.runTaskView(ctx)
		}
	})
	if cause := context.Cause(ctx); !errors.Is(cause, errDetached) && !errors.Is(cause, context.Canceled) {
		current.sendEvent(serverEvent{Error: cause.Error()})
	}
}

func (s *session) receiveEvents(ctx context.Context) {
	defer s.detach()
	for {
		event, err := s.conn.receive[clientEvent]()
		if err != nil {
			logging.DebugOnError(err, "receive from client")
			return
		}
		input, resizes := s.input, s.resizes
		if event.Input == "" {
			input = nil
		} else {
			resizes = nil
		}
		select {
		case input <- event.Input:
		case resizes <- event.Size:
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) detach() { s.cancel(errDetached) }

// sendEvent only logs an error: a closed connection also ends receiveEvents.
func (s *session) sendEvent(event serverEvent) {
	logging.DebugOnError(s.conn.send(event), "send to client")
}

// Write sends data to the client's terminal.
func (s *session) Write(data []byte) (int, error) {
	return len(data), s.conn.send(serverEvent{Output: data})
}

func (s *session) writeString(text string) { s.sendEvent(serverEvent{Output: []byte(text)}) }

// queueOutput queues sequence for the client's terminal, or drops it if the queue is full.
func (s *session) queueOutput(sequence string) {
	trySend(s.events, serverEvent{Output: []byte(sequence)})
}

func (s *session) requestRender() { trySend(s.renderRequests, struct{}{}) }

// getPaneSize returns the size of the area above this session's panel. The caller must hold s.mu.
func (s *session) getPaneSize() backends.Size { return computePaneSize(s.size, len(s.panel.entries)) }

// selectMember makes the member called name visible, if it exists. The caller must hold s.mu.
func (s *session) selectMember(name string) {
	defer s.requestRender()
	index := s.panel.findIndex(name)
	if index < 0 {
		return
	}
	s.panel.selectedName = name
	next := s.panel.entries[index].pane
	previous := s.visiblePane.Swap(next)
	if previous != next {
		s.viewport = viewport{}
		previous.reportFocus(false)
		next.reportFocus(true)
	}
}

func (s *session) resizeTo(size backends.Size) {
	s.withLock(func() {
		s.size = cmp.Or(size, s.size)
		s.updateLayout()
	})
}

// runMemberView displays the members until ctx is done or the user requests the task view.
func (s *session) runMemberView(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	s.writeString(enterScreen)
	screenRenderer := &renderer{session: s}
	renderCtx, stopRendering := context.WithCancel(ctx)
	var renderGroup sync.WaitGroup
	renderGroup.Go(func() { s.runWithRecover(func() { screenRenderer.runLoop(renderCtx) }) })
	defer func() {
		stopRendering()
		renderGroup.Wait()
		s.writeString(string(screenRenderer.appendModeChanges(nil, emulator.Modes{})))
		if ctx.Err() == nil { // otherwise the client leaves the screen, as it must if the server dies
			s.writeString(leaveScreen)
		}
	}()

	initialInput := s.pendingInput
	s.pendingInput = ""
	s.taskViewRequested = false
	s.handleTokens(s.tokenizer.splitChunk(initialInput))
	for !s.taskViewRequested && ctx.Err() == nil {
		select {
		case chunk := <-s.input:
			s.handleTokens(s.tokenizer.splitChunk(chunk))
		case <-s.tokenizer.startFlushTimer():
			s.handleTokens(s.tokenizer.flushBuffer())
		case size := <-s.resizes:
			s.withLock(func() { screenRenderer.needsFullRedraw = true })
			s.resizeTo(size)
		case <-ctx.Done():
		}
	}
}

// runTaskView gives the terminal to Options.RunTaskView until that returns.
func (s *session) runTaskView(ctx context.Context) {
	viewInput, viewInputWriter := io.Pipe()
	defer viewInput.Close()
	queue := newInputQueue()
	defer queue.close()
	queue.push(s.pendingInput + s.tokenizer.buffered)
	s.pendingInput = ""
	s.tokenizer = tokenizer{}
	go queue.copyTo(viewInputWriter)

	sizes := make(chan backends.Size, 1)
	s.withLock(func() { sizes <- s.size })
	viewDone := make(chan struct{})
	go func() {
		defer close(viewDone)
		var memberName string
		s.runWithRecover(func() { memberName = s.options.RunTaskView(ctx, viewInput, s, sizes) })
		s.withLock(func() { s.selectMember(memberName) })
	}()
	ctxDone := ctx.Done()
	for {
		select {
		case chunk := <-s.input:
			queue.push(chunk)
		case size := <-s.resizes:
			s.resizeTo(size)
			select {
			case <-sizes: // discard a size that the view has not read
			default:
			}
			sizes <- size
		case event := <-s.events:
			s.sendEvent(event)
		case <-ctxDone:
			ctxDone = nil
			logging.WarnOnError(viewInputWriter.Close(), "close task view input")
		case <-viewDone:
			return
		}
	}
}
