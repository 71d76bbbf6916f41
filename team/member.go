package team

import (
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
)

// Agent is the kind of program that a member runs.
type Agent string

// The kinds of member.
const (
	Claude   Agent = "claude"
	Codex    Agent = "codex"
	OpenCode Agent = "opencode"
	Gemini   Agent = "gemini"
	ACP      Agent = "acp"     // any Agent Client Protocol server, named by Member.Command
	Command  Agent = "command" // a plain program, which receives no deliveries
)

// ParseAgent parses the name of an agent, ignoring case.
func ParseAgent(name string) (Agent, error) {
	agent := Agent(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains([]Agent{Claude, Codex, OpenCode, Gemini, ACP}, agent) {
		return "", errkind.Usage.Errorf("unknown agent %q; use claude, codex, opencode, gemini, or acp with a command", name)
	}
	return agent, nil
}

// Member is the configuration of one member, as stored in the roster.
type Member struct {
	Name    string   `json:"name"`
	Brief   string   `json:"brief,omitzero"`
	Role    Role     `json:"role,omitzero"`
	Agent   Agent    `json:"agent"`
	Command []string `json:"command,omitempty"` // for the Command and ACP kinds
	Args    []string `json:"args,omitempty"`    // additional arguments for the agent
	Model   string   `json:"model,omitzero"`
	// Dir is the working directory, which is absolute in a roster. A member with a
	// worktree uses the same relative path inside it; see store.Store.WorkDir.
	Dir        string            `json:"dir,omitzero"`
	Env        map[string]string `json:"env,omitempty"`
	Permission PermissionMode    `json:"permissionMode,omitzero"`
	Worktree   bool              `json:"worktree,omitzero"`
	MaySpawn   bool              `json:"maySpawn,omitzero"`
	// ReadOnly requires the user's approval of every call that can change a file.
	ReadOnly bool `json:"readOnly,omitzero"`
	// AssignedOnly restricts the member to tasks that are assigned to it.
	AssignedOnly bool `json:"assignedOnly,omitzero"`
	// Fallbacks take over, in order, at a usage limit or during a long outage.
	Fallbacks []AgentChoice `json:"fallback,omitempty"`
	Context   ContextPolicy `json:"context,omitzero"`
	// Fork starts the member from a copy of the lead's conversation.
	Fork bool `json:"fork,omitzero"`
	Placement

	// SourceSessionID identifies the user's Claude Code conversation that the lead starts as a copy of.
	SourceSessionID string `json:"sourceSession,omitzero"`

	Color  string `json:"color,omitzero"`
	Index  int    `json:"index,omitzero"`  // see Roster.GetMemberIndex
	Parent string `json:"parent,omitzero"` // the teammate that spawned this helper
	// AddedBy is the author of Brief: a member, or the user if empty.
	AddedBy  string    `json:"addedBy,omitzero"`
	JoinedAt time.Time `json:"joined,omitzero"`
	// Generation is incremented by each request to start the member.
	Generation int `json:"launch,omitzero"`
	// RestartRequestCount is incremented by each request to restart the agent under its running supervisor.
	RestartRequestCount int `json:"restartRequests,omitzero"`
	// FreshSessionCount is incremented by each request to discard the agent's session.
	FreshSessionCount int `json:"freshSessions,omitzero"`
	// InterruptCount is incremented by each request to end the agent's turn.
	InterruptCount int `json:"interrupts,omitzero"`
	// StopRequested is set by a request to stop the current generation.
	StopRequested bool `json:"dismissed,omitzero"`
}
