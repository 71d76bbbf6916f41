package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/sanitize"
)

// commandTimeout bounds one call. The first call waits for the user's tmux.conf to load.
const commandTimeout = 30 * time.Second

// CheckInstalled returns an errkind.Unavailable error with an install hint unless tmux is on PATH.
func CheckInstalled() error {
	if _, err := exec.LookPath("tmux"); err != nil {
		return errkind.Unavailable.Errorf("tmux is not on PATH; install it (`apt install tmux`, `brew install tmux`)")
	}
	return nil
}

// server is the address of a tmux server.
type server struct {
	socket   string // "" for the user's default server
	fromPane bool   // a target without a session refers to the caller's session
}

// newClient returns the command for a tmux client. TEAMS_* variables are removed, because
// a server that the client starts passes its environment to all of the user's later panes.
func (s server) newClient(ctx context.Context, args ...string) *exec.Cmd {
	if s.socket != "" {
		args = append([]string{"-S", s.socket}, args...)
	}
	cmd := exec.CommandContext(ctx, "tmux", args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return strings.HasPrefix(name, "TEAMS_") || !s.fromPane && (name == "TMUX" || name == "TMUX_PANE")
	})
	cmd.WaitDelay = time.Second
	return cmd
}

// runCommands runs commands in one call. tmux stops at the first command that fails;
// the output up to that command is returned with the error.
func (s server) runCommands(ctx context.Context, commands ...command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	// Without -u, a client in the C locale prints "_" for every non-ASCII character.
	output, err := s.newClient(ctx, append([]string{"-u"}, buildArgs(commands)...)...).Output()
	exitErr, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case errors.Is(err, exec.ErrNotFound):
		err = CheckInstalled()
	case ctx.Err() != nil:
		err = fmt.Errorf("tmux did not respond: %w", ctx.Err())
	case exited && len(exitErr.Stderr) > 0:
		err = commandError(exitErr.Stderr)
	default:
		err = fmt.Errorf("tmux: %w", err)
	}
	return string(output), err
}

// commandError is the stderr of a tmux client that failed.
type commandError string

func (e commandError) Error() string { return "tmux: " + sanitize.Line(string(e), 500) }

// errorContains reports whether err is a commandError that contains one of substrings.
// tmux has one exit code for all failures, and does not localize its messages.
func errorContains(err error, substrings ...string) bool {
	stderr, ok := errors.AsType[commandError](err)
	return ok && slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(string(stderr), substring) })
}

// ignoreNoServer returns nil if err means that the server is not running or has no sessions.
func ignoreNoServer(err error) error {
	if errorContains(err, "no server running", "(No such file or directory)", "server exited", "no current target") {
		return nil
	}
	return err
}
