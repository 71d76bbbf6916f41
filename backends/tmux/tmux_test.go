package tmux_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"teams/backends"
	"teams/backends/tmux"
	"teams/internal/errkind"
	"teams/internal/testenv"
)

func TestEveryMemberGetsUsablePane(t *testing.T) {
	for _, testCase := range []struct{ memberCount, width, height, windowCount int }{
		{1, 80, 24, 1}, {4, 80, 24, 1}, {12, 80, 24, 3}, {6, 200, 50, 1}, {16, 0, 0, 3}, {3, 50, 15, 3}, {64, 200, 50, 8}, {64, 80, 24, 16},
	} {
		t.Run(fmt.Sprintf("%d at %dx%d", testCase.memberCount, testCase.width, testCase.height), func(t *testing.T) {
			runWithEachTmux(t, customConfig+"set -g destroy-unattached on\nset -s exit-unattached on\n", func(t *testing.T, env *testenv.Env) {
				backend := newBackend("api", "k1", testCase.width, testCase.height)
				panes := buildTeam(testCase.memberCount)
				slices.Reverse(panes)
				ids := openPanes(t, backend, panes...)
				assertPanesUsable(t, env, backend, panes, ids)
				const format = "#{session_name} #{session_windows} #{window_active}#{pane_active}#{pane_at_left}#{pane_at_bottom}"
				assertEqual(t, "the lead's pane", expandFormat(env, ids[len(ids)-1], format), fmt.Sprintf("api %d 1111", testCase.windowCount))
				env.RequireNoError(reconnect(backend).Close(t.Context(), ids))
				assertEqual(t, "remaining panes", len(listPaneIDs(env)), 0)
				env.RequireNoError(backend.Close(t.Context(), ids))
			})
		})
	}
}

func TestNewTeamTakesOneCall(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		wrapTmux(env, "echo call >>"+env.ResolvePath("calls"))
		openPanes(t, newBackend("api", "k1", 0, 0), buildTeam(16)...)
		assertEqual(t, "calls", env.ReadFile("calls"), "call\n")
	})
}

// tmux37ArgLimit imitates tmux 3.7, which is not among tmuxPaths. Client flags do not count.
const tmux37ArgLimit = `count=$#
[ "$1" != -S ] || count=$((count - 2))
[ $((count - 1)) -le 1000 ] || { echo 'command too long' >&2; exit 1; }`

func TestLargeTeamStaysWithinCallLimits(t *testing.T) {
	for name, extraArgs := range map[string][]string{
		"argument count": slices.Repeat([]string{"x"}, 10),
		"byte count":     {strings.Repeat("x", 1000)},
	} {
		t.Run(name, func(t *testing.T) {
			runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
				wrapTmux(env, tmux37ArgLimit)
				panes := buildTeam(48)
				for index := range panes {
					panes[index].Argv = append(panes[index].Argv, extraArgs...)
				}
				backend := newBackend("api", "k1", 200, 50)
				ids := openPanes(t, backend, panes...)
				assertEqual(t, "open panes", len(listPaneIDs(env)), len(panes))
				env.RequireNoError(backend.Close(t.Context(), slices.Repeat(ids, 4)))
				assertEqual(t, "remaining panes", len(listPaneIDs(env)), 0)
			})
		})
	}
}

func TestNewSessionHasRequestedSizeUntilClientAttaches(t *testing.T) {
	runWithEachTmux(t, "set -g status off", func(t *testing.T, env *testenv.Env) {
		backend := newBackend("api", "k1", 200, 50)
		ids := openPanes(t, backend, buildTeam(7)...)
		assertEqual(t, "window sizes", env.MustRun("tmux", "list-windows", "-F", "#{window_width}x#{window_height}"), "200x50\n200x50")
		startOuterTerminal(env, 120, 40, "tmux", "-S", backend.GetSessionRef().Socket, "attach")
		env.WaitUntil("the client's size", func() bool { return expandFormat(env, ids[0], "#{window_width}x#{window_height}") == "120x40" })
	})
}

