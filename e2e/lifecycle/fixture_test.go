// Package lifecycle_test runs the teams binary as a user's shell does, with real tmux and git and no agent.
package lifecycle_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"teams/internal/proc"
	"teams/internal/testenv"
	"teams/team"
)

// sleepingTeamYAML is a team whose members only sleep. The test runs commands on their behalf.
const sleepingTeamYAML = `
lead: {command: [sleep, 1000]}
members:
  - {name: ann, command: [sleep, 1000]}
  - {name: bob, command: [sleep, 1000]}
`

// workerCommand is the YAML value of a member command that claims and completes tasks in a loop.
const workerCommand = `"while id=$(teams task claim --wait); do teams task done $id --result ok; done"`

// fixture is an isolated environment with the teams binary on PATH.
type fixture struct{ *testenv.Env }

// newFixture also marks t as parallel.
func newFixture(t *testing.T) fixture {
	t.Parallel()
	env := testenv.New(t)
	env.UseTeams()
	return fixture{env}
}

// withVars returns a view of f with additional KEY=value environment variables.
func (f fixture) withVars(pairs ...string) fixture { return fixture{f.WithVars(pairs...)} }

func (f fixture) asMember(member string) fixture { return f.withVars("TEAMS_MEMBER=" + member) }

// writeTeamFile writes teamYAML outside the project and returns its path.
func (f fixture) writeTeamFile(teamYAML string) string {
	path := f.Root + "/team.yaml"
	f.WriteFile(path, teamYAML)
	return path
}

// startTeam starts the team "api" in tmux.
func (f fixture) startTeam(teamYAML string, flags ...string) {
	f.T.Helper()
	f.runTeams(append([]string{"up", "-f", f.writeTeamFile(teamYAML), "--name", "api", "--teammate-mode", "tmux", "--detach"}, flags...)...)
}

// runTeams runs teams, requires exit code 0, and returns the trimmed stdout.
func (f fixture) runTeams(args ...string) string {
	f.T.Helper()
	return f.MustRun("teams", args...)
}

// runTeamsJSON is runTeams with --json, and decodes stdout.
func (f fixture) runTeamsJSON[T any](args ...string) T {
	f.T.Helper()
	var value T
	f.RequireNoError(json.Unmarshal([]byte(f.runTeams(append(args, "--json")...)), &value))
	return value
}

// startInBackground starts teams, and returns the command and its combined stdout and stderr.
func (f fixture) startInBackground(args ...string) (*exec.Cmd, *strings.Builder) {
	output := new(strings.Builder)
	command := f.Command(context.Background(), "teams", args...)
	command.Stdout = output
	command.Stderr = output
	f.RequireNoError(command.Start())
	return command, output
}

// assertExitCode runs teams with args, and requires expectedCode and a stderr that contains expectedStderr.
func (f fixture) assertExitCode(expectedCode int, expectedStderr string, args ...string) testenv.Result {
	f.T.Helper()
	result := f.Run("teams", args...)
	if result.ExitCode != expectedCode || !strings.Contains(result.Stderr, expectedStderr) {
		f.T.Fatalf("teams %.100q: got exit code %d, expected %d and %q in stderr\n%s%s",
			args, result.ExitCode, expectedCode, expectedStderr, result.Stdout, result.Stderr)
	}
	return result
}

func (f fixture) assertSuccess(result testenv.Result) {
	f.T.Helper()
	if result.ExitCode != 0 {
		f.T.Fatalf("got exit code %d, expected 0\n%s", result.ExitCode, result.Stderr)
	}
}

func (f fixture) assertContains(text string, substrings ...string) {
	f.T.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			f.T.Fatalf("expected %.200q in:\n%.4000s", substring, text)
		}
	}
}

func (f fixture) assertEqual[T comparable](description string, actual, expected T) {
	f.T.Helper()
	if actual != expected {
		f.T.Fatalf("%s: got %.300s, expected %.300s", description, fmt.Sprint(actual), fmt.Sprint(expected))
	}
}

func (f fixture) assertExists(path string, expected bool) {
	f.T.Helper()
	f.assertEqual(path+" exists", f.pathExists(path), expected)
}

// assertCleanedUp requires that no process, pane or directory in ~/.claude/teams remains.
func (f fixture) assertCleanedUp() {
	f.T.Helper()
	f.assertEqual("remaining processes", strings.Join(f.listCommandLines(), "\n"), "")
	f.assertEqual("remaining panes", f.Run("tmux", "list-panes", "-a").Stdout, "")
	entries, err := os.ReadDir(f.Home + "/.claude/teams")
	if !errors.Is(err, fs.ErrNotExist) {
		f.RequireNoError(err)
	}
	f.assertEqual("entry count of ~/.claude/teams", len(entries), 0)
}

func (f fixture) getView() team.View {
	f.T.Helper()
	return f.runTeamsJSON[team.View]("status")
}

func (f fixture) getMember(name string) team.MemberView {
	f.T.Helper()
	members := f.getView().Members
	index := slices.IndexFunc(members, func(member team.MemberView) bool { return member.Name == name })
	if index < 0 {
		f.T.Fatalf("member %s is not in the status output", name)
	}
	return members[index]
}

func (f fixture) waitForState(member string, state team.State) {
	f.T.Helper()
	f.WaitUntil(member+" to be "+string(state), func() bool { return f.getMember(member).State == state })
}

func (f fixture) listTasks(flags ...string) []team.Task {
	f.T.Helper()
	return f.runTeamsJSON[[]team.Task](append([]string{"task", "list"}, flags...)...)
}

func (f fixture) listEvents(teamName string) []team.Event {
	f.T.Helper()
	return f.parseEvents(f.runTeams("log", "--team", teamName, "--json"))
}

func (f fixture) parseEvents(jsonLines string) []team.Event {
	f.T.Helper()
	var events []team.Event
	for line := range strings.Lines(jsonLines) {
		var event team.Event
		f.RequireNoError(json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

// waitForMessages waits for member's next messages and returns them as `teams inbox` prints them.
func (f fixture) waitForMessages(member string) string {
	f.T.Helper()
	return f.asMember(member).runTeams("inbox", "--wait", "--timeout", testenv.DefaultTimeout.String())
}

func (f fixture) pathExists(path string) bool {
	_, err := os.Lstat(f.ResolvePath(path))
	return err == nil
}

func (f fixture) getStateDir() string { return f.Home + "/.local/state/teams" }

func readCommandLine(pid int) string { return strings.Join(proc.ReadArgs(pid), " ") }

// listCommandLines returns the command lines of the environment's processes, except those of tmux.
func (f fixture) listCommandLines() []string {
	var commandLines []string
	for _, pid := range f.ListProcesses() {
		if commandLine := readCommandLine(pid); commandLine != "" && !strings.Contains(strings.Fields(commandLine)[0], "tmux") {
			commandLines = append(commandLines, commandLine)
		}
	}
	return commandLines
}

func (f fixture) getSupervisorPID(member string) int {
	f.T.Helper()
	return proc.ListAncestors(f.getMember(member).PID)[0]
}

func (f fixture) killProcess(pid int) {
	f.T.Helper()
	f.Signal(pid, syscall.SIGKILL)
}
