package claude

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	"teams/internal/logging"
)

// hookRole is the purpose of a hook process. These values and the JSON keys below are
// fixed, because a member that an earlier release started can run this binary as its hook.
type hookRole string

const (
	roleBlocking hookRole = "wait" // Claude Code blocks on it, so its events are ordered
	roleDelivery hookRole = "delivery"
	// roleModCommands is not a hook, but a child of the mod. It prints the commands that the supervisor sends.
	roleModCommands hookRole = "mod"
)

// rewakeExitCode makes Claude Code pass an asyncRewake hook's stderr to the model.
const rewakeExitCode = 2

// hookHandshake is the first value that a hook process sends to the supervisor.
type hookHandshake struct {
	Role          hookRole      `json:"role"`
	ClaudePID     int           `json:"pid"`
	MessageSocket messageSocket `json:"inbox"`
}

// deliverCommand instructs a delivery hook to pass Text to its Claude Code process.
type deliverCommand struct {
	Transport transport `json:"route"`
	Text      string    `json:"text"`
}

// RunHook implements `teams hook ROLE SOCKET`, which a member's Claude Code runs. It
// forwards the event on stdin to the supervisor, prints the response, and returns the
// exit code. Claude Code enforces the timeout, by killing the process.
func RunHook(args []string) int {
	if len(args) != 2 {
		fmt.Fprintln(os.Stderr, "teams hook is an internal command that a member's Claude Code runs; see teams --help")
		return 2
	}
	exitCode, err := runHookRole(context.Background(), hookRole(args[0]), args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "teams: cannot reach this member's supervisor:", err)
		return 1
	}
	return exitCode
}

func runHookRole(ctx context.Context, role hookRole, socketPath string) (exitCode int, err error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	socket := messageSocket{Path: os.Getenv(messageSocketVar), Token: os.Getenv(messageTokenVar)}
	if err := writeJSONLine(conn, hookHandshake{Role: role, ClaudePID: getClaudePID(), MessageSocket: socket}); err != nil {
		return 0, err
	}
	if role == roleDelivery {
		return runDeliveryHook(ctx, conn, socket), nil
	}
	if role == roleModCommands {
		_, err := io.Copy(os.Stdout, conn)
		return 0, err
	}
	return 0, forwardEvent(conn)
}

func getClaudePID() int {
	if pid, err := strconv.Atoi(os.Getenv("CLAUDE_PID")); err == nil && pid != 0 {
		return pid
	}
	return os.Getppid()
}

// forwardEvent does not half-close conn while it waits for the response, so that the
// supervisor reads EOF only when Claude Code kills the hook.
func forwardEvent(conn net.Conn) error {
	event, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	// The supervisor reads up to the closing brace, and an unread byte would reset the connection.
	if _, err := conn.Write(bytes.TrimSpace(event)); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// runDeliveryHook executes deliverCommands until the supervisor disconnects or requests a
// rewake. It writes to socket on the supervisor's behalf, because in bypass mode Claude Code
// withholds messages that do not come from one of its own child processes.
func runDeliveryHook(ctx context.Context, conn net.Conn, socket messageSocket) (exitCode int) {
	readUntilEOF(os.Stdin)
	decoder := jsontext.NewDecoder(conn)
	for {
		var command deliverCommand
		if !readEvent("deliver command", decoder, &command) {
			return 0
		}
		if command.Transport == transportRewake {
			fmt.Fprint(os.Stderr, command.Text)
			return rewakeExitCode
		}
		// The supervisor logs a failure. A record on this stderr would become part of a rewake.
		succeeded := socket.sendMessage(ctx, command.Text) == nil
		if err := writeJSONLine(conn, succeeded); err != nil {
			logging.DebugOnError(err, "report delivery result")
			return 0
		}
	}
}
