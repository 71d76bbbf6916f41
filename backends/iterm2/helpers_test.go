package iterm2_test

import (
	"os/exec"
	"strings"
	"testing"

	"teams/backends"
	"teams/backends/iterm2"
	"teams/internal/testenv"
)

// fakeSupervisorScript deletes its spec file and then records its input in SPEC.typed.
const fakeSupervisorScript = `#!/bin/sh
rm "$2" || exit
echo "I am ${2##*/}"
exec cat >"$2.typed"
`

// specialDirectory would need different quoting in each shell.
const specialDirectory = `it's a \ "diréctory" $(touch ran) !x/`

type fixture struct {
	*testenv.Env
	t       *testing.T
	app     *testenv.ITerm2
	backend *iterm2.Backend
}

// newFixture starts a fake iTerm2 whose new sessions run the sh commands in preamble and then shellName.
func newFixture(t *testing.T, shellName, preamble string) fixture {
	env := testenv.New(t)
	shellPath, err := exec.LookPath(shellName)
	env.RequireNoError(err)
	env.WriteFile(env.Home+"/.zshrc", "") // suppresses zsh's first-run prompt
	env.WriteFile("shell", "#!/bin/sh\n"+preamble+"\nexec "+shellPath+"\n")
	env.WriteFile(specialDirectory+"teams", fakeSupervisorScript)
	env.Setenv("SHELL=" + env.ResolvePath("shell"))
	app := env.UseITerm2()
	env.ApplyToProcess()
	return fixture{env, t, app, iterm2.New(iterm2.Options{Team: "api", SessionRef: backends.SessionRef{RunID: "k1"}})}
}

// runWithEachIt2 runs test as one subtest for each it2 variant.
func runWithEachIt2(t *testing.T, shellName string, test func(t *testing.T, f fixture)) {
	for _, variant := range []testenv.It2Variant{testenv.PythonIt2, testenv.BundledIt2} {
		t.Run(string(variant), func(t *testing.T) {
			f := newFixture(t, shellName, "")
			f.selectIt2(variant)
			test(t, f)
		})
	}
}

func (f fixture) selectIt2(variant testenv.It2Variant) {
	f.app.SelectIt2(variant)
	f.ApplyToProcess()
}

// reconnect returns the backend that another process would construct for the same team.
func (f fixture) reconnect() *iterm2.Backend {
	return iterm2.New(iterm2.Options{Team: "api", SessionRef: f.backend.GetSessionRef()})
}

func (f fixture) buildPanes(names ...string) []backends.PaneSpec {
	var panes []backends.PaneSpec
	for _, name := range names {
		f.WriteFile(specialDirectory+name, "spec")
		panes = append(panes, backends.PaneSpec{
			Argv:  []string{f.ResolvePath(specialDirectory + "teams"), "pane", f.ResolvePath(specialDirectory + name)},
			Label: backends.Label{Name: name},
			Lead:  name == "lead",
		})
	}
	return panes
}

// openPanes opens a pane for each of names and waits for its output.
func (f fixture) openPanes(backend *iterm2.Backend, names ...string) []backends.PaneID {
	f.t.Helper()
	ids, err := backend.Open(f.t.Context(), f.buildPanes(names...))
	f.RequireNoError(err)
	for index, id := range ids {
		f.WaitUntil("the output of "+names[index], func() bool {
			contents, err := backend.CapturePane(f.t.Context(), id)
			return err == nil && strings.Contains(contents, "I am "+names[index])
		})
	}
	return ids
}

// assertTabs compares the names of all sessions but the caller's with expected, in which "|" starts a tab.
func (f fixture) assertTabs(expected string) {
	f.t.Helper()
	var words []string
	sessions := f.app.Sessions()
	for previousIndex, session := range sessions[1:] {
		if session.TabID != sessions[previousIndex].TabID {
			words = append(words, "|")
		}
		words = append(words, session.Name)
		if session.ColumnCount < 78 || session.RowCount < 10 {
			f.t.Errorf("session %s is %dx%d, expected at least 78x10", session.Name, session.ColumnCount, session.RowCount)
		}
	}
	if actual := strings.Join(words, " "); actual != expected || sessions[0].ID != f.app.CallerSessionID {
		f.t.Errorf("tabs are %q after session %s, expected %q after the caller's session", actual, sessions[0].ID, expected)
	}
}

func (f fixture) assertFocus(expected backends.PaneID) {
	f.t.Helper()
	if actual := f.app.Focused(); actual != string(expected) {
		f.t.Errorf("focused session is %s, expected %s", actual, expected)
	}
}
