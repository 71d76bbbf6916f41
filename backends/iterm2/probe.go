package iterm2

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/logging"
)

const installHint = "use the it2 of iTerm2 3.7 or later, or install the Python one (`uv tool install it2` or `pip install it2`)"

// getCallerSessionID returns the iTerm2 session in which this process was started, or "".
func getCallerSessionID() backends.PaneID {
	_, id, _ := strings.Cut(os.Getenv("ITERM_SESSION_ID"), ":")
	return backends.PaneID(id)
}

// Probe returns nil if panes can be opened from the caller's iTerm2 session.
// Otherwise it returns an errkind.Unavailable error with the cause and the fix.
func Probe(ctx context.Context) error {
	callerID := getCallerSessionID()
	switch {
	case callerID == "" && (os.Getenv("LC_TERMINAL") == "iTerm2" || os.Getenv("SSH_CONNECTION") != ""):
		return errkind.Unavailable.Errorf("it2 cannot reach iTerm2 over ssh; start tmux on this machine first")
	case callerID == "":
		return errkind.Unavailable.Errorf("ITERM_SESSION_ID contains no iTerm2 session ID; run this in a new iTerm2 tab")
	}
	path, err := exec.LookPath("it2")
	if err != nil {
		return errkind.Unavailable.Errorf("iTerm2 panes require it2, which is not on PATH; %s", installHint)
	}
	sessions, err := listSessions(ctx)
	switch {
	case containsSession(sessions, callerID):
		return nil
	case isIncompatibleIt2(ctx):
		return errkind.Unavailable.Errorf("%s is github.com/tmc/it2, which has incompatible commands; %s, ahead of it on PATH", path, installHint)
	case err != nil:
		return errkind.Unavailable.Errorf("it2 cannot reach iTerm2 (%w); turn on Settings > General > Magic > Enable Python API in iTerm2", err)
	}
	return errkind.Unavailable.Errorf("iTerm2 has no session %s, so ITERM_SESSION_ID is stale; run this in a new iTerm2 tab", callerID)
}

// isIncompatibleIt2 detects tmc's it2 by its help text, which cobra generates.
func isIncompatibleIt2(ctx context.Context) bool {
	help, err := runIt2(ctx, "--help")
	logging.DebugOnError(err, "read it2 help")
	return strings.Contains(help, `Use "it2 [command] --help"`)
}
