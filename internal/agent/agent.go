// Package agent is the contract between a member's supervisor and the adapter for
// one kind of agent. The supervisor decides what is delivered to the agent and when.
// An adapter starts the program, delivers text to it and reports its events.
package agent

import (
	"context"
	"os/exec"
	"time"

	"teams/team"
)

// Adapter runs one kind of agent.
type Adapter interface {
	// Validate returns an error if member's program is missing or member has a setting
	// that this agent cannot enforce. The error names what to install or change.
	// Validate runs before any member starts, so it must start no slow program.
	Validate(member team.Member) error
	// GetVersion returns the version of the installed program. If the program is
	// missing or too old, the error names what to install.
	GetVersion(ctx context.Context, member team.Member) (string, error)
	// Run runs the agent until it exits, and returns nil for a clean exit. When ctx
	// is cancelled it signals the agent to exit and returns promptly; the supervisor
	// then kills any remaining processes.
	Run(ctx context.Context, config RunConfig, supervisor Supervisor) error
}

// RunConfig is the input to one run of an agent.
type RunConfig struct {
	TeamName string
	// Member holds the directory, model, permission mode and extra arguments.
	Member team.Member
	// Policy holds the rules, settings and instructions that follow the member.
	Policy team.Policy
	// IsLead is true if the member is the lead when the run starts.
	IsLead bool
	// Env is the agent's complete environment.
	Env []string
	// Headless is true if there is no terminal. The adapter must start no TUI, and
	// write only log output to stdout and stderr.
	Headless bool
	// SessionID identifies the session to resume. Empty starts a new session.
	SessionID string
	// DroppedText is the TurnEnd.DroppedText of that session's last turn, to be sent again.
	DroppedText string
	// ForkedSessionID, if SessionID is empty, identifies a session that the new one starts as a copy of.
	ForkedSessionID string
	// SystemPrompt is appended to the agent's own system prompt.
	SystemPrompt string
	// InitialPrompt, if not empty, is the first message, to be sent in the user's role.
	// Call Supervisor.AckInitialPrompt once the agent has received it.
	InitialPrompt string
	// MCPCommand starts the team's MCP server. It must run over stdio under the name
	// "teams", with MCPEnv (KEY=value) set. Its tools need no permission.
	MCPCommand []string
	MCPEnv     []string
	// RuntimeDir is an empty directory with mode 0700 and a short path, for sockets
	// and generated files. It is removed after the run.
	RuntimeDir string
	// CacheTTL is the prompt cache lifetime ("5m" or "1h"), or empty.
	CacheTTL string
	// HasCostBudget asks for the cost to be reported during a turn, and not only at its end.
	HasCostBudget bool
}

// Supervisor is the adapter's interface to the member's supervisor. Its methods are
// safe for concurrent use, and all except RequestApproval and the Wait methods return promptly.
type Supervisor interface {
	ProcessStarter
	EventReporter
	ActivityReporter
	ContextReporter
	PermissionBroker

	// BuildContextPrompt returns the member's identity and active task, for an agent
	// whose context was cleared or compacted.
	BuildContextPrompt() string
}

// ProcessStarter starts an agent's processes.
type ProcessStarter interface {
	// StartProcess starts the agent's main process, whose pid `teams status` shows.
	// It sets cmd.Dir and, where they are nil, cmd.Env and the three standard streams
	// (the pane's terminal, or a log file when headless).
	StartProcess(cmd *exec.Cmd) error
	// StartBackgroundProcess starts an additional process, such as a server, detached
	// from the terminal. It sets cmd.Dir and, if it is nil, cmd.Env.
	StartBackgroundProcess(cmd *exec.Cmd) error
}

