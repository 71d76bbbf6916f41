package tmux

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"teams/backends"
	"teams/internal/errkind"
)

// Attach implements backends.Backend. In a pane of the team's server, it switches the
// user's client and returns. Anywhere else, including a pane of another server, it
// runs a client on the caller's terminal until that client detaches.
func (b *Backend) Attach(ctx context.Context, id backends.PaneID) error {
	panes, err := b.listPanes(ctx)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(panes, func(pane paneInfo) bool { return id == "" || pane.id == id })
	if index < 0 {
		return errkind.NotFound.Errorf("team %s has no such pane in tmux; see `teams status`", b.teamName)
	}
	target := panes[index]
	focusCommands := []command{{"select-window", "-t", target.sessionID + ":" + target.window.id}}
	if id != "" {
		focusCommands = append(focusCommands, command{"select-pane", "-t", string(id)})
	}
	teamServer := b.getServer()
	teamServer.fromPane = isInsideServer(ctx, teamServer.socket)
	if teamServer.fromPane {
		_, err := teamServer.runCommands(ctx, append(focusCommands, command{"switch-client", "-t", target.sessionID})...)
		if errorContains(err, "no current client") { // the pane is selected for the next client that attaches
			return nil
		}
		return err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errkind.Unavailable.Errorf("team %s runs in tmux, and attaching needs a terminal; run `teams attach` in one", b.teamName)
	}
	return teamServer.runInteractiveClient(ctx, append(focusCommands, command{"attach-session", "-t", target.sessionID}))
}

// runInteractiveClient runs commands in a client that uses the caller's terminal.
func (s server) runInteractiveClient(ctx context.Context, commands []command) error {
	var stderr strings.Builder
	cmd := s.newClient(ctx, buildArgs(commands)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets the client restore the terminal
	err := cmd.Run()
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case cmd.ProcessState == nil:
		return fmt.Errorf("attach: %w", err)
	case stderr.Len() > 0:
		return fmt.Errorf("attach: %w", commandError(stderr.String()))
	}
	return nil // the server exited, and the client has reported that on the terminal
}