func TestLaterPanesFillFreeSlotsAndPreserveFocus(t *testing.T) {
	runWithEachTmux(t, customConfig, func(t *testing.T, env *testenv.Env) {
		backend := newBackend("api", "k1", 80, 24)
		panes := buildTeam(9)
		ids := openPanes(t, backend, panes[0])
		ids = append(ids, openPanes(t, reconnect(backend), panes[1])...)
		env.MustRun("tmux", "resize-pane", "-Z", "-t", string(ids[0]))
		for _, pane := range panes[2:] {
			ids = append(ids, openPanes(t, reconnect(backend), pane)...)
		}
		const format = "#{session_windows} #{window_panes} #{window_active}#{pane_active}#{window_zoomed_flag}"
		assertEqual(t, "the lead's window", expandFormat(env, ids[0], format), "3 4 111")
		assertPanesUsable(t, env, backend, panes, ids)

		env.RequireNoError(backend.Close(t.Context(), ids[1:2]))
		lateID := openPanes(t, reconnect(backend), buildPane("late"))[0]
		assertEqual(t, "window of the replacement pane", expandFormat(env, lateID, "#{window_id}"), expandFormat(env, ids[0], "#{window_id}"))
	})
}

func TestTeamWithoutLeadUsesGridLayout(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		backend := newBackend("api", "k1", 80, 24)
		panes := buildTeam(5)[1:]
		ids := openPanes(t, backend, panes...)
		assertPanesUsable(t, env, backend, panes, ids)
		assertEqual(t, "window count", expandFormat(env, ids[0], "#{session_windows}"), "1")
	})
}

func TestPaneClosesWhenProcessExits(t *testing.T) {
	runWithEachTmux(t, customConfig, func(t *testing.T, env *testenv.Env) {
		panes := buildTeam(4)
		panes[0].Argv = []string{"sh", "-c", "exit 1"}
		panes[2].Argv = []string{"/no/such/program", "pane"}
		backend := newBackend("api", "k1", 0, 0)
		ids := openPanes(t, backend, panes...)
		env.WaitUntil("two panes to close", func() bool { return slices.Equal(listPaneIDs(env), []string{string(ids[1]), string(ids[3])}) })
		_, err := backend.CapturePane(t.Context(), ids[0])
		assertEqual(t, "error kind of CapturePane on a closed pane", errkind.KindOf(err), errkind.NotFound)
		env.RequireNoError(backend.SetLabel(t.Context(), ids[0], panes[0].Label))
		env.RequireNoError(backend.Close(t.Context(), ids))
		assertEqual(t, "remaining panes", len(listPaneIDs(env)), 0)
	})
}

func TestSimilarlyNamedTeamsAndSessionsAreIsolated(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		env.MustRun("tmux", "new-session", "-d", "-s", "api", "sleep", "600")
		backend := newBackend("api", "k1", 0, 0)
		ids := openPanes(t, backend, buildTeam(2)...)
		otherIDs := openPanes(t, newBackend("api-v2.é", "k2", 0, 0), buildTeam(2)...)
		assertEqual(t, "sessions", env.MustRun("tmux", "list-sessions", "-F", "#S"), "api\napi-k1\napi-v2_é")
		env.RequireNoError(backend.Close(t.Context(), slices.Concat(ids, otherIDs, []backends.PaneID{"%0", "", "%99"})))
		assertEqual(t, "remaining panes", fmt.Sprint(listPaneIDs(env)), fmt.Sprint(append([]backends.PaneID{"%0"}, otherIDs...)))
	})
}

func TestStaleIDsDoNotAffectNewServer(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		backend := newBackend("api", "k1", 0, 0)
		ids := openPanes(t, backend, buildTeam(2)...)
		killServer(env)
		env.RequireNoError(backend.Close(t.Context(), ids))

		assertEqual(t, "the user's pane", env.MustRun("tmux", "new-session", "-dP", "-F", "#D", "-s", "mine", "sleep", "600"), string(ids[0]))
		env.RequireNoError(backend.SetLabel(t.Context(), ids[0], backends.Label{Name: "x"}))
		env.RequireNoError(backend.Close(t.Context(), ids))
		assertEqual(t, "error kind of Attach", errkind.KindOf(backend.Attach(t.Context(), "")), errkind.NotFound)
		assertEqual(t, "session of a later pane", expandFormat(env, openPanes(t, reconnect(backend), buildPane("late"))[0], "#S"), "api")
		assertEqual(t, "the user's session", expandFormat(env, ids[0], "#S #{session_windows} #{window_panes}"), "mine 1 1")
		assertEqual(t, "the user's pane options", env.MustRun("tmux", "show-options", "-p", "-t", string(ids[0])), "")
	})
}

