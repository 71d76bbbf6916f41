package team

import "teams/backends"

// Adoption identifies a Claude Code process that the user started, and that is a member for one run.
// Its supervisor observes it, and never starts or signals it. The zero value means no such process.
type Adoption struct {
	Member string `json:"member"`
	PID    int    `json:"pid"`
	// Pane is the user's pane in which the process runs, or empty unless the team's panes open beside it.
	Pane backends.PaneID `json:"pane,omitzero"`
	// RuntimeDir has the supervisor's sockets. It is the same for every supervisor of the run.
	RuntimeDir string `json:"runtimeDir"`
}

// Includes reports whether the process is the member named memberName.
func (a Adoption) Includes(memberName string) bool { return a.PID != 0 && a.Member == memberName }
