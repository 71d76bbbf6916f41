package claude

import (
	"context"
	"io"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// session is one run of Claude Code. A method that takes a context must be called without
// mu held. Any other method requires mu, unless its comment states otherwise.
type session struct {
	config      agent.RunConfig
	supervisor  agent.Supervisor
	authorizer  permission.Authorizer
	stdin       io.Writer  // of a headless agent
	outputTail  tailBuffer // for the error message of a failed run
	fatalErrors chan error
	lifetime    context.Context // done once the session is closed
	cancel      context.CancelFunc
	isAdopted   bool // see AdoptedAdapter

	mu      sync.Mutex
	changed chan struct{} // closed and replaced by each update

	started               bool // a SessionStart event has arrived
	mcpServerCount        int  // the team's MCP servers that are running and have listed their tools
	initialPromptReceived bool // also true if there is no initial prompt
	terminating           bool // SIGTERM has been sent
	isInterrupting        bool // Interrupt is waiting for the end of the turn
	permissionMode        team.PermissionMode

	turnStartedAt     time.Time      // zero between turns
	pendingTurnEnd    *agent.TurnEnd // a Stop event that the status has not confirmed
	status            processStatus
	staleDialogStatus processStatus // the status that remains after a dialog is answered outside the pane
	failure           failureState
	blockedReason     string // as last reported to the supervisor

	pendingApprovals map[*pendingApproval]bool
	controlRequests  map[string]context.CancelFunc // open requests on the headless stream, by request ID
	runningCalls     map[string]permission.Call    // calls that have no result yet, by tool use ID
	promptedCallKeys map[string]bool               // calls that the dialog in the pane may decide

	transcript     transcript
	lastEventAt    time.Time
	scanDueAt      time.Time // zero if no scan is scheduled
	background     backgroundState
	countedCostUSD float64 // the part of the session's cost that has been reported

	mod     modState
	context contextState

	deliveryHook    *deliveryHook
	messageSocket   messageSocket
	limiter         transportLimiter
	pendingDelivery *pendingDelivery
	retriedMarkers  map[string]bool // for each marker that was sent twice, whether a copy was received
}

// newSession returns a session that is open until cancel, which must cancel lifetime, is called.
func newSession(lifetime context.Context, cancel context.CancelFunc, config agent.RunConfig, supervisor agent.Supervisor) *session {
	authorizer := permission.NewAuthorizer(config, supervisor)
	authorizer.Policy.Deny = nil // Claude Code applies them, even to a call that a hook allows
	return &session{
		config:                config,
		supervisor:            supervisor,
		authorizer:            authorizer,
		fatalErrors:           make(chan error, 1),
		lifetime:              lifetime,
		cancel:                cancel,
		changed:               make(chan struct{}),
		initialPromptReceived: config.InitialPrompt == "",
		pendingApprovals:      map[*pendingApproval]bool{},
		controlRequests:       map[string]context.CancelFunc{},
		runningCalls:          map[string]permission.Call{},
		promptedCallKeys:      map[string]bool{},
		transcript:            newTranscript(time.Now()),
		retriedMarkers:        map[string]bool{},
	}
}

// update locks mu, runs mutate and wakes all waiters. It does nothing once the session
// is closed, so no event is reported to the supervisor after Run has returned.
func (s *session) update(mutate func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return
	}
	mutate()
	close(s.changed)
	s.changed = make(chan struct{})
}

// updateAfter schedules update(mutate) after delay. It does not require mu.
func (s *session) updateAfter(delay time.Duration, mutate func()) {
	time.AfterFunc(delay, func() { s.update(mutate) })
}

// waitUntil blocks until condition, which runs with mu held, returns true. It returns
// false if ctx is done or the session is closed first.
func (s *session) waitUntil(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		closed := s.lifetime.Err() != nil
		satisfied := !closed && condition()
		changed := s.changed
		s.mu.Unlock()
		if satisfied || closed {
			return satisfied
		}
		select {
		case <-changed:
		case <-s.lifetime.Done():
		case <-ctx.Done():
			return false
		}
	}
}

// waitUntilOrTimeout is waitUntil that also returns false after timeout.
func (s *session) waitUntilOrTimeout(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.waitUntil(ctx, condition)
}

// abortRun makes Run terminate Claude Code and return err. It does not require mu.
func (s *session) abortRun(err error) {
	select {
	case s.fatalErrors <- err:
	default:
		logging.DebugOnError(err, "run claude")
	}
}

// close reports the remaining events and closes the session. The caller must not hold mu.
func (s *session) close() {
	s.update(func() {
		s.confirmTurnEnd()
		s.scanTranscript()
		s.cancel()
	})
}

func (s *session) isInTurn() bool { return !s.turnStartedAt.IsZero() }

func (s *session) beginTurn() {
	if !s.isInTurn() {
		s.supervisor.ReportTurnStart()
	}
	s.turnStartedAt = time.Now()
	s.pendingTurnEnd = nil
}

func (s *session) endTurn(end agent.TurnEnd) {
	if !s.isInTurn() {
		// Another Stop hook continued the turn, or a failure was reported late.
		s.supervisor.ReportTurnStart()
	}
	s.turnStartedAt = time.Time{}
	s.pendingTurnEnd = nil
	s.failure.entry = nil
	s.isInterrupting = false
	s.context.earlyEnd = nil
	s.supervisor.ReportTurnEnd(end)
}

// confirmTurnEnd ends the turn if a Stop event is pending.
func (s *session) confirmTurnEnd() {
	if s.pendingTurnEnd != nil {
		s.endTurn(*s.pendingTurnEnd)
	}
}

func (s *session) setBlockedReason(reason string) {
	if reason != s.blockedReason {
		s.blockedReason = reason
		s.supervisor.SetBlockedReason(reason)
	}
}

func (s *session) setPermissionMode(name string) {
	mode, err := team.ParsePermissionMode(name)
	if err != nil {
		logging.DebugOnError(err, "parse permission mode")
		return
	}
	if mode != s.permissionMode {
		s.permissionMode = mode
		s.supervisor.SetPermissionMode(mode)
	}
}
