package claude

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/settings"
)

// FindModRefusal returns why the installed Claude Code would not load the team's mod, or "".
func FindModRefusal(ctx context.Context) (string, error) {
	if key, path := settings.FindModRestriction(); key != "" {
		return fmt.Sprintf("%s sets %s", path, key), nil
	}
	directory, err := os.MkdirTemp("", "teams-doctor-")
	if err != nil {
		return "", err
	}
	defer func() { logging.WarnOnError(os.RemoveAll(directory), "remove probe directory") }()
	// In a directory with no mod this documented check always fails, and its message tells why.
	cmd := exec.CommandContext(ctx, getProgram().Name, "plugin", "test")
	cmd.Dir = directory
	cmd.Env = append(os.Environ(), "CLAUDE_CONFIG_DIR="+directory) // so that it writes none of the user's files
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	logging.DebugOnError(err, "run claude plugin test")
	if text := string(output); strings.Contains(text, "turned off") || strings.Contains(text, "unknown command") {
		return sanitize.Line(strings.TrimSpace(text), 200), nil
	}
	return "", ctx.Err()
}
