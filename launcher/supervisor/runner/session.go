// Package runner is the agent side of a member's supervisor: it runs the adapter or
// command, restarts a crashed agent and terminates the member's processes. It reaches
// the team only through MemberSession, so it does not need the team's files.
package runner

import (
	"context"
	"time"

	"teams/internal/agent"
	"teams/team"
)

// MemberSession is the team, as the agent side of one member sees it. Every argument and
// result is serializable. The delivery methods are called in sequence: NextDelivery, then
// any number of ExtendDelivery and WaitForMessages calls, then AckDelivery or
// RejectDelivery. The other methods may be called concurrently.
type MemberSession interface {
	// PrepareWorkspace creates the member's worktree, if it has one, and returns its working directory.
	PrepareWorkspace(ctx context.Context) (directory string, err error)
	// BeginAttempt precedes each start of an agent. Calls of the previous attempt's delivery methods must have returned.
	BeginAttempt(ctx context.Context) (AttemptConfig, error)
	// WaitForRestart blocks until the agent is to be restarted, and returns an error if ctx is cancelled first.
	WaitForRestart(ctx context.Context) error
	// WaitForControl blocks until the user's request differs from the last ControlApplied event, and returns it.
	WaitForControl(ctx context.Context) (team.Control, error)
	// ReportEvent applies event to the member's state. It does not wait for the status to be written.
	ReportEvent(ctx context.Context, event AgentEvent) error

	// NextDelivery blocks until there is text for the agent. An error ends the attempt.
	NextDelivery(ctx context.Context) (Delivery, error)
	// ExtendDelivery adds newer messages of at most maxBytes to the delivery, and returns their text.
	ExtendDelivery(ctx context.Context, deliveryID string, maxBytes int) (string, error)
	// WaitForMessages blocks until ExtendDelivery may have something to return.
	WaitForMessages(ctx context.Context) error
	// AckDelivery reports that the agent has the delivery and its extensions.
	AckDelivery(ctx context.Context, deliveryID string) error
	// RejectDelivery reports that the agent did not receive the delivery. Its content is offered again.
	RejectDelivery(ctx context.Context, deliveryID, reason string) error

	// BuildContextPrompt returns the member's identity and active task, for an agent that lost its context.
	BuildContextPrompt(ctx context.Context) (string, error)
	// WaitForPromptCache blocks while another member writes the shared prompt prefix to the model's cache.
	WaitForPromptCache(ctx context.Context) error
	// HasActiveTask reports whether the member has a task in progress.
	HasActiveTask(ctx context.Context) (bool, error)

	// RequestApproval blocks until the user responds or the run's approval timeout expires.
	RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error)
	// RecordDenial records that the user denied a call in the agent's own TUI.
	RecordDenial(ctx context.Context, callKey string) error
	// WasDenied reports whether the user has denied the call to any member.
	WasDenied(ctx context.Context, callKey string) (bool, error)
	// ListAllowRules returns the team's current allow rules.
	ListAllowRules(ctx context.Context) ([]string, error)
	// AcquireFileLease returns an error if another member is editing the file.
	AcquireFileLease(ctx context.Context, absolutePath string) error
	// GetPostPlanMode returns the permission mode that follows an approved plan.
	GetPostPlanMode(ctx context.Context) (team.PermissionMode, error)
}

