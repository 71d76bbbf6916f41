// Package e2e_test runs the teams binary with the pinned agents against a mock model server.
package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

type stringMap = map[string]string

// fixture is an isolated environment with a mock model server, and a mockAgent for each member that the test controls.
type fixture struct {
	*testenv.Env
	model  *mockmodel.Server
	agents map[string]*mockAgent
}

// newFixture writes one role file per name in members. The role's text identifies that member's model requests.
func newFixture(t *testing.T, members ...string) *fixture {
	f := &fixture{Env: testenv.New(t), agents: map[string]*mockAgent{}}
	f.UseTeams()
	for _, name := range members {
		agent := &mockAgent{fixture: f, name: name, requests: make(chan pendingRequest, 64), testDone: t.Context().Done()}
		f.agents[name] = agent
		f.WriteFile(getRolePath(name), fmt.Sprintf("---\nname: %s\ndescription: A test role\n---\n%s\n", name, agent.getRoleMarker()))
	}
	f.model = mockmodel.NewServer(func(request mockmodel.Request) mockmodel.Reply {
		for _, agent := range f.agents {
			if agent.isSenderOf(request) {
				return agent.handleRequest(request)
			}
		}
		return mockmodel.TextReply("ok")
	})
	t.Cleanup(f.model.Close)
	return f
}

func getRolePath(role string) string { return ".claude/agents/" + role + ".md" }

// disallowEditTools adds Edit and Write to the disallowedTools of role.
func (f *fixture) disallowEditTools(role string) {
	path := getRolePath(role)
	f.WriteFile(path, strings.Replace(f.ReadFile(path), "\n---", "\ndisallowedTools: Edit, Write\n---", 1))
}

func (f *fixture) writeUserSettings(settingsJSON string) {
	f.WriteFile(f.Home+"/.claude/settings.json", settingsJSON)
}

// getTeamFilePath returns a path outside the project, so that the file is not discovered and needs no trust.
func (f *fixture) getTeamFilePath() string { return f.Root + "/team.yaml" }

// writeTeamFile writes teamYAML to getTeamFilePath and returns that path.
func (f *fixture) writeTeamFile(teamYAML string) string {
	f.WriteFile(f.getTeamFilePath(), teamYAML)
	return f.getTeamFilePath()
}

// tryStartMembers runs `teams up` in tmux with membersYAML and a lead that only sleeps.
func (f *fixture) tryStartMembers(membersYAML string) testenv.Result {
	teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\nmembers:\n" + membersYAML)
	return f.Run("teams", "up", "-f", teamFile, "--teammate-mode", "tmux", "--detach")
}

// startMembers is tryStartMembers, and requires exit code 0.
func (f *fixture) startMembers(membersYAML string) {
	f.T.Helper()
	f.assertExitCode(f.tryStartMembers(membersYAML), 0)
}

// asMember returns an environment whose commands run with TEAMS_MEMBER set to member.
func (f *fixture) asMember(member string) *testenv.Env {
	return f.WithVars("TEAMS_MEMBER=" + member)
}

func (f *fixture) listTasks() []team.Task {
	f.T.Helper()
	var tasks []team.Task
	f.RequireNoError(json.Unmarshal([]byte(f.MustRun("teams", "task", "list", "--json")), &tasks))
	return tasks
}

func (f *fixture) getTask(taskID string) team.Task {
	f.T.Helper()
	tasks := f.listTasks()
	index := slices.IndexFunc(tasks, func(task team.Task) bool { return task.ID == taskID })
	if index < 0 {
		f.T.Fatalf("task %s is not in the task list", taskID)
	}
	return tasks[index]
}

func (f *fixture) pathExists(path string) bool {
	_, err := os.Stat(f.ResolvePath(path))
	return err == nil
}

// waitForLeadMessage drains the inbox of a command lead until a message contains text.
func (f *fixture) waitForLeadMessage(text string) {
	f.T.Helper()
	f.WaitUntil("the lead to receive "+text, func() bool {
		return strings.Contains(f.asMember("team-lead").Run("teams", "inbox").Stdout, text)
	})
}

func (f *fixture) waitForAllProcessesToExit() {
	f.T.Helper()
	f.WaitUntil("all processes to exit", func() bool { return len(f.ListProcesses()) == 0 })
}

func (f *fixture) assertContains(text string, substrings ...string) {
	f.T.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			f.T.Fatalf("expected %q in:\n%s", substring, text)
		}
	}
}

func (f *fixture) assertExists(path string, expected bool) {
	f.T.Helper()
	if actual := f.pathExists(path); actual != expected {
		f.T.Fatalf("%s exists: got %v, expected %v", path, actual, expected)
	}
}

func (f *fixture) assertTaskStatus(taskID, expected string) {
	f.T.Helper()
	if actual := string(f.getTask(taskID).Status); actual != expected {
		f.T.Fatalf("status of task %s: got %q, expected %q", taskID, actual, expected)
	}
}

// assertExitCode requires that result has exit code expected and each of stderrSubstrings in its stderr.
func (f *fixture) assertExitCode(result testenv.Result, expected int, stderrSubstrings ...string) {
	f.T.Helper()
	if result.ExitCode != expected {
		f.T.Fatalf("expected exit code %d, got %+v", expected, result)
	}
	f.assertContains(result.Stderr, stderrSubstrings...)
}

// assertDenied is assertExitCode for the exit code of a denied operation.
func (f *fixture) assertDenied(result testenv.Result, stderrSubstrings ...string) {
	f.T.Helper()
	f.assertExitCode(result, 4, stderrSubstrings...)
}

// step is a subtest that depends on the state left by the steps before it.
type step struct {
	name string
	run  func()
}

// runSteps runs steps in order as subtests of t, and stops at the first failure.
func (f *fixture) runSteps(t *testing.T, steps ...step) {
	for _, current := range steps {
		passed := t.Run(current.name, func(subtest *testing.T) {
			f.T = subtest
			defer func() { f.T = t }()
			current.run()
		})
		if !passed {
			t.Fatalf("team log:\n%s", f.Run("teams", "log").Stdout)
		}
	}
}

// waitForDelivery returns the first model request whose new text contains text.
func (f *fixture) waitForDelivery(text string) mockmodel.Request {
	f.T.Helper()
	request, found := f.model.WaitForRequest(testenv.DefaultTimeout, func(request mockmodel.Request) bool {
		return strings.Contains(request.NewText, text)
	})
	if !found {
		f.T.Fatalf("timed out waiting for a model request with %.80q\n%s\n%s", text, f.Run("teams", "status").Stdout, f.CapturePanes())
	}
	return request
}