func TestFailedOpenLeavesNoPane(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		panes := buildTeam(8)
		panes[7].Argv = append(panes[7].Argv, strings.Repeat("x", 20_000))
		if _, err := newBackend("api", "k1", 80, 24).Open(t.Context(), panes); err == nil || !strings.Contains(err.Error(), "tmux: ") {
			t.Errorf("Open returned %v, expected tmux's error", err)
		}
		assertEqual(t, "remaining panes", len(listPaneIDs(env)), 0)
	})
}

func TestNewServerDoesNotInheritTeamVariables(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		env.WithVars("TEAMS_TEAM=other", "INHERITED=1", "TMUX="+env.Root+"/missing/socket,1,0", "TMUX_PANE=%7").ApplyToProcess()
		openPanes(t, newBackend("api", "k1", 0, 0), buildTeam(1)...)
		serverEnv := env.MustRun("tmux", "show-environment", "-g")
		if strings.Contains(serverEnv, "TEAMS_") || !strings.Contains(serverEnv, "INHERITED=1") {
			t.Errorf("expected INHERITED and no TEAMS_ variable in the server's environment:\n%s", serverEnv)
		}
	})
}

func TestLabelsAndArgumentsAreNotInterpreted(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		env.WithVars("LANG=C").ApplyToProcess()
		const specialText = `#(touch ran) #{pid} #[bg=red] ## %H '"\ $HOME ~ {a,b} 日本;`
		backend := newBackend("api", "k1", 200, 30)
		panes := []backends.PaneSpec{buildPane(specialText + `\;`), buildPane("m0")}
		panes[0].Label = backends.Label{Name: "first", Task: specialText}
		ids := openPanes(t, backend, panes...)
		label := backends.Label{Name: "second", State: "idle", Alert: true, Task: specialText + "\n\x1b"}
		env.RequireNoError(backend.SetLabel(t.Context(), ids[1], label))
		captureScreen := startOuterTerminal(env, 200, 30, "tmux", "-S", backend.GetSessionRef().Socket, "attach")
		env.WaitUntil("the borders and the argument", func() bool {
			screen := captureScreen()
			return strings.Contains(screen, " first · "+specialText+" ") &&
				strings.Contains(screen, " second  needs you  idle · "+specialText+` \x1b `) &&
				strings.Contains(screen, "I am "+specialText+`\;`)
		})
	})
}

func TestOpenInsideTmuxPreservesUserState(t *testing.T) {
	runWithEachTmux(t, customConfig, func(t *testing.T, env *testenv.Env) {
		env.MustRun("tmux", "new-session", "-d", "-s", "mine", "-n", "api", "-x", "200", "-y", "50", "sleep", "600")
		resizeWindow(env, 200, 50)
		readUserState := func() string {
			return env.MustRun("tmux", "show", "-g", ";", "show", "-gw", ";", "show", "-s", ";", "show", "-t", "mine", ";",
				"show", "-w", "-t", "@0", ";", "display", "-p", "-t", "@0", "#I #W #{window_active} #{window_layout}")
		}
		options := tmux.Options{Team: "api", SessionRef: backends.SessionRef{RunID: "k1"}, Width: 200, Height: 10}
		caller := &paneCaller{Options: options, PaneCount: 8}
		argv := slices.Concat([]string{"sh", "-c", `tmux wait-for go; exec "$@"`, "sh"}, caller.buildArgv(env))
		env.MustRun("tmux", append([]string{"split-window", "-t", "mine"}, argv...)...)
		env.MustRun("tmux", "new-session", "-d", "-s", "newer", "sleep", "600")
		initialState := readUserState()
		env.MustRun("tmux", "wait-for", "-S", "go")
		caller.waitForResult(env)

		backend := tmux.New(tmux.Options{Team: "api", SessionRef: caller.Options.SessionRef})
		assertPanesUsable(t, env, backend, buildTeam(8), caller.OpenedIDs)
		ids := append(caller.OpenedIDs, openPanes(t, backend, buildPane("late"))...)
		assertEqual(t, "windows", env.MustRun("tmux", "list-windows", "-a", "-F", "#S #{window_panes}"), "mine 2\nmine 6\nmine 3\nnewer 1")
		assertEqual(t, "the user's state after Open", readUserState(), initialState)
		env.RequireNoError(backend.Close(t.Context(), ids))
		assertEqual(t, "the user's state after Close", readUserState(), initialState)
		assertEqual(t, "remaining panes", len(listPaneIDs(env)), 3)
	})
}

