// Package inprocess displays a team in one terminal: one member's screen, above a
// panel that lists all members.
//
// A background server owns the members' ptys and emulators, and renders a session for
// each attached Client, which only relays bytes, so a team outlives its terminal.
// The host terminal is kept in the keyboard modes of the visible member, so it
// encodes each key as that member requested, and the bytes are forwarded unchanged.
package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/errkind"
	"teams/internal/logging"
)

// Row is one member's entry in the panel.
type Row struct {
	backends.Label
	Unread int
}

// Options are the callbacks of the panel's actions. A nil callback disables its action.
type Options struct {
	// OnStop is called on a new goroutine when the user stops a member.
	OnStop func(name string)
	// RunTaskView runs the task view. It gets the terminal in raw mode and otherwise in its
	// default state, and sizes receives the size immediately and after each change. It
	// returns the member to display next, or "", and must return when ctx is done.
	RunTaskView func(ctx context.Context, input io.Reader, output io.Writer, sizes <-chan backends.Size) (memberName string)
}

// server owns the panes of one run.
type server struct {
	options Options
	// capabilities has the latest replies of any client's terminal.
	capabilities emulator.HostCapabilities
	paneExits    chan struct{}
	// sessions is replaced, never modified, so that it can be read with a pane's lock held.
	sessions atomic.Pointer[[]*session]

	mu           sync.Mutex    // acquired before any pane.mu; also guards the sessions' view state
	size         backends.Size // the smallest attached terminal, or else the last
	panes        []*pane
	rows         []Row
	entries      []panelEntry
	selectedName string        // the member that a new session shows
	typedAhead   string        // input for the first session
	exitWaiters  []*connection // kept open until the process exits
}

func newServer(options Options) *server {
	created := &server{options: options, paneExits: make(chan struct{}, 1), size: defaultTerminalSize()}
	created.sessions.Store(new([]*session))
	return created
}

func (s *server) listSessions() []*session { return *s.sessions.Load() }

func (s *server) openPanes(ctx context.Context, specs []backends.PaneSpec, terminal terminalInfo) error {
	for _, spec := range specs {
		if existing := s.findPane(spec.Label.Name); existing != nil && !existing.waitForExit(ctx) {
			return errkind.Usage.Errorf("%s is still running; stop it first", spec.Label.Name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer trySend(s.paneExits, struct{}{}) // a server whose first panes fail to start exits
	s.size = cmp.Or(terminal.Size, s.size)
	s.typedAhead += terminal.Input
	allPanes := slices.Clone(s.panes)
	newPanes := make([]*pane, len(specs))
	for index, spec := range specs {
		newPanes[index] = newPane(spec.Label)
		if replacedIndex := findPaneIndex(allPanes, spec.Label.Name); replacedIndex >= 0 {
			allPanes[replacedIndex] = newPanes[index]
		} else {
			allPanes = append(allPanes, newPanes[index])
		}
	}
	paneSize := computePaneSize(s.size, len(buildEntries(s.rows, allPanes)))
	for index, spec := range specs {
		if err := s.startPane(newPanes[index], spec.Argv, paneSize); err != nil {
			for _, started := range newPanes[:index] {
				started.closePTY()
			}
			return fmt.Errorf("start %s: %w", spec.Label.Name, err)
		}
	}
	s.panes = allPanes
	s.updateLayout()
	if leadIndex := slices.IndexFunc(specs, func(spec backends.PaneSpec) bool { return spec.Lead }); leadIndex >= 0 {
		s.selectedName = specs[leadIndex].Label.Name
		for _, attached := range s.listSessions() {
			attached.selectMember(s.selectedName)
		}
	}
	return nil
}

func (s *server) capturePane(id backends.PaneID) (text string, err error) {
	target := s.findPane(string(id))
	if target == nil {
		return "", errkind.NotFound.Errorf("%q has no pane", id)
	}
	target.withScreen(func(screen *emulator.Terminal) { text = screen.String() })
	return text, nil
}

// closePanes closes the ptys of the panes ids, and reports whether every pane has exited.
func (s *server) closePanes(ctx context.Context, ids []backends.PaneID) bool {
	for _, id := range ids {
		if target := s.findPane(string(id)); target != nil {
			target.closePTY()
			target.waitForExit(ctx)
		}
	}
	return s.haveAllPanesExited()
}

func (s *server) haveAllPanesExited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(s.panes, func(current *pane) bool { return !current.hasExited() })
}

func (s *server) setRows(rows []Row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isNewAlert := func(row Row) bool {
		return row.Alert && !slices.ContainsFunc(s.rows, func(previous Row) bool { return previous.Alert && previous.Name == row.Name })
	}
	if slices.ContainsFunc(rows, isNewAlert) {
		s.broadcast(serverEvent{Output: []byte("\a")})
	}
	s.rows = rows
	s.updateLayout()
}

func findPaneIndex(panes []*pane, name string) int {
	return slices.IndexFunc(panes, func(candidate *pane) bool { return candidate.label.Name == name })
}

// findPane returns the pane called name, or nil.
func (s *server) findPane(name string) *pane {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index := findPaneIndex(s.panes, name); index >= 0 {
		return s.panes[index]
	}
	return nil
}

func (s *server) withLock(action func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	action()
}

// updateLayout applies a change of the sessions, their sizes, the rows or the panes. As in
// tmux, the panes fit the smallest attached terminal. The caller must hold s.mu.
func (s *server) updateLayout() {
	s.entries = buildEntries(s.rows, s.panes)
	sessions := s.listSessions()
	paneSize := computePaneSize(s.size, len(s.entries))
	for index, attached := range sessions {
		available := computePaneSize(attached.size, len(s.entries))
		if index == 0 {
			s.size = attached.size
			paneSize = available
		}
		paneSize = backends.Size{Width: min(paneSize.Width, available.Width), Height: min(paneSize.Height, available.Height)}
	}
	for _, current := range s.panes {
		sizeChanged := current.resizeTo(paneSize)
		for _, attached := range sessions {
			if sizeChanged && current == attached.visiblePane.Load() {
				attached.viewport = viewport{}
			}
		}
	}
	for _, attached := range sessions {
		attached.panel.entries = s.entries
		if attached.panel.findIndex(attached.panel.selectedName) < 0 && len(s.entries) > 0 {
			attached.panel.selectedName = s.entries[0].Name
		}
		attached.selectMember(attached.panel.selectedName)
	}
}

// broadcast queues event for every attached client.
func (s *server) broadcast(event serverEvent) {
	for _, attached := range s.listSessions() {
		trySend(attached.events, event)
	}
}

// visitViewers calls visit for each session that shows shown.
func (s *server) visitViewers(shown *pane, visit func(*session)) {
	for _, attached := range s.listSessions() {
		if attached.visiblePane.Load() == shown {
			visit(attached)
		}
	}
}

// trySend sends value unless channel is full.
func trySend[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}

// runWithRecover calls action. A panic ends the sessions with an error, and the members keep running.
func (s *server) runWithRecover(action func()) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		err := fmt.Errorf("the pane server panicked: %v\n%s", cause, debug.Stack())
		logging.WarnOnError(err, "run pane server")
		for _, attached := range s.listSessions() {
			attached.cancel(err)
		}
	}()
	action()
}
