package supervisor

import (
	"time"

	"teams/internal/agent"
	"teams/launcher/supervisor/runner"
)

// Event is an input of Transition.
type Event interface{ isEvent() }

type (
	// AgentReported is an event from the agent side, with the time of its arrival.
	AgentReported struct {
		runner.AgentEvent
		Time time.Time
	}
	// AttemptStarted precedes each start of the agent.
	AttemptStarted struct{}
	// InitialPromptBuilt means that the agent is started with a prompt, which it has yet to acknowledge.
	InitialPromptBuilt struct{ Receipt Receipt }
	// TextReceived means that the agent has a delivery or a context prompt.
	TextReceived struct{ Receipt Receipt }
	// TurnEndsDequeued means that the dispatcher has taken the queued turn ends.
	TurnEndsDequeued struct{}
	// DispatchStarted means that a delivery or the TeammateIdle hooks are in progress.
	DispatchStarted struct{}
	// DispatchFinished means that the dispatcher has nothing for the agent.
	DispatchFinished struct{}
	// TaskClaimed means that the dispatcher has claimed a task for the member.
	TaskClaimed struct{ TaskID string }
	// NoTaskFound means that the member has no task in progress, and can claim none.
	NoTaskFound struct{}
	// TaskStalled means that the agent is idle with its task in progress after a reminder.
	// ReportCount is the number of notices about that so far.
	TaskStalled struct{ ReportCount int }
	// LeadAnswered carries the final message of a turn of the lead.
	LeadAnswered struct{ Text string }
	// MemberStopped means that the member exited cleanly or on request.
	MemberStopped struct{}
	// MemberFailed means that the member exited with an error, and is not restarted.
	MemberFailed struct{ Reason, Output string }
)

func (AgentReported) isEvent()      {}
func (AttemptStarted) isEvent()     {}
func (InitialPromptBuilt) isEvent() {}
func (TextReceived) isEvent()       {}
func (TurnEndsDequeued) isEvent()   {}
func (DispatchStarted) isEvent()    {}
func (DispatchFinished) isEvent()   {}
func (TaskClaimed) isEvent()        {}
func (NoTaskFound) isEvent()        {}
func (TaskStalled) isEvent()        {}
func (LeadAnswered) isEvent()       {}
func (MemberStopped) isEvent()      {}
func (MemberFailed) isEvent()       {}

// Effect is an action that Transition requires of the supervisor.
type Effect interface{ isEffect() }

type (
	// PublishStatus writes MemberState.Status.
	PublishStatus struct{}
	// WakeDispatcher makes the dispatcher look for work.
	WakeDispatcher struct{}
	// QueueTurnEnd passes the end of a turn to the dispatcher.
	QueueTurnEnd struct{ TurnEnd agent.TurnEnd }
	// WarnUser reports a warning. Predicate is a sentence without its subject, the member's name.
	WarnUser struct{ Predicate string }
)

func (PublishStatus) isEffect()  {}
func (WakeDispatcher) isEffect() {}
func (QueueTurnEnd) isEffect()   {}
func (WarnUser) isEffect()       {}
