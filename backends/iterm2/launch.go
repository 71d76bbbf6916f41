package iterm2

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/sanitize"
	"teams/internal/shell"
)

const (
	initialLaunchTimeout = 2 * time.Second
	maxLaunchAttempts    = 4 // the timeout doubles with each attempt: 30 s in total
	specPollInterval     = 10 * time.Millisecond
)

// launchScriptPrefix, followed by a command line, is the script that a pane's shell runs. Its path is $0.
//
// A slow shell may discard or buffer the typed line, and the two cases are
// indistinguishable, so the line may be typed twice. A duplicate must never reach
// the agent. The script creates $0.running, waits until $0.typing is absent, and
// drains the terminal's input; typeLaunchCommand creates $0.typing before it tests
// for $0.running.
const launchScriptPrefix = `: >"$0.running"
n=0
while [ -e "$0.typing" ] && [ $((n += 1)) -lt 600 ]; do sleep 0.05; done
modes=$(stty -g) && stty -icanon min 0 time 1 && cat >/dev/null
stty "$modes"
exec `

// launchProcess replaces the shell in the session id with argv, whose last element is
// the spec file that the process deletes at start-up. it2 can only type into the
// shell, which may be zsh, fish or nushell, so the typed line is short and needs no quoting.
func launchProcess(ctx context.Context, id backends.PaneID, argv []string) error {
	scriptDirectory, err := os.MkdirTemp("/tmp", "teams") // TMPDIR might need quoting
	if err != nil {
		return err
	}
	defer func() { logging.WarnOnError(os.RemoveAll(scriptDirectory), "remove launch script") }()
	scriptPath := scriptDirectory + "/start"
	if err := os.WriteFile(scriptPath, []byte(launchScriptPrefix+shell.Join(argv)+"\n"), 0o600); err != nil {
		return err
	}
	specPath := argv[len(argv)-1]
	var paneContents string
	for attempt := range maxLaunchAttempts {
		slog.DebugContext(ctx, "type launch command", "pane", id, "attempt", attempt+1)
		if err := typeLaunchCommand(ctx, id, scriptPath); err != nil {
			return err
		}
		started, err := waitForRemoval(ctx, specPath, initialLaunchTimeout<<attempt)
		if started || err != nil {
			return err
		}
		paneContents, err = runSessionCommand(ctx, id, "read")
		if !pathutil.Exists(specPath) {
			return nil
		}
		if errkind.KindOf(err) == errkind.NotFound {
			return fmt.Errorf("its pane closed before %s ran", argv[0])
		}
		logging.WarnOnError(err, "read iTerm2 pane", "pane", id)
	}
	return fmt.Errorf("the shell in its pane did not run the launch command; check whether a new iTerm2 tab prompts for input. "+
		"Pane contents:\n%s", sanitize.Text(paneContents))
}

// typeLaunchCommand types the command that runs scriptPath, unless the script is already running.
func typeLaunchCommand(ctx context.Context, id backends.PaneID, scriptPath string) error {
	typingPath := scriptPath + ".typing"
	if err := os.WriteFile(typingPath, nil, 0o600); err != nil {
		return err
	}
	defer func() { logging.WarnOnError(os.Remove(typingPath), "remove typing marker") }()
	if pathutil.Exists(scriptPath + ".running") {
		return nil
	}
	// The leading space excludes the line from most shell histories, and is the key
	// that a single-key prompt consumes.
	_, err := runSessionCommand(ctx, id, "run", "--", " exec /bin/sh "+scriptPath)
	return err
}

// waitForRemoval reports whether path is removed within timeout.
func waitForRemoval(ctx context.Context, path string, timeout time.Duration) (bool, error) {
	deadline := time.Now().Add(timeout)
	for pathutil.Exists(path) {
		if time.Now().After(deadline) {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(specPollInterval):
		}
	}
	return true, nil
}
