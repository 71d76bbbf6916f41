package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/memtrim"
	"teams/team"
)

// statusRetryInterval is the delay before a failed status write is repeated.
const statusRetryInterval = time.Second

// stateMachine holds the MemberState, applies the effects of Transition and publishes the status.
type stateMachine struct {
	memberName string
	store      Store

	statusChanged    chan struct{}
	dispatcherWakeup chan struct{}
	restartRequested chan struct{}
	controlRequested chan struct{}

	mutex    sync.Mutex
	state    MemberState
	turnEnds []agent.TurnEnd

	writeMutex    sync.Mutex
	writtenStatus team.Status
}

func newStateMachine(memberName string, store Store, initial MemberState, writtenStatus team.Status) *stateMachine {
	return &stateMachine{
		memberName:       memberName,
		store:            store,
		statusChanged:    make(chan struct{}, 1),
		dispatcherWakeup: make(chan struct{}, 1),
		restartRequested: make(chan struct{}, 1),
		controlRequested: make(chan struct{}, 1),
		state:            initial,
		writtenStatus:    writtenStatus,
	}
}

func trySignal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (m *stateMachine) getState() MemberState {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.state
}

// apply runs Transition. It returns the effects that block, for the caller to apply.
func (m *stateMachine) apply(event Event) []Effect {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.applyLocked(event)
}

func (m *stateMachine) applyLocked(event Event) (blockingEffects []Effect) {
	next, effects := Transition(m.state, event)
	if next != m.state {
		slog.Debug("state transition", "transition", transitionRecord{event, m.state, next})
	}
	m.state = next
	for _, effect := range effects {
		switch effect := effect.(type) {
		case PublishStatus:
			trySignal(m.statusChanged)
		case WakeDispatcher:
			trySignal(m.dispatcherWakeup)
		case RestartAgent:
			trySignal(m.restartRequested)
		case ApplyControl:
			trySignal(m.controlRequested)
		case QueueTurnEnd:
			m.turnEnds = append(m.turnEnds, effect.TurnEnd)
		case WarnUser, ReportLongActivity:
			blockingEffects = append(blockingEffects, effect)
		}
	}
	return blockingEffects
}

// startAttempt applies AttemptStarted, and discards the turn ends of the previous attempt.
func (m *stateMachine) startAttempt() MemberState {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.turnEnds = nil
	m.applyLocked(AttemptStarted{})
	return m.state
}

// dequeueTurnEnds returns the queued turn ends, with the state that follows the last of them.
func (m *stateMachine) dequeueTurnEnds() ([]agent.TurnEnd, MemberState) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	turnEnds := m.turnEnds
	m.turnEnds = nil
	m.applyLocked(TurnEndsDequeued{})
	return turnEnds, m.state
}

// flushStatus writes the status if it has changed.
func (m *stateMachine) flushStatus() error {
	m.writeMutex.Lock()
	defer m.writeMutex.Unlock()
	status := m.getState().Status()
	if status == m.writtenStatus {
		return nil
	}
	if err := m.store.WriteStatus(m.memberName, m.writtenStatus, status); err != nil {
		return err
	}
	m.writtenStatus = status
	return nil
}

// publishStatus writes the status after each change, so that no agent hook waits for the disk.
func (m *stateMachine) publishStatus(ctx context.Context) {
	var trimmer memtrim.Trimmer
	defer trimmer.Stop()
	var retry <-chan time.Time
	for {
		select {
		case <-m.statusChanged:
		case <-retry:
		case <-ctx.Done():
			return
		}
		trimmer.Schedule()
		if err := m.flushStatus(); err != nil {
			logging.WarnOnError(err, "write status")
			retry = time.After(statusRetryInterval)
		}
	}
}

// transitionRecord is formatted only if debug logging is enabled. It logs no text of the event.
type transitionRecord struct {
	event          Event
	previous, next MemberState
}

// LogValue implements slog.LogValuer.
func (r transitionRecord) LogValue() slog.Value {
	eventName := fmt.Sprintf("%T", r.event)
	if reported, ok := r.event.(AgentReported); ok {
		eventName = string(reported.Kind)
	}
	return slog.GroupValue(
		slog.String("event", eventName),
		slog.String("from", string(r.previous.Status().State)),
		slog.String("to", string(r.next.Status().State)),
		slog.String("phase", string(r.next.Phase)),
		slog.String("turn", string(r.next.Turn)),
		slog.String("dispatch", string(r.next.Dispatch)),
		slog.String("task", r.next.Assignment.TaskID),
		slog.String("assignment", string(r.next.Assignment.Stage)),
	)
}