func TestIsInsideVerifiesInheritedVariables(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		variables := env.MustRun("tmux", "new-session", "-dP", "-F", "TMUX=#{socket_path},#{pid},0 TMUX_PANE=#D", "sleep", "600")
		env.WithVars(strings.Fields(variables)...).ApplyToProcess()
		assertEqual(t, "IsInside with inherited variables", tmux.IsInside(t.Context()), false)

		caller := &paneCaller{Options: tmux.Options{Team: "api", SessionRef: backends.SessionRef{RunID: "k1"}}, PaneCount: 1}
		wrongServerPID := "TMUX=" + expandFormat(env, "%0", "#{socket_path},1,0")
		env.MustRun("tmux", append([]string{"new-window", "env", wrongServerPID}, caller.buildArgv(env)...)...)
		caller.waitForResult(env)
		assertEqual(t, "IsInside in a descendant of the pane's process", caller.Options.Inside, true)
	})
}

// openTeamForAttach opens a team and returns a caller that attaches to a pane in its second window.
func openTeamForAttach(t *testing.T) (*tmux.Backend, *paneCaller) {
	backend := newBackend("api", "k1", 80, 24)
	ids := openPanes(t, backend, buildTeam(6)...)
	return backend, &paneCaller{Options: tmux.Options{Team: "api", SessionRef: backend.GetSessionRef()}, AttachID: ids[5]}
}

func waitForClient(env *testenv.Env, sessionName string, id backends.PaneID) {
	expected := sessionName + " " + string(id)
	env.WaitUntil("a client on "+expected, func() bool { return env.MustRun("tmux", "list-clients", "-F", "#S #D") == expected })
}

func TestAttachRequiresTerminal(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, _ *testenv.Env) {
		backend, _ := openTeamForAttach(t)
		assertEqual(t, "error kind", errkind.KindOf(backend.Attach(t.Context(), "")), errkind.Unavailable)
	})
}

func TestAttachFromOtherServerBlocksUntilTeamExits(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		backend, caller := openTeamForAttach(t)
		startOuterTerminal(env, 80, 24, caller.buildArgv(env)...)
		waitForClient(env, "api", caller.AttachID)
		assertEqual(t, "result while attached", env.ReadFile(caller.ResultPath), "")
		env.MustRun("tmux", "-S", backend.GetSessionRef().Socket, "kill-server")
		caller.waitForResult(env)
	})
}

func TestAttachFromSameServerSwitchesClient(t *testing.T) {
	runWithEachTmux(t, "", func(t *testing.T, env *testenv.Env) {
		backend, caller := openTeamForAttach(t)
		userPaneID := env.MustRun("tmux", "new-session", "-dP", "-F", "#D", "-s", "mine", "sleep", "600")
		startOuterTerminal(env, 80, 24, "tmux", "-S", backend.GetSessionRef().Socket, "attach", "-t", "mine")
		waitForClient(env, "mine", backends.PaneID(userPaneID))
		env.MustRun("tmux", append([]string{"new-window", "-t", "mine:"}, caller.buildArgv(env)...)...)
		caller.waitForResult(env)
		waitForClient(env, "api", caller.AttachID)
	})
}

// BenchmarkOpen compares Open with the minimal single call that opens as many panes, each on a new server.
func BenchmarkOpen(b *testing.B) {
	for _, paneCount := range []int{5, 16} {
		panes := buildTeam(paneCount)
		baselineArgs := append([]string{"new-session", "-d", "-x", "160", "-y", "48"}, panes[0].Argv...)
		for _, pane := range panes[1:] {
			baselineArgs = slices.Concat(baselineArgs, []string{";", "split-window"}, pane.Argv, []string{";", "select-layout", "tiled"})
		}
		for _, variant := range []string{"baseline", "backend"} {
			b.Run(fmt.Sprintf("%d/%s", paneCount, variant), func(b *testing.B) {
				env := newEnv(b, tmuxPaths["system"], "")
				for b.Loop() {
					if variant == "baseline" {
						env.RequireNoError(exec.Command("tmux", baselineArgs...).Run())
					} else {
						openPanes(b, newBackend("api", "k1", 160, 48), panes...)
					}
					b.StopTimer()
					killServer(env)
					b.StartTimer()
				}
			})
		}
	}
}