// AttemptConfig is the part of agent.RunConfig that depends on the team's current state.
type AttemptConfig struct {
	IsLead        bool   `json:"isLead,omitzero"`
	SessionID     string `json:"sessionId,omitzero"`
	SystemPrompt  string `json:"systemPrompt"`
	InitialPrompt string `json:"initialPrompt,omitzero"`
	CacheTTL      string `json:"cacheTTL,omitzero"`
	// Permission is the mode that the agent last reported, or else the configured one.
	Permission team.PermissionMode `json:"permissionMode,omitzero"`
	// Policy has no Root, which depends on the member's host.
	Policy *team.Policy `json:"policy,omitzero"`
	// RestartCount is the number of crashes in this run so far.
	RestartCount int `json:"restartCount,omitzero"`
	// StallTimeoutMillis is the time without an event after which StallTimeoutExpired is reported. 0 disables that.
	StallTimeoutMillis int64 `json:"stallMillis,omitzero"`
	// SuspendAfterMillis is the time without an event after which IdleTimeoutExpired is reported. 0 disables that.
	SuspendAfterMillis int64 `json:"suspendMillis,omitzero"`
	// IsSuspended means that no agent is started. The attempt calls NextDelivery, and ends with a restart.
	IsSuspended bool `json:"isSuspended,omitzero"`
	// Control is the request that earlier attempts have applied.
	Control team.Control `json:"control,omitzero"`
	// Choice replaces the agent and model of Config.Member, unless it is zero.
	Choice          team.AgentChoice `json:"choice,omitzero"`
	DroppedText     string           `json:"droppedText,omitzero"`
	HasCostBudget   bool             `json:"hasCostBudget,omitzero"`
	ForkedSessionID string           `json:"forkedSessionId,omitzero"`
}

// Delivery is a batch of messages, notices and at most one task, in its envelope.
type Delivery struct {
	ID     string       `json:"id"`
	Text   string       `json:"text"`
	Origin agent.Origin `json:"origin,omitzero"`
	// ResetsContext means that Text is the first of a new context.
	ResetsContext bool `json:"resetsContext,omitzero"`
}

// EventKind identifies an AgentEvent.
type EventKind string

// The event kinds, each with the AgentEvent field that it sets.
const (
	ProcessStarted        EventKind = "process.started" // PID
	ProcessCrashed        EventKind = "process.crashed" // Reason; a restart follows
	Ready                 EventKind = "ready"
	Blocked               EventKind = "blocked" // Reason, which is empty once the dialog has closed
	InitialPromptReceived EventKind = "prompt.received"
	SessionChanged        EventKind = "session.changed"    // SessionID
	SessionRejected       EventKind = "session.rejected"   // the agent cannot resume its session
	ContextReset          EventKind = "context.reset"      // SessionID
	ContextSampled        EventKind = "context.sampled"    // Sample
	UserPrompted          EventKind = "prompt.typed"       // Prompt
	PermissionChanged     EventKind = "permission.changed" // Permission
	TurnStarted           EventKind = "turn.started"
	TurnEnded             EventKind = "turn.ended"      // TurnEnd
	RequestRetried        EventKind = "request.retried" // Reason and RetryAt; the agent retries by itself
	ModelResponded        EventKind = "model.responded"
	ActivityReported      EventKind = "activity"           // Activity
	BackgroundChanged     EventKind = "background.changed" // Background
	StallTimeoutExpired   EventKind = "stall.timeout"      // Activity and IsDelivering
	IdleTimeoutExpired    EventKind = "idle.timeout"       // and the agent holds nothing that a restart would lose
	KeyPressed            EventKind = "key.pressed"        // in the pane of a suspended member
	ControlApplied        EventKind = "control.applied"    // Control, and Reason if the turn could not be ended
	UsageAdded            EventKind = "usage"              // Usage
)

// AgentEvent is something that happened to the member's process or agent.
type AgentEvent struct {
	Kind           EventKind           `json:"kind"`
	PID            int                 `json:"pid,omitzero"`
	Reason         string              `json:"reason,omitzero"`
	SessionID      string              `json:"sessionId,omitzero"`
	Permission     team.PermissionMode `json:"permissionMode,omitzero"`
	TurnEnd        agent.TurnEnd       `json:"turnEnd,omitzero"`
	Usage          team.Usage          `json:"usage,omitzero"`
	UsageAgeMicros int64               `json:"usageAgeMicros,omitzero"` // since the response; 0 if unknown. Hosts' clocks can differ.
	Sample         team.ContextSample  `json:"sample,omitzero"`
	Prompt         string              `json:"prompt,omitzero"`
	Activity       *ActivityReport     `json:"activity,omitzero"`
	Background     BackgroundWork      `json:"background,omitzero"`
	Control        team.Control        `json:"control,omitzero"`
	IsDelivering   bool                `json:"isDelivering,omitzero"` // the agent has not acknowledged a delivery
	RetryAt        time.Time           `json:"retryAt,omitzero"`
}
