package tmux_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"teams/backends"
	"teams/backends/tmux"
	"teams/internal/testenv"
)

// tmuxPaths maps a subtest name to a tmux executable: the one on PATH, and each pinned version.
var tmuxPaths = map[string]string{}

// TestMain runs the tests or, given `caller JSON`, acts as a paneCaller.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "caller" {
		exitOnError(runPaneCaller(context.Background(), os.Args[2]))
		return
	}
	exitOnError(findTmuxPaths())
	os.Exit(m.Run())
}

func exitOnError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func findTmuxPaths() error {
	systemPath, err := exec.LookPath("tmux")
	if err != nil {
		return err
	}
	tmuxPaths["system"] = systemPath
	installer := exec.Command(filepath.Join(testenv.FindSourceRoot(), "scripts", "install-test-tools"), "tmux")
	installer.Stderr = os.Stderr
	output, err := installer.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", installer, err)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(string(output)), "\n") {
		version, path, _ := strings.Cut(line, " ")
		if _, err := exec.LookPath(path); err != nil {
			return fmt.Errorf("find tmux %q: %w", version, err)
		}
		tmuxPaths[version] = path
	}
	return nil
}

// paneCaller is a process that calls the backend from inside a pane. It opens PaneCount
// panes if Options has no socket, and otherwise attaches to AttachID.
type paneCaller struct {
	Options    tmux.Options
	PaneCount  int
	AttachID   backends.PaneID
	ResultPath string

	OpenedIDs    []backends.PaneID
	ErrorMessage string
}

// runPaneCaller decodes a paneCaller from request, runs it, and writes it to its ResultPath.
func runPaneCaller(ctx context.Context, request string) error {
	var caller paneCaller
	if err := json.Unmarshal([]byte(request), &caller); err != nil {
		return err
	}
	if err := caller.callBackend(ctx); err != nil {
		caller.ErrorMessage = err.Error()
	}
	result, err := json.Marshal(caller)
	if err != nil {
		return err
	}
	if err := os.WriteFile(caller.ResultPath+".new", result, 0o600); err != nil {
		return err
	}
	return os.Rename(caller.ResultPath+".new", caller.ResultPath)
}

func (c *paneCaller) callBackend(ctx context.Context) (err error) {
	c.Options.Inside = tmux.IsInside(ctx)
	backend := tmux.New(c.Options)
	if c.Options.SessionRef.Socket != "" {
		return backend.Attach(ctx, c.AttachID)
	}
	c.OpenedIDs, err = backend.Open(ctx, buildTeam(c.PaneCount))
	c.Options.SessionRef = backend.GetSessionRef()
	return err
}

// buildArgv returns a command that runs the caller and then sleeps, to keep its pane open.
func (c *paneCaller) buildArgv(env *testenv.Env) []string {
	c.ResultPath = env.ResolvePath("result")
	request, err := json.Marshal(c)
	env.RequireNoError(err)
	executable, err := os.Executable()
	env.RequireNoError(err)
	return []string{"sh", "-c", `"$@"; exec sleep 600`, "sh", executable, "caller", string(request)}
}

func (c *paneCaller) waitForResult(env *testenv.Env) {
	env.T.Helper()
	env.WaitUntil("the caller's result", func() bool { return env.ReadFile(c.ResultPath) != "" })
	env.RequireNoError(json.Unmarshal([]byte(env.ReadFile(c.ResultPath)), c))
	if c.ErrorMessage != "" {
		env.T.Fatalf("the caller failed: %s", c.ErrorMessage)
	}
}