// EventReporter receives an agent's events.
type EventReporter interface {
	// ReportReady reports that the agent has loaded the team's tools and that receiver
	// accepts deliveries.
	ReportReady(receiver Receiver)
	// AckInitialPrompt acknowledges RunConfig.InitialPrompt.
	AckInitialPrompt()
	// SetSessionID records the RunConfig.SessionID of a later run. Call it once the
	// session is resumable, and again if the ID changes.
	SetSessionID(id string)
	// SetPermissionMode records the agent's current permission mode.
	SetPermissionMode(mode team.PermissionMode)
	// SetBlockedReason reports that the agent shows its own dialog, such as trust or
	// login, which the user must answer in its pane. An empty reason clears it.
	SetBlockedReason(reason string)
	// ReportTurnStart reports that a turn is running, regardless of who started it. For
	// a delivery that starts a turn, call it before Deliver returns. It is idempotent
	// during a turn.
	ReportTurnStart()
	// ReportTurnEnd reports that the turn has ended.
	ReportTurnEnd(end TurnEnd)
	// ReportRetry reports a failed model request that the agent repeats by itself at retryAt, which may be zero.
	ReportRetry(cause string, retryAt time.Time)
	// ReportResponse reports that the model has responded in the running turn. It is
	// required for the first response of a run, and the first after a failed request.
	ReportResponse()
	// AddUsage adds delta to the member's token counts and cost.
	AddUsage(delta team.Usage)
	// AddResponseUsage is AddUsage for a response at respondedAt, which is reported late. The time selects its task.
	AddResponseUsage(delta team.Usage, respondedAt time.Time)
}

// PermissionBroker provides the team state and the user decisions that the policy in
// package permission depends on. A callKey is a result of BuildCallKey.
type PermissionBroker interface {
	// RequestApproval blocks until the user responds to request. Cancel ctx if the user
	// responds in the agent's TUI first. The supervisor sets the ID, member and time.
	RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error)
	// WaitWhilePaused precedes each tool call, and blocks while the team is paused. It returns false
	// if the call must not run, because ctx, the turn or the run ended first.
	WaitWhilePaused(ctx context.Context) (mayRun bool)
	// RecordDenial records that the user denied a call in the agent's TUI.
	RecordDenial(callKey string)
	// WasDenied reports whether the user has denied the call to any member. Such a call
	// needs approval again, even if a rule allows it.
	WasDenied(callKey string) bool
	// ListAllowRules returns the team's current allow rules.
	ListAllowRules() []string
	// AcquireFileLease acquires the edit lease on path, or returns the denial to pass
	// to the agent. A relative path is resolved against the member's directory.
	AcquireFileLease(path string) error
	// GetPostPlanMode returns the mode that the member enters when its plan is approved.
	GetPostPlanMode() team.PermissionMode
}

// Receiver delivers text to a running agent.
type Receiver interface {
	// Deliver starts a turn with delivery.Text if the agent is idle, and otherwise adds
	// it to the running turn no later than the next tool call. It returns nil only once
	// the agent has received the text. It never sends keystrokes to the agent's TUI.
	// Calls do not overlap. After an error the supervisor retries with the same content.
	Deliver(ctx context.Context, delivery Delivery) error
}

// Delivery is a batch of messages, notices and a task, already wrapped in its envelope.
type Delivery struct {
	ID     string // unique and contained in Text, so that it can serve as a receipt
	Text   string
	Origin Origin
	// FetchMore returns at most maxBytes of the messages that arrived after Text was
	// built, or "". They become part of this delivery, so they do not wait for a later
	// tool call. It may be called until Deliver returns.
	FetchMore func(maxBytes int) string
	// NewMessages receives a value when FetchMore may have messages to return.
	NewMessages <-chan struct{}
}

// TurnEnd describes how a turn ended.
type TurnEnd struct {
	// Text is the agent's final message.
	Text string
	// Feedback is text for the model, with which the supervisor starts another turn.
	Feedback string
	// Interrupted is true if the user interrupted the turn.
	Interrupted bool
	// Failure is the error, if the agent stopped retrying its model's API.
	Failure string
	// Cause classifies Failure.
	Cause FailureCause
	// WorkLog is set with Failure. It is the agent's latest output and tool calls, for an agent that takes over.
	WorkLog string
	// DroppedText is delivered text that the agent removed from its session when the turn failed.
	DroppedText string
}

// MCPReadySocketVar is an environment variable that an adapter may set for the team's
// MCP server. It names a Unix socket, which the server connects to once it has served
// tools/list. The connection stays open until the server exits.
const MCPReadySocketVar = "TEAMS_TOOLS_LISTED"

// MCPHookSocketVar is an environment variable that enables HookTool in the team's MCP
// server. The tool is unlisted, so it is not offered to the model. The server writes a
// call's arguments to the Unix socket that the variable names, and returns the response
// as the result. A hook that calls the tool needs no process of its own.
const (
	MCPHookSocketVar = "TEAMS_TOOLS_HOOK"
	HookTool         = "hook"
)
