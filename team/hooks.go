package team

import "slices"

// Hooks are the user's quality gates, read once when the team is created.
type Hooks struct {
	TeammateIdle  []Hook `json:"TeammateIdle,omitempty"`
	TaskCreated   []Hook `json:"TaskCreated,omitempty"`
	TaskCompleted []Hook `json:"TaskCompleted,omitempty"`
}

// Hook is a command hook in Claude Code's settings format.
type Hook struct {
	// Command is a shell command line, or a program if Args is not nil.
	Command string   `json:"command"`
	Args    []string `json:"args,omitzero"`
	Timeout float64  `json:"timeout,omitzero"` // in seconds; 0 means 600
	// Env holds the variables of the plugin that defines the hook.
	Env map[string]string `json:"env,omitempty"`
}

// AppendEnv returns a copy of env, a list of KEY=value pairs, with the hook's variables.
func (h Hook) AppendEnv(env []string) []string {
	env = slices.Clone(env)
	for key, value := range h.Env {
		env = append(env, key+"="+value)
	}
	return env
}
