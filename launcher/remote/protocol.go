// Package remote runs a member on another host. The member's supervisor stays on the launching
// machine, with its lease, its dispatcher and the team's files, and calls RunMember in place of
// runner.Run. On the host, Serve runs the runner and holds the member's clone.
//
// The layers of the connection are: the stdio of ssh, kubectl or a container engine (package
// runtime); a stream that survives reconnections (package resumable); and calls (package rpc).
// The connection is the member's identity: the host can call only its runner.MemberSession,
// remoteclone.Source and commandStream. Change runtime.ProtocolVersion with any of these.
package remote

import (
	"context"
	"time"

	"teams/internal/worktree"
	"teams/team"
)

const (
	// leaseVar overrides defaultLease, the time for which either side waits for the other after a connection is lost.
	leaseVar     = "TEAMS_REMOTE_LEASE"
	defaultLease = 2 * time.Minute

	// The subcommands of `teams remote`.
	serveCommand  = "serve"  // SESSION KIND LEASE
	attachCommand = "attach" // SESSION KIND
	envCommand    = "env"

	// The values of KIND.
	persistentHost = "persistent"
	ephemeralHost  = "ephemeral"

	// terminalStream carries the member's keys and output. The launching machine opens it.
	terminalStream = "Terminal"
	// commandStream carries one command of package remotecmd. The host opens it.
	commandStream = "Command"
)

// hostAPI is what the launching machine calls on the host.
type hostAPI interface {
	// Inspect checks the programs on the host.
	Inspect(ctx context.Context) ([]ProgramReport, error)
	// Prepare ends an earlier session of the member, and checks that its agent is installed. It precedes the calls below.
	Prepare(ctx context.Context, spec memberSpec) error
	// Run runs the member until it exits or Stop is called.
	Run(ctx context.Context) (runResult, error)
	Stop(ctx context.Context) error
	Resize(ctx context.Context, size terminalSize) error
}

// memberSpec is all that a host learns about its member before it runs.
type memberSpec struct {
	TeamName string `json:"team"`
	// Member has its Env resolved, and its Dir relative to the project.
	Member team.Member `json:"member"`
	// Env holds the KEY=value pairs that teams itself sets.
	Env []string `json:"env"`
	// ProjectKey names the repository on the host, which the members of one project share. TeamKey is unique to the team.
	ProjectKey   string               `json:"projectKey"`
	TeamKey      string               `json:"teamKey"`
	Setup        string               `json:"setup,omitzero"`
	BranchPrefix string               `json:"branchPrefix"`
	Clone        worktree.CloneConfig `json:"clone"`
	// Terminal is nil in headless mode.
	Terminal *terminalSize `json:"terminal"`
}

type terminalSize struct {
	Columns uint16 `json:"columns"`
	Rows    uint16 `json:"rows"`
}

type runResult struct {
	// IsEvicted means that the member was stopped because its host is shutting down.
	IsEvicted bool `json:"evicted"`
}

// ProgramReport is the state of one program on a host.
type ProgramReport struct {
	Name    string `json:"name"`
	Version string `json:"version,omitzero"`
	// Error names the cause and, after the last semicolon, the fix.
	Error string `json:"error,omitzero"`
}
