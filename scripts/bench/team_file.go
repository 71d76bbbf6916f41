package main

import (
	"encoding/json/v2"
	"fmt"

	"teams/internal/testenv"
)

// teamName is the name of every team that the benchmarks start.
const teamName = "bench"

// teamFile is the subset of a team file that the benchmarks use. JSON is valid YAML.
type teamFile struct {
	Name    string              `json:"name"`
	Lead    memberSpec          `json:"lead,omitzero"`
	Members []memberSpec        `json:"members,omitempty"`
	Tasks   []taskSpec          `json:"tasks,omitempty"`
	Hooks   map[string][]string `json:"hooks,omitempty"`
}

type memberSpec struct {
	Name    string   `json:"name,omitzero"`
	Agent   string   `json:"agent,omitzero"`
	Command []string `json:"command,omitzero"`
}

// taskSpec is a task in the format of both a team file and create_tasks.
type taskSpec struct {
	Key         string   `json:"key,omitzero"`
	Subject     string   `json:"subject"`
	Description string   `json:"description,omitzero"`
	Owner       string   `json:"owner,omitzero"`
	After       []string `json:"after,omitempty"`
}

// newCommandTeam returns a team of memberCount members, the lead and m1, m2 and so on, that all run command.
func newCommandTeam(memberCount int, command []string) teamFile {
	file := teamFile{Lead: memberSpec{Command: command}}
	for index := 1; index < memberCount; index++ {
		file.Members = append(file.Members, memberSpec{Name: fmt.Sprint("m", index), Command: command})
	}
	return file
}

func newSleepingTeam(memberCount int) teamFile {
	return newCommandTeam(memberCount, []string{"sleep", "3600"})
}

// writeFile writes the team file into env and returns its path.
func (f teamFile) writeFile(env *testenv.Env) string {
	f.Name = teamName
	path := env.Root + "/team.yaml"
	writeJSON(env, path, f)
	return path
}

func writeJSON[T any](env *testenv.Env, path string, value T) {
	encoded, err := json.Marshal(value)
	env.RequireNoError(err)
	env.WriteFile(path, string(encoded))
}

func buildShellArgv(script string) []string { return []string{"sh", "-c", script} }
