package supervisor

import (
	"teams/backends"
	"teams/team"
)

// Phase is the lifecycle stage of the member's program.
type Phase string

// The phases. PhaseStopped and PhaseFailed are final.
const (
	PhaseStarting Phase = "starting" // the program is starting or restarting
	PhaseRunning  Phase = "running"  // it has reported that it is ready
	PhaseStopped  Phase = "stopped"
	PhaseFailed   Phase = "failed"
)

func (p Phase) isFinal() bool { return p == PhaseStopped || p == PhaseFailed }

// Startup is how far the member has ever got in this run. `teams up` waits for it.
type Startup string

// The startup stages.
const (
	StartupPending   Startup = "pending"
	StartupInherited Startup = "inherited" // it was ready under a previous supervisor, which was killed
	StartupDialog    Startup = "dialog"    // it showed a dialog of its own, such as trust or login
	StartupComplete  Startup = "complete"
)

// Turn is the state of the agent's current or latest turn.
type Turn string

// The turn states.
const (
	TurnNone        Turn = "none"
	TurnActive      Turn = "active"
	TurnAborted     Turn = "aborted"     // it was cut short, and the agent must be told to continue
	TurnInterrupted Turn = "interrupted" // by the user, so the agent is given no task
	TurnRetrying    Turn = "retrying"    // it ended on a transient API error, and is continued later
	TurnFailed      Turn = "failed"      // on a permanent API error, so the agent is given no task
	TurnStalled     Turn = "stalled"     // it ended with the task in progress, even after a reminder
)

// acceptsTask reports whether the dispatcher may start a turn that no message asks for.
func (t Turn) acceptsTask() bool { return t == TurnNone || t == TurnAborted || t == TurnStalled }

// Dispatch is the dispatcher's activity. A member is idle only with DispatchIdle, so the
// controller never sees an idle member that is about to be given work.
type Dispatch string

// The dispatch states.
const (
	DispatchIdle   Dispatch = "idle"
	DispatchQueued Dispatch = "queued" // a turn has ended, and the dispatcher has not seen that yet
	DispatchActive Dispatch = "active" // it is handling a turn end, delivering, or running TeammateIdle hooks
)

// Recovery says which side restores the context of an agent whose session was cleared.
type Recovery string

// The recovery methods.
const (
	RecoveryByDispatcher Recovery = "dispatcher"
	RecoveryByAgent      Recovery = "agent" // it calls BuildContextPrompt
)

// AssignmentStage is what the agent has been told about a task.
type AssignmentStage string

// The assignment stages.
const (
	// AssignmentNone means that no turn has ended since the member was last seen without a task.
	AssignmentNone AssignmentStage = "none"
	// AssignmentUnknown means that one has, so the agent may have claimed a task through a tool.
	AssignmentUnknown   AssignmentStage = "unknown"
	AssignmentClaimed   AssignmentStage = "claimed" // by the dispatcher, and not yet delivered
	AssignmentDelivered AssignmentStage = "delivered"
	AssignmentReminded  AssignmentStage = "reminded"
)

// AssignmentRecord is the task that the agent was last given in this attempt.
type AssignmentRecord struct {
	TaskID string
	Stage  AssignmentStage
	// StallReportCount is the number of notices to the escalation target about this task.
	StallReportCount int
}

// Route is the way in which text reaches the agent.
type Route string

// The routes.
const (
	RouteInitialPrompt Route = "initial-prompt"
	RouteDelivery      Route = "delivery"
	RouteContextPrompt Route = "context-prompt"
)

// Receipt describes the content of a text for the agent. It is recorded once the agent has the text.
type Receipt struct {
	Route Route
	// PromptHash is set if the text introduces the member and its brief.
	PromptHash string
	// HasNotice is set if the text contains the status's PendingNotice.
	HasNotice bool
	// TaskID is set if the text contains a task. Stage is then AssignmentDelivered or AssignmentReminded.
	TaskID string
	Stage  AssignmentStage
}

// leadPromptHash is the prompt hash of a session that began with the team's goal. It never needs an introduction.
const leadPromptHash = "lead"

