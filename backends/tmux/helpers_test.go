package tmux_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"teams/backends"
	"teams/backends/tmux"
	"teams/internal/shell"
	"teams/internal/testenv"
)

// customConfig has the user settings that are most likely to break the backend.
const customConfig = `set -g base-index 1
set -g pane-base-index 1
set -g renumber-windows on
set -g remain-on-exit on
set -g synchronize-panes on
set -g default-shell /usr/bin/fish
set -g default-command 'sleep 3; exec fish'
set -g main-pane-width 10
set-hook -g after-split-window 'display-message -p hooked'
`

// newEnv applies to this process an environment that has tmuxPath as tmux and config as ~/.tmux.conf.
func newEnv(t testing.TB, tmuxPath, config string) *testenv.Env {
	env := testenv.New(t)
	env.LinkProgram("tmux", tmuxPath)
	env.WriteFile(env.Home+"/.tmux.conf", config)
	env.ApplyToProcess()
	return env
}

// runWithEachTmux runs test as one subtest for each of tmuxPaths.
func runWithEachTmux(t *testing.T, config string, test func(t *testing.T, env *testenv.Env)) {
	for _, name := range slices.Sorted(maps.Keys(tmuxPaths)) {
		t.Run(name, func(t *testing.T) { test(t, newEnv(t, tmuxPaths[name], config)) })
	}
}

// wrapTmux replaces tmux with a script that runs the sh commands in preamble and then tmux.
func wrapTmux(env *testenv.Env, preamble string) {
	tmuxPath, err := os.Readlink(env.BinDir + "/tmux")
	env.RequireNoError(err)
	env.WriteFile("wrapper", fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"\n", preamble, shell.Quote(tmuxPath)))
	env.LinkProgram("tmux", env.ResolvePath("wrapper"))
}

func buildPane(name string) backends.PaneSpec {
	return backends.PaneSpec{
		Argv:  []string{"sh", "-c", `printf 'I am %s\n' "$0"; exec sleep 600`, name},
		Label: backends.Label{Name: name, Color: "blue", State: "starting"},
		Lead:  name == "m0",
	}
}

// buildTeam returns the panes of the lead, m0, and memberCount-1 teammates.
func buildTeam(memberCount int) []backends.PaneSpec {
	var panes []backends.PaneSpec
	for index := range memberCount {
		panes = append(panes, buildPane(fmt.Sprint("m", index)))
	}
	return panes
}

func newBackend(teamName, runID string, width, height int) *tmux.Backend {
	return tmux.New(tmux.Options{Team: teamName, SessionRef: backends.SessionRef{RunID: runID}, Width: width, Height: height})
}

// reconnect returns the backend that another process would construct for the same team.
func reconnect(backend *tmux.Backend) *tmux.Backend {
	return tmux.New(tmux.Options{Team: "api", SessionRef: backend.GetSessionRef()})
}

func openPanes(t testing.TB, backend *tmux.Backend, panes ...backends.PaneSpec) []backends.PaneID {
	t.Helper()
	ids, err := backend.Open(t.Context(), panes)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func expandFormat(env *testenv.Env, id backends.PaneID, format string) string {
	env.T.Helper()
	return env.MustRun("tmux", "display-message", "-p", "-t", string(id), format)
}

func listPaneIDs(env *testenv.Env) []string {
	return strings.Fields(env.Run("tmux", "list-panes", "-a", "-F", "#{pane_id}").Stdout)
}

func killServer(env *testenv.Env) {
	env.MustRun("tmux", "kill-server")
	env.WaitUntil("the server to exit", func() bool { return len(env.ListProcesses()) == 0 })
}

// startOuterTerminal runs argv in a pane of a second server. The returned function
// captures that pane, which shows the borders of a nested client.
func startOuterTerminal(env *testenv.Env, width, height int, argv ...string) (captureScreen func() string) {
	args := []string{"-L", "outer", "-f", "/dev/null", "new-session", "-d", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height)}
	env.MustRun("tmux", append(args, argv...)...)
	resizeWindow(env, width, height, "-L", "outer")
	return func() string { return env.MustRun("tmux", "-L", "outer", "capture-pane", "-p") }
}

// resizeWindow sizes the current window, since new-session in tmux 3.2a ignores -x and -y.
func resizeWindow(env *testenv.Env, width, height int, serverFlags ...string) {
	env.MustRun("tmux", append(serverFlags, "resize-window", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height))...)
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", description, actual, expected)
	}
}

// assertPanesUsable asserts that each of ids has the output and label of its spec, and is at least 38x6.
func assertPanesUsable(t *testing.T, env *testenv.Env, backend *tmux.Backend, panes []backends.PaneSpec, ids []backends.PaneID) {
	t.Helper()
	assertEqual(t, "pane count", len(ids), len(panes))
	for index, id := range ids {
		name := panes[index].Label.Name
		env.WaitUntil(name+" to start", func() bool {
			contents, err := backend.CapturePane(t.Context(), id)
			return err == nil && contents == "I am "+name
		})
		var width, height int
		var hasLabel bool
		output := expandFormat(env, id, "#{pane_width} #{pane_height} #{m:* "+name+" *,#{E:pane-border-format}}")
		_, err := fmt.Sscan(output, &width, &height, &hasLabel)
		if err != nil || width < 38 || height < 6 || !hasLabel {
			t.Errorf("pane %s is %dx%d with hasLabel=%t (%v), expected at least 38x6 with its label", name, width, height, hasLabel, err)
		}
	}
}
