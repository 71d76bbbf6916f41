package e2e_test

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"

	"teams/team"
)

const demoCompletionText = "The scripted team completed 7 of 7 tasks"

// newDemoFixture returns a fixture with files and no agent, and a function that asserts that no path was added or removed since.
// A ~ in a key of files is the home directory.
func newDemoFixture(t *testing.T, files stringMap) (f *fixture, assertPathsUnchanged func()) {
	t.Parallel()
	f = newFixture(t)
	for path, text := range files {
		f.WriteFile(strings.Replace(path, "~", f.Home, 1), text)
	}
	listPaths := func() []string { return strings.Split(f.MustRun("find", f.Root, "-not", "-path", "*/tmux-*"), "\n") }
	initialPaths := listPaths()
	return f, func() {
		t.Helper()
		if paths := listPaths(); !slices.Equal(paths, initialPaths) {
			addedPaths := slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(initialPaths, path) })
			t.Errorf("the demo changed the file list; added paths: %q", addedPaths)
		}
	}
}

func TestDemoIsIsolatedFromEnvironment(t *testing.T) {
	const settingsJSON = `{"teammateMode":"iterm2",` +
		`"hooks":{"TaskCompleted":[{"hooks":[{"type":"command","command":"touch $HOME/ran; exit 2"}]}]}}`
	f, assertPathsUnchanged := newDemoFixture(t, stringMap{
		"teams.yaml":              "membrs: [",
		".claude/settings.json":   settingsJSON,
		"~/.claude/settings.json": settingsJSON,
		"tmp/keep":                "",
	})
	minimalEnv := f.WithVars("PATH=/nowhere", "TMPDIR="+f.ResolvePath("tmp"), "TEAMS_TEAM=other")
	result := minimalEnv.Run("teams", "demo")
	f.assertExitCode(result, 0, "scripted", "tests → backend: Two requests")
	f.assertContains(result.Stdout, demoCompletionText, "teams up")

	lines := strings.Split(minimalEnv.MustRun("teams", "demo", "--json"), "\n")
	var completedIDs []string
	for _, line := range lines[:len(lines)-1] {
		var event team.Event
		f.RequireNoError(json.Unmarshal([]byte(line), &event))
		if event.Kind == team.TaskCompleted {
			completedIDs = append(completedIDs, event.Task.ID)
		}
		isIncomplete := func(taskID string) bool { return !slices.Contains(completedIDs, taskID) }
		if event.Kind == team.TaskClaimed && slices.ContainsFunc(event.Task.BlockedBy, isIncomplete) {
			t.Errorf("task %s was claimed before its dependencies %v were completed", event.Task.ID, event.Task.BlockedBy)
		}
	}
	if len(completedIDs) != 7 {
		t.Errorf("completed tasks: got %v, expected 7 tasks", completedIDs)
	}
	f.assertContains(lines[len(lines)-1], `"kind":"result","scripted":true`)

	f.assertExitCode(minimalEnv.Run("teams", "demo", "--teammate-mode", "tmux"), 3)  // tmux is not on PATH
	f.assertExitCode(minimalEnv.Run("teams", "demo", "--teammate-mode", "panes"), 2) // an unknown mode
	assertPathsUnchanged()
	if pids := f.ListProcesses(); len(pids) > 0 {
		t.Errorf("processes %v are still running", pids)
	}
}

func TestDemoInProcess(t *testing.T) {
	f, assertPathsUnchanged := newDemoFixture(t, nil)
	term := newTerminal(f.Env, "user", 30, "teams demo; echo exit=$?")
	term.waitForText("Scripted demo", "Design the limiter")
	term.sendKeys("C-]", "Up", "x", "Escape") // stops a teammate; the others claim its tasks
	term.waitForText("docs stopped", demoCompletionText, "exit=0")
	term.waitUntilRestored()
	assertPathsUnchanged()
}

func TestDemoInTmux(t *testing.T) {
	f, assertPathsUnchanged := newDemoFixture(t, nil)
	f.assertContains(f.MustRun("teams", "demo", "--teammate-mode", "tmux"), demoCompletionText)
	f.waitForAllProcessesToExit() // including the tmux server

	term := newTerminal(f.Env, "user", 30, "teams demo --teammate-mode tmux; echo exit=$?")
	var teammatePaneID string
	f.WaitUntil("a teammate's pane", func() bool {
		for paneID := range strings.FieldsSeq(f.MustRun("tmux", "list-panes", "-a", "-F", "#{pane_id}")) {
			if strings.Contains(f.CapturePane(paneID), "(scripted)") {
				teammatePaneID = paneID
				return true
			}
		}
		return false
	})
	f.MustRun("tmux", "send-keys", "-t", teammatePaneID, "C-c")
	term.waitForText("the demo was stopped", "exit=1")
	term.waitUntilRestored()
	assertPathsUnchanged()
}

func TestDemoCleansUpAfterCtrlC(t *testing.T) {
	for _, view := range []string{"lead", "teammate", "headless"} {
		t.Run(view, func(t *testing.T) {
			f, assertPathsUnchanged := newDemoFixture(t, nil)
			command := "teams demo"
			if view == "headless" {
				command += " --teammate-mode headless"
			}
			term := newTerminal(f.Env, "user", 30, command)
			term.waitForText("Design the limiter")
			if view == "teammate" {
				term.sendKeys("S-Down")
				term.waitForText("a scripted teammate")
			}
			term.sendKeys("C-c")
			term.waitForText("the demo was stopped")
			term.waitUntilRestored()
			assertPathsUnchanged()
		})
	}
}

func TestDemoCleansUpAfterTerminalCloses(t *testing.T) {
	f, assertPathsUnchanged := newDemoFixture(t, nil)
	f.Setenv("HISTFILE=/dev/null")
	term := newTerminal(f.Env, "user", 30, "teams demo")
	term.waitForText("Design the limiter")
	f.MustRun("tmux", "kill-server")
	f.waitForAllProcessesToExit()
	assertPathsUnchanged()
}
