package iterm2

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
	"uuid"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/sanitize"
)

// commandTimeout bounds one call. The first call may wait for the user to authorize it.
const commandTimeout = 30 * time.Second

// exitCodeNotFound is it2's exit code for a session that does not exist.
const exitCodeNotFound = 3

// runIt2 runs it2 and returns its stdout. The error for a missing session is errkind.NotFound.
func runIt2(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "it2", args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err == nil {
		return strings.TrimRight(string(output), " \n"), nil
	}
	commandName := "it2 " + strings.Join(args[:min(len(args), 2)], " ")
	if ctx.Err() != nil {
		return "", fmt.Errorf("%s did not respond: %w", commandName, ctx.Err())
	}
	exitErr, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return "", fmt.Errorf("%s: %w", commandName, err)
	}
	kind := errkind.Failed
	if exitErr.ExitCode() == exitCodeNotFound {
		kind = errkind.NotFound
	}
	return "", kind.Errorf("%s: %w: %s", commandName, err, sanitize.Line(string(exitErr.Stderr), 300))
}

// runSessionCommand runs `it2 session SUBCOMMAND` on the session id. It accepts only
// a UUID, because it2 interprets "" as the focused session and "all" as every session.
func runSessionCommand(ctx context.Context, id backends.PaneID, subcommand string, args ...string) (string, error) {
	if _, err := uuid.Parse(string(id)); err != nil {
		return "", errkind.NotFound.Errorf("%q is not an iTerm2 session ID", id)
	}
	allArgs := append([]string{"session", subcommand, "-s", string(id)}, args...)
	if subcommand == "focus" { // the only subcommand without -s
		allArgs = []string{"session", subcommand, string(id)}
	}
	output, err := runIt2(ctx, allArgs...)
	if errkind.KindOf(err) != errkind.Failed {
		return output, err
	}
	// The Python it2 reports a session that closes during the call as an API error, and
	// the bundled it2 does so for any missing session in get-var, set-var and set-name.
	sessions, listErr := listSessions(ctx)
	logging.DebugOnError(listErr, "list iTerm2 sessions")
	if listErr == nil && !containsSession(sessions, id) {
		return "", errkind.NotFound.Errorf("iTerm2 session %s has closed", id)
	}
	return "", err
}

func ignoreNotFound(err error) error {
	if errkind.KindOf(err) == errkind.NotFound {
		return nil
	}
	return err
}

// session is iTerm2's term for a pane.
type session struct {
	ID       backends.PaneID `json:"id"`
	WindowID string          `json:"window_id"`
	TabID    string          `json:"tab_id"`
	RowCount int             `json:"rows"`

	role role
}

func listSessions(ctx context.Context) ([]session, error) {
	output, err := runIt2(ctx, "session", "list", "--json")
	if err != nil {
		return nil, err
	}
	var sessions []session
	if err := json.Unmarshal([]byte(output), &sessions, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("decode it2 session list output %q: %w", sanitize.Line(output, 80), err)
	}
	return sessions, nil
}

func containsSession(sessions []session, id backends.PaneID) bool {
	return slices.ContainsFunc(sessions, func(candidate session) bool { return candidate.ID == id })
}

// parseCreatedID returns the ID in output such as "Created new pane: ID".
func parseCreatedID(output string) string {
	_, id, _ := strings.CutLast(output, ": ")
	return id
}
