package iterm2_test

import (
	"os"
	"strings"
	"testing"

	"teams/backends"
	"teams/backends/iterm2"
	"teams/internal/errkind"
	"teams/internal/testenv"
)

func TestOpenAttachLabelAndClose(t *testing.T) {
	runWithEachIt2(t, "bash", func(t *testing.T, f fixture) {
		ctx := t.Context()
		ids := f.openPanes(f.backend, "a", "lead", "b")
		f.assertTabs("| lead a b")
		f.assertFocus(ids[1])

		ids = append(ids, f.openPanes(f.reconnect(), "c", "d", "e", "f", "g", "h", "i")...)
		f.assertTabs("| lead a b c d | e g f h | i")
		f.assertFocus(ids[1])

		f.RequireNoError(f.reconnect().Attach(ctx, ids[6]))
		f.assertFocus(ids[6])
		f.RequireNoError(f.reconnect().Attach(ctx, ""))
		f.assertFocus(ids[1])

		f.RequireNoError(f.backend.Close(ctx, ids[2:]))
		f.RequireNoError(f.backend.SetLabel(ctx, ids[2], backends.Label{Name: "closed"}))
		f.RequireNoError(f.backend.SetLabel(ctx, ids[0], backends.Label{Name: "-a", State: "waiting", Alert: true, Task: "#1 \\(x)\n\x1b;"}))
		f.assertTabs(`| lead -a · NEEDS YOU · waiting · #1 \ (x) \x1b;`)

		f.MustRun("it2", "session", "focus", f.app.CallerSessionID)
		f.RequireNoError(f.reconnect().Close(ctx, append(ids, "", "active", "all")))
		f.assertTabs("")
		if err := f.reconnect().Attach(ctx, ""); errkind.KindOf(err) != errkind.NotFound {
			t.Errorf("Attach after Close returned %v, expected a NotFound error", err)
		}
	})
}

func TestEachIt2FindsPanesOpenedByTheOther(t *testing.T) {
	f := newFixture(t, "sh", "")
	leadID := f.openPanes(f.backend, "lead")[0]
	f.selectIt2(testenv.BundledIt2)
	f.openPanes(f.reconnect(), "a")
	f.selectIt2(testenv.PythonIt2)
	f.openPanes(f.reconnect(), "b", "c", "d", "e")
	f.assertTabs("| lead a b c d | e")
	f.assertFocus(leadID)
}

func TestAttachFindsPanesTaggedByEarlierRelease(t *testing.T) {
	f := newFixture(t, "sh", "")
	ids := f.openPanes(f.backend, "lead", "a")
	f.MustRun("it2", "session", "set-var", "-s", string(ids[0]), "user.teams_k1", "lead")
	f.MustRun("it2", "session", "focus", f.app.CallerSessionID)
	f.RequireNoError(f.reconnect().Attach(t.Context(), ""))
	f.assertFocus(ids[0])
}

func TestOtherTeamTabIsNotModified(t *testing.T) {
	runWithEachIt2(t, "sh", func(_ *testing.T, f fixture) {
		f.openPanes(iterm2.New(iterm2.Options{Team: "api-v2", SessionRef: backends.SessionRef{RunID: "k2"}}), "x")
		f.openPanes(f.backend, "a")
		f.openPanes(f.reconnect(), "b")
		f.assertTabs("| x | a b")
	})
}

func TestMemberStartsInEachShell(t *testing.T) {
	for _, testCase := range []struct{ name, shell, preamble string }{
		{"zsh", "zsh", ""},
		{"fish", "fish", ""},
		{"slow bash", "bash", "sleep 3"},
		{"slow zsh", "zsh", "sleep 3"},
		{"slow fish", "fish", "sleep 3"},
		{"start-up script consumes the line", "sh", "read -r answer"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			f := newFixture(t, testCase.shell, testCase.preamble)
			id := f.openPanes(f.backend, "lead")[0]
			f.MustRun("it2", "session", "run", "-s", string(id), "hello")
			const inputPath = specialDirectory + "lead.typed"
			f.WaitUntil("the member's input", func() bool { return strings.Contains(f.ReadFile(inputPath), "hello") })
			if input := f.ReadFile(inputPath); input != "hello\n" {
				t.Errorf("the member read %q, expected only the user's input", input)
			}
			f.MustRun("it2", "session", "run", "-s", string(id), "\x04")
			f.WaitUntil("the pane to close", func() bool { return len(f.app.Sessions()) == 1 })
		})
	}
}

func TestFailedOpenLeavesNoPane(t *testing.T) {
	runWithEachIt2(t, "sh", func(t *testing.T, f fixture) {
		panes := f.buildPanes("lead", "a", "b")
		panes[1].Argv[0] = "/no/such/teams"
		if _, err := f.backend.Open(t.Context(), panes); err == nil || !strings.Contains(err.Error(), "start a: its pane closed") {
			t.Errorf("Open returned %v, expected the member's name and the cause", err)
		}
		f.assertTabs("")
	})
}

func TestCloseIgnoresSessionThatClosesDuringCall(t *testing.T) {
	f := newFixture(t, "sh", "")
	ids := f.openPanes(f.backend, "lead")
	fakePath, err := os.Readlink(f.BinDir + "/it2")
	f.RequireNoError(err)
	f.Setenv("WRAPPED_IT2=" + fakePath)
	f.ApplyToProcess()
	f.WriteFile("wrapper", "#!/bin/sh\n\"$WRAPPED_IT2\" \"$@\" || exit\n[ \"$2\" != close ] || exit 2\n")
	f.LinkProgram("it2", f.ResolvePath("wrapper"))
	f.RequireNoError(f.backend.Close(t.Context(), ids))
	f.assertTabs("")
}

func TestProbeReportsCause(t *testing.T) {
	for expected, breakSetup := range map[string]func(fixture){
		"not on PATH": func(f fixture) {
			f.RequireNoError(os.Remove(f.BinDir + "/it2"))
			f.WithVars("PATH=" + f.BinDir).ApplyToProcess()
		},
		"github.com/tmc/it2": func(f fixture) {
			f.WriteFile("incompatible", `#!/bin/sh
[ "$1" = --help ] && echo 'Use "it2 [command] --help" for more information about a command.' && exit
echo 'Error: unknown flag: --json' >&2; exit 1`)
			f.LinkProgram("it2", f.ResolvePath("incompatible"))
		},
		"turn on Settings": func(f fixture) { f.WithVars(testenv.ITerm2APIDisabled).ApplyToProcess() },
		"over ssh":         func(f fixture) { f.WithVars("ITERM_SESSION_ID=", "TERM_PROGRAM=").ApplyToProcess() },
		"is stale": func(f fixture) {
			f.WithVars("ITERM_SESSION_ID=w0t0p0:00000000-0000-4000-8000-000000000000").ApplyToProcess()
		},
	} {
		t.Run(expected, func(t *testing.T) {
			runWithEachIt2(t, "sh", func(t *testing.T, f fixture) {
				f.RequireNoError(iterm2.Probe(t.Context()))
				breakSetup(f)
				err := iterm2.Probe(t.Context())
				if errkind.KindOf(err) != errkind.Unavailable || !strings.Contains(err.Error(), expected) {
					t.Errorf("Probe returned %v (kind %d), expected an Unavailable error with %q", err, errkind.KindOf(err), expected)
				}
			})
		})
	}
}
