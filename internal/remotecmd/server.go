package remotecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/internal/rpc"
)

// terminationGracePeriod is the time between SIGTERM and SIGKILL for a command whose client has exited.
const terminationGracePeriod = 2 * time.Second

// Server runs the commands of one member.
type Server struct {
	Executable string
	Dir        string
	// Env is the complete environment. The client cannot change it.
	Env []string
}

// Serve runs the command that stream requests. The end of stream terminates the command.
func (s Server) Serve(ctx context.Context, stream net.Conn) error {
	request, err := rpc.ReadMessage[commandRequest](stream)
	if err != nil {
		return err
	}
	frames := rpc.NewFrameWriter(stream)
	exitCode, err := s.runCommand(ctx, request.Args, stream, frames)
	if err != nil {
		exitCode = int(errkind.Failed)
		_, writeErr := fmt.Fprintln(frames.NewChunkWriter(rpc.StderrFrame), "teams:", err)
		logging.DebugOnError(writeErr, "report forwarded command's failure")
	}
	return frames.WriteMessage(commandResult{ExitCode: exitCode})
}

func (s Server) runCommand(ctx context.Context, args []string, input io.Reader, frames *rpc.FrameWriter) (exitCode int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := exec.CommandContext(ctx, s.Executable, args...)
	command.Dir = s.Dir
	command.Env = append(slices.Clip(s.Env), forwardedVar+"=1")
	command.Stderr = frames.NewChunkWriter(rpc.StderrFrame)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it cannot use the pane's terminal
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = terminationGracePeriod
	proc.SetParentDeathSignal(command)
	stdin, stdinErr := command.StdinPipe()
	stdout, stdoutErr := command.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return 0, err
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() {
		logging.DebugOnError(receiveStream(input, stdin), "receive stdin")
		cancel()
	}()
	sendStream(frames, stdout)
	err = command.Wait()
	if command.ProcessState != nil && command.ProcessState.Exited() {
		return command.ProcessState.ExitCode(), nil
	}
	return 0, err
}

// receiveStream is the inverse of sendStream, except that it returns only when input ends.
func receiveStream(input io.Reader, output io.WriteCloser) error {
	for {
		_, payload, err := rpc.ReadFrame(input)
		if err != nil {
			return err
		}
		if len(payload) == 0 {
			err = output.Close()
		} else {
			_, err = output.Write(payload)
		}
		logging.DebugOnError(err, "write stdin")
	}
}
