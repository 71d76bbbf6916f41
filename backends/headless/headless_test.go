package headless

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/pathutil"
	"teams/internal/proc"
	"teams/internal/testenv"
)

// logDirectoryVar makes the test binary open one pane, which runs the binary's arguments, and exit.
const logDirectoryVar = "HEADLESS_TEST_LOG_DIRECTORY"

func TestMain(m *testing.M) {
	logDirectory := os.Getenv(logDirectoryVar)
	if logDirectory == "" {
		os.Exit(m.Run())
	}
	pane := backends.PaneSpec{Argv: os.Args[1:], Label: backends.Label{Name: "a"}}
	if _, err := New(logDirectory).Open(context.Background(), []backends.PaneSpec{pane}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// newScriptPane runs script with the HOME of env, so that env's cleanup kills it.
func newScriptPane(env *testenv.Env, name, script string) backends.PaneSpec {
	return backends.PaneSpec{Argv: []string{"/usr/bin/env", "HOME=" + env.Home, "sh", "-c", script}, Label: backends.Label{Name: name}}
}

func TestOpenDetachesProcessesAndLogsOutput(t *testing.T) {
	env := testenv.New(t)
	logDirectory := env.Root + "/logs"
	ids, err := New(logDirectory).Open(t.Context(), []backends.PaneSpec{
		newScriptPane(env, "a", `pwd; readlink /proc/$$/fd/0 >&2; [ $(cut -d' ' -f6 /proc/$$/stat) = $$ ] && echo leader; echo $$`),
		newScriptPane(env, "b", `seq 100000; printf '\033[2Jend\n'`),
	})
	if err != nil || !slices.Equal(ids, []backends.PaneID{"a", "b"}) {
		t.Fatalf("Open returned %v, %v; expected [a b]", ids, err)
	}
	capturePane := func(id backends.PaneID) string {
		text, err := New(logDirectory).CapturePane(t.Context(), id)
		env.RequireNoError(err)
		return text
	}
	var pid int
	env.WaitUntil("a's output", func() bool {
		_, err := fmt.Sscanf(capturePane("a"), "/\n/dev/null\nleader\n%d", &pid)
		return err == nil
	})
	env.WaitUntil("a to be reaped", func() bool { return !pathutil.Exists(fmt.Sprint("/proc/", pid)) })
	env.WaitUntil("b's output", func() bool { return strings.HasSuffix(capturePane("b"), "100000\n\\x1b[2Jend") })
	if actual := capturePane("b"); !strings.HasPrefix(actual, "99952\n") {
		t.Fatalf("captured %q, expected the last %d lines", actual, maxCaptureLines)
	}
	if info, err := os.Stat(logDirectory + "/a.log"); err != nil || info.Mode() != 0o600 {
		t.Fatalf("stat a.log returned %v, %v; expected mode 0600", info, err)
	}

	previousOutput := capturePane("a")
	_, err = New(logDirectory).Open(t.Context(), []backends.PaneSpec{newScriptPane(env, "a", "echo again")})
	env.RequireNoError(err)
	env.WaitUntil("the appended output", func() bool { return capturePane("a") == previousOutput+"\nagain" })
}

func TestPaneOutlivesCaller(t *testing.T) {
	env := testenv.New(t)
	executable, err := os.Executable()
	env.RequireNoError(err)
	const script = `until [ -e "$HOME/go" ]; do sleep 0.02; done; echo alive`
	env.WithVars(logDirectoryVar+"="+env.Project).MustRun(executable, "sh", "-c", script)
	env.WriteFile(env.Home+"/go", "")
	env.WaitUntil("the pane's output", func() bool { return env.ReadFile("a.log") == "alive\n" })
}

func TestFailedOpenLeavesNoProcess(t *testing.T) {
	env := testenv.New(t)
	for _, invalidPane := range []backends.PaneSpec{
		{Argv: []string{env.ResolvePath("missing")}, Label: backends.Label{Name: "b"}},
		{Label: backends.Label{Name: "b"}},
		newScriptPane(env, "../b", "true"),
	} {
		ids, err := New(env.Root+"/logs").Open(t.Context(), []backends.PaneSpec{newScriptPane(env, "a", "exec sleep 600"), invalidPane})
		remainingPIDs := proc.ListDescendants(os.Getpid(), nil)
		if err == nil || ids != nil || len(remainingPIDs) > 0 {
			t.Fatalf("Open returned %v, %v and left processes %v; expected only an error", ids, err, remainingPIDs)
		}
	}
}

func TestAttachAndCaptureErrorKinds(t *testing.T) {
	backend := New(t.TempDir())
	err := backend.Attach(t.Context(), "")
	if errkind.KindOf(err) != errkind.Unavailable || !strings.Contains(err.Error(), "teams log -f") {
		t.Errorf("Attach returned %v, expected an Unavailable error that names `teams log -f`", err)
	}
	if _, err := backend.CapturePane(t.Context(), "unknown"); errkind.KindOf(err) != errkind.NotFound {
		t.Errorf("CapturePane returned %v, expected a NotFound error", err)
	}
}
