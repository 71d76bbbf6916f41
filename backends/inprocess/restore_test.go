package inprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"teams/backends"
)

// socketVar makes the test binary act as a client of the server at the named socket.
const socketVar = "INPROCESS_TEST_SOCKET"

func TestMain(m *testing.M) {
	socketPath := os.Getenv(socketVar)
	if socketPath == "" {
		os.Exit(m.Run())
	}
	client := NewClient(ClientOptions{SessionRef: backends.SessionRef{Socket: socketPath}})
	fmt.Println("returned", client.Attach(context.Background(), ""))
}

func TestEveryExitPathRestoresTerminalAndKeepsMembers(t *testing.T) {
	for _, testCase := range []struct {
		name, input    string
		signal         syscall.Signal
		expectedOutput string
	}{
		{name: "SIGTERM", signal: syscall.SIGTERM, expectedOutput: "returned <nil>"},
		{name: "SIGHUP", signal: syscall.SIGHUP, expectedOutput: "returned <nil>"},
		{name: "SIGKILL", signal: syscall.SIGKILL},
		{name: "recovered panic", input: focusPanel + "t", expectedOutput: "panicked: in the task view"},
		{name: "detach", input: focusPanel + "d", expectedOutput: "returned <nil>"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			terminal := newTestTerminal(t)
			readSettings := func() string {
				stty := exec.Command("stty", "-g")
				stty.Stdin = terminal.tty
				output, err := stty.Output()
				requireNoError(t, err)
				return string(output)
			}
			initialSettings := readSettings()

			panicInView := func(context.Context, io.Reader, io.Writer, <-chan backends.Size) string { panic("in the task view") }
			client := terminal.newClient(startServer(t, Options{RunTaskView: panicInView}))
			_, err := client.Open(t.Context(), []backends.PaneSpec{terminal.newRecorderPane("a", "\x1b[>1u")})
			requireNoError(t, err)

			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), socketVar+"="+client.GetSessionRef().Socket)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal.tty, terminal.tty, terminal.tty
			terminal.expectSequences(func() { requireNoError(t, cmd.Start()) }, "\x1b[=1;1u")
			terminal.sendInput(testCase.input)
			if testCase.signal != 0 {
				requireNoError(t, cmd.Process.Signal(testCase.signal))
			}
			err = cmd.Wait()
			if _, isExitError := errors.AsType[*exec.ExitError](err); !isExitError { // some cases exit abnormally
				requireNoError(t, err)
			}

			terminal.waitUntil("the mode resets and the message", func() bool {
				output := terminal.getRawOutput()
				isAfter := func(later, earlier string) bool {
					return strings.LastIndex(output, later) > strings.LastIndex(output, earlier)
				}
				return isAfter(leaveScreen, enterScreen) && isAfter("\x1b[=0;1u", "\x1b[=1;1u") && isAfter(testCase.expectedOutput, leaveScreen)
			})
			terminal.waitUntil("the initial stty settings", func() bool { return readSettings() == initialSettings })
			other := newTestTerminal(t)
			other.attachClient(other.newClient(client.GetSessionRef()))
			other.sendInput("still running")
			terminal.assertPaneInput("a", "still running")
		})
	}
}
