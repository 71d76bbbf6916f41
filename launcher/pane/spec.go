// Package pane is the contract between the process that opens a member's pane and the
// supervisor that runs in it: the spec file, the environment, the executable and the log.
package pane

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// Spec is the argument of `teams pane SPEC`. It is a private file and not a command line,
// because the environment contains the user's API keys.
type Spec struct {
	Team   store.Location `json:"team"`
	Member string         `json:"member"`
	RunID  string         `json:"key"`
	Env    [][]byte       `json:"env"` // bytes, because a variable need not be UTF-8
}

// ReadSpec returns an error that matches fs.ErrNotExist if a supervisor has already used the spec.
func ReadSpec(path string) (Spec, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Spec{}, err
	}
	var spec Spec
	if err := json.Unmarshal(data, &spec, jsontext.AllowInvalidUTF8(true)); err != nil {
		return Spec{}, fmt.Errorf("decode %s: %w", path, err)
	}
	return spec, nil
}

func (s Spec) write(path string) error {
	data, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// ApplyEnv replaces this process's environment with the spec's, except for the terminal's variables.
func (s Spec) ApplyEnv() {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !isTerminalVariable(pair) })
	for _, pair := range s.Env {
		env = append(env, string(pair))
	}
	env = append(env, team.TeamVar+"="+s.Team.Name, team.MemberVar+"="+s.Member)
	os.Clearenv()
	for _, pair := range AddExecutableToPath(env, store.New(s.Team)) {
		key, value, _ := strings.Cut(pair, "=")
		logging.DebugOnError(os.Setenv(key, value), "set environment variable")
	}
}

// captureEnv returns the variables of this process that a new pane inherits.
func captureEnv() (env [][]byte) {
	for _, pair := range slices.DeleteFunc(os.Environ(), isTerminalVariable) {
		env = append(env, []byte(pair))
	}
	return env
}

// isTerminalVariable reports whether the KEY=value pair describes the terminal. A member
// gets those variables from its own pane, and all others from the caller of `teams up`.
func isTerminalVariable(pair string) bool {
	key, _, _ := strings.Cut(pair, "=")
	switch key {
	case "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "ITERM_SESSION_ID", "TMUX", "TMUX_PANE", "LINES", "COLUMNS":
		return true
	}
	return false
}
