package tmux

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"teams/internal/logging"
	"teams/internal/proc"
)

// parseTmuxVariable returns the socket path and server pid in $TMUX. serverPID is 0 if it is invalid.
func parseTmuxVariable() (socket string, serverPID int) {
	socketAndPID, _, _ := strings.CutLast(os.Getenv("TMUX"), ",")
	socket, pidText, _ := strings.CutLast(socketAndPID, ",")
	serverPID, err := strconv.Atoi(pidText)
	if err != nil {
		return socket, 0
	}
	return socket, serverPID
}

// IsInside reports whether this process runs in a tmux pane. TMUX and TMUX_PANE are not
// sufficient: an editor that was started from tmux passes them to its own terminals.
// It calls tmux only if the server is not an ancestor of this process.
func IsInside(ctx context.Context) bool {
	socket, serverPID := parseTmuxVariable()
	paneID := os.Getenv("TMUX_PANE")
	if _, err := os.Stat(socket); err != nil || paneID == "" {
		return false
	}
	ancestors := proc.ListAncestors(os.Getpid())
	if serverPID > 1 && slices.Contains(ancestors, serverPID) {
		return true
	}
	query := command{"display-message", "-p", "-t", paneID, "#{pane_id} #{pane_pid} #{pane_tty}"}
	output, err := server{socket: socket}.runCommands(ctx, query)
	logging.DebugOnError(err, "query inherited tmux pane", "pane", paneID)
	var reportedID, paneTTY string
	var panePID int
	if _, err := fmt.Sscan(output, &reportedID, &panePID, &paneTTY); err != nil || reportedID != paneID {
		return false
	}
	return panePID == os.Getpid() || slices.Contains(ancestors, panePID) || isStdioTerminal(paneTTY)
}

// isStdioTerminal reports whether ttyPath is this process's stdin, stdout or stderr.
func isStdioTerminal(ttyPath string) bool {
	ttyInfo, err := os.Stat(ttyPath)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, func(stream *os.File) bool {
		streamInfo, err := stream.Stat()
		return err == nil && os.SameFile(ttyInfo, streamInfo)
	})
}

// isInsideServer reports whether this process runs in a pane of the server at socket.
func isInsideServer(ctx context.Context, socket string) bool {
	inheritedSocket, _ := parseTmuxVariable()
	inheritedInfo, inheritedErr := os.Stat(inheritedSocket)
	socketInfo, socketErr := os.Stat(socket)
	return inheritedErr == nil && socketErr == nil && os.SameFile(inheritedInfo, socketInfo) && IsInside(ctx)
}