// MemberState is everything that a supervisor knows about its member. Only Transition changes it.
type MemberState struct {
	Agent team.Agent
	Mode  backends.Mode

	Phase      Phase
	Startup    Startup
	Turn       Turn
	Dispatch   Dispatch
	Recovery   Recovery
	Assignment AssignmentRecord
	// PendingPrompt is the receipt of an initial prompt that the agent has not acknowledged, or zero.
	PendingPrompt Receipt
	// BlockedReason describes the dialog that the agent shows, if it shows one.
	BlockedReason string
	// Failure is the cause of PhaseFailed or TurnFailed.
	Failure string
	// RestartPending is set from a restart request until the next attempt. SwitchReason is the cause of a failover.
	RestartPending bool
	SwitchReason   string
	// IsSuspended is set from the decision to suspend the agent until the request that restarts it.
	IsSuspended bool
	Activity    ActivityState
	// Control is the user's latest request. Record.Control is the last one that was applied.
	Control team.Control
	// StallCount counts the restarts after a stall since the model last responded.
	StallCount int
	// WorkLog is what the agent last did, for another agent that takes over.
	WorkLog string

	// DiscardsSession makes the next attempt start a new session.
	DiscardsSession bool

	// Record holds the identifiers and counters of the published status. Status derives the other fields.
	Record team.Status
}

// NewMemberState returns the state in which a supervisor starts. identity has the Generation,
// RunID, SupervisorPID, Pane and LastActiveAt. previous is the member's stored status.
func NewMemberState(agentKind team.Agent, mode backends.Mode, identity, previous team.Status) MemberState {
	state := MemberState{
		Agent:      agentKind,
		Mode:       mode,
		Phase:      PhaseStarting,
		Startup:    StartupPending,
		Turn:       TurnNone,
		Dispatch:   DispatchIdle,
		Recovery:   RecoveryByDispatcher,
		Assignment: AssignmentRecord{Stage: AssignmentNone},
		Control:    identity.Control,
		Record:     identity,
	}
	state.Record.SessionID = previous.SessionID
	state.Record.InitialPromptHash = previous.InitialPromptHash
	state.Record.Permission = previous.Permission
	state.Record.Usage = previous.Usage
	state.Record.Context = previous.Context
	state.Record.FinalMessage = previous.FinalMessage
	state.Record.TurnCount = previous.TurnCount
	state.Record.FreshSessionCount = previous.FreshSessionCount
	state.Record.Choice = previous.Choice
	state.Record.Failover = previous.Failover
	state.Record.LastSwitch = previous.LastSwitch
	state.Record.SuspendedSession = previous.SuspendedSession
	state.Record.PendingNotice = previous.PendingNotice
	state.Record.DroppedText = previous.DroppedText
	if previous.MidTurn {
		state.Turn = TurnAborted
	}
	if previous.RunID == identity.RunID && !previous.Exited { // the previous supervisor was killed
		state.Record.RestartCount = previous.RestartCount
		state.Record.RestartTaskID = previous.RestartTaskID
		state.Record.ExcludedRestartCount = previous.ExcludedRestartCount
		state.Record.Outage = previous.Outage
		if previous.Outage.FailureCount > 0 {
			state.Turn = TurnRetrying
		}
		if previous.Ready {
			state.Startup = StartupInherited
		}
	}
	return state
}

// Status derives the status that the supervisor publishes.
func (s MemberState) Status() team.Status {
	status := s.Record
	status.State, status.Detail = s.describe()
	status.Activity = s.getCurrentActivity()
	status.Exited = s.Phase.isFinal()
	status.MidTurn = s.Turn == TurnActive || s.Turn == TurnAborted || s.Turn == TurnRetrying || s.Turn == TurnFailed
	status.Paused = s.Turn == TurnInterrupted
	status.Stalled = s.Turn == TurnStalled
	if status.Exited {
		status.Ready = s.wasEverReady()
	} else {
		status.Ready = s.Startup == StartupComplete || s.Startup == StartupDialog
	}
	return status
}

func (s MemberState) describe() (state team.State, detail string) {
	switch {
	case s.Phase == PhaseStopped:
		return team.Stopped, ""
	case s.Phase == PhaseFailed:
		return team.Failed, s.Failure
	case s.IsSuspended:
		return s.describeSuspension(), ""
	case s.BlockedReason != "" && !s.showsLimitDialog():
		return team.Waiting, s.BlockedReason
	case s.Phase == PhaseStarting || s.RestartPending:
		return team.Starting, ""
	case s.Record.Outage.HasFailedRequest():
		return team.Retrying, describeOutage(s.Record.Outage)
	case s.Agent == team.Command || s.Turn == TurnActive || s.Dispatch != DispatchIdle || s.isPromptPending() || s.isWaitingForJob():
		return team.Working, ""
	case s.Turn == TurnFailed:
		return team.Failed, s.Failure
	case s.Turn == TurnInterrupted:
		return team.Idle, "you interrupted it; send it a prompt to continue"
	}
	return team.Idle, ""
}

func (s MemberState) wasEverReady() bool {
	return s.Startup == StartupComplete || s.Startup == StartupInherited
}

func (s MemberState) isPromptPending() bool { return s.PendingPrompt != Receipt{} }
