package pane

import (
	"encoding/json/v2"
	"errors"
	"io/fs"
	"os"

	"teams/internal/logging"
	"teams/team"
)

// getVariablesPath returns the private file in which `teams spawn` passes variables to member's supervisor.
// Like the spec, it exists only until that supervisor has started.
func (m *Manager) getVariablesPath(member string) string { return m.store.SpecPath(member) + ".env" }

// PassVariables gives member's next supervisor this process's values of the variables that member.Env
// refers to. Otherwise it has only the environment of `teams up`.
func (m *Manager) PassVariables(member team.Member) error {
	variables := map[string][]byte{} // bytes, because a variable need not be UTF-8
	_, err := member.ExpandEnv(func(name string) (string, bool) {
		value, isSet := os.LookupEnv(name)
		variables[name] = []byte(value)
		return value, isSet
	})
	if err != nil || len(variables) == 0 {
		return err
	}
	data, err := json.Marshal(variables)
	if err != nil {
		return err
	}
	return os.WriteFile(m.getVariablesPath(member.Name), data, 0o600)
}

// ExpandEnv returns member.Env with its references expanded, from PassVariables or else from this process.
func (m *Manager) ExpandEnv(member team.Member) (map[string]string, error) {
	if len(member.Env) == 0 {
		return member.Env, nil
	}
	var variables map[string][]byte
	data, err := os.ReadFile(m.getVariablesPath(member.Name))
	if err == nil {
		err = json.Unmarshal(data, &variables)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return member.ExpandEnv(func(name string) (string, bool) {
		if value, isPassed := variables[name]; isPassed {
			return string(value), true
		}
		return os.LookupEnv(name)
	})
}

// RemoveVariables deletes the file of PassVariables, if there is one.
func (m *Manager) RemoveVariables(member string) {
	if err := os.Remove(m.getVariablesPath(member)); !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "remove passed variables", "member", member)
	}
}
