// Package remotecmd runs a remote member's `teams` commands on the launching machine, where the
// team's files are. Each becomes a child of the member's supervisor, so process ancestry gives it
// the member's identity. Only its arguments and standard streams cross the connection.
package remotecmd

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/rpc"
)

const (
	// SocketVar is set for a member's processes on another host. It names the socket that leads to its supervisor.
	SocketVar = "TEAMS_REMOTE_SOCKET"
	// forwardedVar is set for the commands that the supervisor runs on the member's behalf.
	forwardedVar = "TEAMS_FORWARDED"
)

type commandRequest struct {
	Args []string `json:"args"`
}

type commandResult struct {
	ExitCode int `json:"exitCode"`
}

// IsOnRemoteHost reports whether this process belongs to a member on another host.
func IsOnRemoteHost() bool { return os.Getenv(SocketVar) != "" }

// IsForwarded reports whether this process runs on behalf of a member on another host.
func IsForwarded() bool { return os.Getenv(forwardedVar) != "" }

// RunWithStdio runs `teams ARGS` with this process's streams. stdin is consumed only if an argument
// is "-", as it is by a local command.
func RunWithStdio(args []string) (exitCode int, err error) {
	var stdin io.Reader = strings.NewReader("")
	switch {
	case slices.ContainsFunc(args, func(argument string) bool { return argument == "-" || strings.HasSuffix(argument, "=-") }):
		stdin = os.Stdin
	case slices.Contains(args, "inbox"):
		stdin = nil
	}
	return Run(args, stdin, os.Stdout, os.Stderr)
}

// Run runs `teams ARGS` on the launching machine. If stdin is nil, the command's stdin receives
// one byte once its whole output has been written; see ConfirmOutput.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) (exitCode int, err error) {
	conn, err := net.Dial("unix", os.Getenv(SocketVar))
	if err != nil {
		return 0, fmt.Errorf("this member is no longer connected to its team: %w", err)
	}
	defer conn.Close()
	frames := rpc.NewFrameWriter(conn)
	if err := frames.WriteMessage(commandRequest{Args: args}); err != nil {
		return 0, err
	}
	if stdin != nil {
		go sendStream(frames, stdin)
	}
	for {
		kind, payload, err := rpc.ReadFrame(conn)
		switch {
		case err != nil:
			return 0, fmt.Errorf("the connection to the team was lost: %w", err)
		case kind == rpc.MessageFrame:
			result, err := rpc.DecodeMessage[commandResult](payload)
			return result.ExitCode, err
		case kind == rpc.StderrFrame:
			_, err = stderr.Write(payload)
		case len(payload) > 0:
			_, err = stdout.Write(payload)
		case stdin == nil:
			sendStream(frames, strings.NewReader("\n"))
		}
		if err != nil {
			return 0, err
		}
	}
}

// sendStream sends input as DataFrames, and then an empty one.
func sendStream(frames *rpc.FrameWriter, input io.Reader) {
	_, err := io.Copy(frames.NewChunkWriter(rpc.DataFrame), input)
	logging.DebugOnError(errors.Join(err, frames.WriteFrame(rpc.DataFrame, nil)), "forward stream")
}

// ConfirmOutput closes stdout of a forwarded command, and returns nil once the output has
// reached the member's host. In any other process it does nothing.
func ConfirmOutput() error {
	if !IsForwarded() {
		return nil
	}
	if err := os.Stdout.Close(); err != nil {
		return err
	}
	if _, err := io.ReadFull(os.Stdin, make([]byte, 1)); err != nil {
		return fmt.Errorf("the output did not reach the member's host: %w", err)
	}
	return nil
}
