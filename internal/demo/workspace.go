// Package demo runs a team whose members follow a script. Only their work is simulated:
// the launcher, the panes, the tasks and the messages are real.
package demo

import (
	"context"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"time"

	"teams/internal/identity"
	"teams/launcher"
	"teams/team"
)

// The duration of one step of the script.
const (
	InteractiveStepDelay = 850 * time.Millisecond
	HeadlessStepDelay    = 5 * time.Millisecond
)

// Workspace is a temporary directory that holds the demo's project and all of its state.
type Workspace struct{ directory string }

// NewWorkspace creates the directory and points this process's environment at it, so that the
// demo reads and writes none of the user's files, and no other command sees its team.
func NewWorkspace() (*Workspace, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp(parent, "teams-demo-")
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(directory, ".git"), 0o700), // otherwise an enclosing repository would be the project root
		os.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(directory, "claude")),
		os.Setenv("XDG_STATE_HOME", filepath.Join(directory, "state")),
	)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(directory))
	}
	return &Workspace{directory}, nil
}

// BuildPlan plans the team in mode, or in the default mode if that is empty. Each member
// runs memberCommand, which must call RunMember.
func (w *Workspace) BuildPlan(ctx context.Context, caller identity.Caller, mode string, memberCommand []string) (*launcher.Plan, error) {
	path := filepath.Join(w.directory, "team.yaml")
	if err := writeTeamFile(path, memberCommand); err != nil {
		return nil, err
	}
	plan, err := launcher.Prepare(ctx, caller, launcher.Request{Mode: mode, Dir: w.directory, File: path, Name: "demo", Goal: goal})
	if err != nil {
		return nil, err
	}
	plan.Spec.Roster.Hooks = team.Hooks{} // managed settings can define hooks
	return plan, nil
}

// writeTeamFile writes JSON, which is valid YAML.
func writeTeamFile(path string, memberCommand []string) error {
	type member struct {
		Name    string   `json:"name"`
		Command []string `json:"command"`
	}
	teamFile := struct {
		Lead    member   `json:"lead"`
		Members []member `json:"members"`
	}{Lead: member{team.DefaultLeadName, memberCommand}}
	for _, name := range listTeammates() {
		teamFile.Members = append(teamFile.Members, member{name, memberCommand})
	}
	data, err := json.Marshal(teamFile)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// Close removes the directory. The team must have ended.
func (w *Workspace) Close() error { return os.RemoveAll(w.directory) }
