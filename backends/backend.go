// Package backends defines the interface of a terminal backend. A backend starts
// processes in panes and closes them; it has no knowledge of agents or team files.
package backends

import "context"

// Mode identifies a backend.
type Mode string

// The resolved teammate modes.
const (
	InProcess Mode = "in-process"
	Tmux      Mode = "tmux"
	ITerm2    Mode = "iterm2"
	Headless  Mode = "headless"
)

// Size is the size of a terminal, window or pane, in cells.
type Size struct{ Width, Height int }

// PaneID identifies a pane within its backend.
type PaneID string

// PaneSpec describes a process to start in a new pane.
type PaneSpec struct {
	// Argv is `teams pane SPEC`, with absolute paths. The file SPEC contains the
	// member's working directory and environment, so a backend sets neither. The
	// process deletes SPEC at start-up, and a second start of the same Argv exits
	// immediately.
	Argv  []string
	Label Label
	// Lead requests the large pane and the focus.
	Lead bool
}

// Label is the content of a pane's border or title. Its text is untrusted.
type Label struct {
	Name  string
	Color string // red, blue, green, yellow, purple, orange, pink or cyan
	State string
	Task  string // such as "#3 Write the limiter"; may be empty
	Alert bool   // the member is waiting for the user
}

// SessionRef locates a team's panes. It is stored with the running team, so that
// any other process can construct an equivalent backend.
type SessionRef struct {
	Socket  string `json:"server,omitzero"`  // tmux: the server's socket path
	Session string `json:"session,omitzero"` // tmux: the session ID; iTerm2: the session that ran `up`
	// RunID tags the panes of this run of this team. It contains only letters and digits.
	RunID string `json:"key,omitzero"`
}

// Backend manages the panes of one team. Several processes may each have a Backend
// for the same SessionRef, so it queries the terminal for the layout and caches little.
type Backend interface {
	// Open starts panes, for a new or a running team, and returns their IDs in
	// order. On error, none of them remains. A pane closes when its process
	// exits, and closing a pane sends SIGHUP to its process.
	Open(ctx context.Context, panes []PaneSpec) ([]PaneID, error)
	// GetSessionRef returns a value that is complete once Open has succeeded.
	GetSessionRef() SessionRef
	// SetLabel changes the border or title of the pane id.
	SetLabel(ctx context.Context, id PaneID, label Label) error
	// CapturePane returns the contents of the pane id as plain text.
	CapturePane(ctx context.Context, id PaneID) (string, error)
	// Attach focuses the pane id, or the team if id is empty. It blocks only if
	// it has to take over the caller's terminal.
	Attach(ctx context.Context, id PaneID) error
	// Close closes the panes ids. A pane that no longer exists is not an error.
	Close(ctx context.Context, ids []PaneID) error
}
