package team

import (
	"time"

	"teams/backends"
)

// View is a snapshot of a team, and the output of `status --json`.
type View struct {
	Name       string            `json:"name"`
	Project    string            `json:"project"`
	Goal       string            `json:"goal"`
	Branch     string            `json:"branch,omitzero"` // the integration branch of a team with worktrees
	Base       *Base             `json:"base,omitzero"`
	Mode       backends.Mode     `json:"mode"`
	Lead       string            `json:"lead"`
	Live       bool              `json:"live"`
	IsPaused   bool              `json:"paused,omitzero"`
	StartedAt  time.Time         `json:"started"`
	Outcome    *Outcome          `json:"outcome,omitzero"`
	Members    []MemberView      `json:"members"`
	Tasks      TaskCounts        `json:"tasks"`
	Approvals  []ApprovalRequest `json:"approvals"`
	Queue      []QueueItem       `json:"queue"`
	Tokens     Usage             `json:"tokens"`
	MaxTokens  int64             `json:"maxTokens,omitzero"`
	MaxCostUSD float64           `json:"maxCostUSD,omitzero"`
	// CacheHitRate is Tokens.GetCacheHitRate().
	CacheHitRate float64 `json:"cacheHitRate"`
	// TaskUsage is sorted by task ID. Only `status` sets it.
	TaskUsage []TaskUsage `json:"taskTokens,omitempty"`
	// UnreadCount counts the messages and notices that wait for the user.
	UnreadCount int `json:"unread"`
}

// CountMembers returns the number of members in state.
func (v *View) CountMembers(state State) (count int) {
	for _, member := range v.Members {
		if member.State == state {
			count++
		}
	}
	return count
}

// MemberView is one member in a View.
type MemberView struct {
	Name         string          `json:"name"`
	State        State           `json:"state"`
	PID          int             `json:"pid"`
	Pane         backends.PaneID `json:"pane"`
	Task         string          `json:"task"` // the ID of its task in progress, or ""
	Subject      string          `json:"subject,omitzero"`
	Detail       string          `json:"detail,omitzero"`
	Agent        Agent           `json:"agent"`
	Color        string          `json:"color"`
	Dir          string          `json:"dir"`
	Host         string          `json:"host,omitzero"` // empty for a local member
	Parent       string          `json:"parent,omitzero"`
	Permission   PermissionMode  `json:"permissionMode,omitzero"`
	UnreadCount  int             `json:"unread"`
	RestartCount int             `json:"restarts,omitzero"`
	Tokens       Usage           `json:"tokens"`
	LastActiveAt time.Time       `json:"active,omitzero"`
	Model        string          `json:"model,omitzero"`
	Activity     Activity        `json:"activity,omitzero"`
	RetryAt      time.Time       `json:"retryAt,omitzero"` // of a member that is Retrying
	Switches     []AgentSwitch   `json:"switches,omitempty"`
}

// Label returns the label of the member's pane, or of its row in the in-process panel.
func (m MemberView) Label() backends.Label {
	label := backends.Label{Name: m.Name, Color: m.Color, State: string(m.State), Alert: m.State == Waiting}
	if m.Task != "" {
		label.Task = "#" + m.Task + " " + m.Subject
	}
	return label
}
