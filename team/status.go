package team

import (
	"time"

	"teams/backends"
)

// State is the state of a member that users see.
type State string

// The states.
const (
	Starting  State = "starting"
	Working   State = "working"
	Idle      State = "idle"
	Suspended State = "suspended" // idle, and its agent has exited until it is needed
	Retrying  State = "retrying"  // its model's API is unavailable
	Waiting   State = "waiting"   // for the user
	Paused    State = "paused"    // by `teams pause`; only a View has it
	Failed    State = "failed"
	Stopped   State = "stopped"
)

// IsRunning reports whether a member in state s can act.
func (s State) IsRunning() bool { return s != Failed && s != Stopped }

// Status is what a member's supervisor publishes. It is retained after the run
// for its session ID and token counts.
type Status struct {
	Generation    int             `json:"launch"` // the Member.Generation that it describes
	RunID         string          `json:"key"`
	State         State           `json:"state"`
	Detail        string          `json:"detail,omitzero"` // why the member waits or failed
	Output        string          `json:"output,omitzero"` // the last output of a failed program
	SupervisorPID int             `json:"supervisor,omitzero"`
	PID           int             `json:"pid,omitzero"`
	Pane          backends.PaneID `json:"pane,omitzero"`
	// Ready is set once the agent has started, or has shown a dialog of its own.
	Ready bool `json:"announced,omitzero"`
	// Exited is set by a supervisor that exits without being killed.
	Exited bool `json:"exited,omitzero"`
	// ExitHandled is set once the controller has processed the supervisor's exit.
	ExitHandled bool `json:"settled,omitzero"`
	// Paused prevents claims after the user has interrupted the agent.
	Paused bool `json:"paused,omitzero"`
	// Stalled is set once the member has been reported as idle with a task in progress.
	Stalled bool `json:"stalled,omitzero"`
	// MidTurn survives a crash, so that the restarted agent is told to continue.
	MidTurn      bool   `json:"midTurn,omitzero"`
	TurnCount    int    `json:"turns,omitzero"`
	RestartCount int    `json:"restarts,omitzero"`
	SessionID    string `json:"session,omitzero"`
	// InitialPromptHash identifies the initial prompt that SessionID has received.
	InitialPromptHash string         `json:"briefed,omitzero"`
	Permission        PermissionMode `json:"permissionMode,omitzero"`
	Usage             Usage          `json:"usage"`
	Context           ContextUsage   `json:"context,omitzero"`
	FinalMessage      string         `json:"lastText,omitzero"` // of the lead's latest turn
	LastActiveAt      time.Time      `json:"active"`
	Model             string         `json:"model,omitzero"` // as the agent reports it
	Activity          Activity       `json:"activity,omitzero"`
	// Endpoint identifies the API and model in use. Members with equal values share one probe during an Outage.
	Endpoint    string    `json:"endpoint,omitzero"`
	Outage      Outage    `json:"outage,omitzero"`
	RespondedAt time.Time `json:"responded,omitzero"` // the time of the model's latest response
	RecoveredAt time.Time `json:"recovered,omitzero"` // the end of the latest Outage
	// Choice is the agent and model in use, to which SessionID belongs.
	Choice           AgentChoice      `json:"choice,omitzero"`
	Failover         Failover         `json:"failover,omitzero"`
	LastSwitch       AgentSwitch      `json:"lastSwitch,omitzero"`
	SuspendedSession SuspendedSession `json:"suspendedSession,omitzero"`
	// PendingNotice is text for the agent's next delivery, such as the summary for an agent that takes over.
	PendingNotice string `json:"pendingNotice,omitzero"`
	// DroppedText is delivered text that the agent removed from its session when its last turn failed.
	DroppedText string `json:"droppedText,omitzero"`
	// RestartTaskID was in progress at the last restart. ExcludedRestartCount is the number of
	// restarts during earlier tasks, which do not count toward the limit.
	RestartTaskID        string `json:"restartTask,omitzero"`
	ExcludedRestartCount int    `json:"excludedRestarts,omitzero"`
	// RestartRequestCount is the Member.RestartRequestCount that the supervisor has acted on.
	RestartRequestCount int `json:"restartRequests,omitzero"`
	// FreshSessionCount is the Member.FreshSessionCount that the supervisor has acted on.
	FreshSessionCount int     `json:"freshSessions,omitzero"`
	Control           Control `json:"control,omitzero"`
}

// CountRecentRestarts returns the number of restarts that count toward the limit.
func (s Status) CountRecentRestarts() int { return s.RestartCount - s.ExcludedRestartCount }

// ObservedStatus is a Status that has been checked against the member's lease.
type ObservedStatus struct {
	Status
	SupervisorRunning bool
	// StartPending means that no supervisor has started the member's generation yet.
	StartPending bool
}

// ObserveStatus corrects status, which a killed supervisor cannot update, with
// the state of the member's lease.
func ObserveStatus(member Member, status Status, supervisorRunning bool) ObservedStatus {
	observed := ObservedStatus{Status: status, SupervisorRunning: supervisorRunning}
	if supervisorRunning && status.Generation == member.Generation {
		return observed
	}
	observed.PID = 0
	switch {
	case status.Generation < member.Generation && !member.StopRequested:
		observed.State = Starting
		observed.StartPending = true
		observed.Ready = false
		observed.Pane = ""
		observed.Detail = ""
	case member.StopRequested && status.State != Failed:
		observed.State = Stopped
	case status.State.IsRunning():
		observed.State = Failed
		observed.Detail = "its supervisor was killed"
	}
	return observed
}

// CanRestartAgent reports whether member has a supervisor that can restart its agent.
func (s ObservedStatus) CanRestartAgent(member Member) bool {
	return s.SupervisorRunning && !s.Exited && s.Generation == member.Generation && !member.StopRequested
}

// Statuses maps member names to their observed statuses.
type Statuses map[string]ObservedStatus
