package inprocess

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"teams/backends"
	"teams/internal/logging"
	"teams/internal/testenv"
)

// testTerminal simulates the user's terminal with a real pty and an independent emulator.
type testTerminal struct {
	t              *testing.T
	ptyMaster, tty *os.File
	inputDirectory string // where recorder panes write their input

	mu     sync.Mutex
	screen *cvt.Emulator
	output []byte
}

func newTestTerminal(t *testing.T) *testTerminal {
	t.Helper()
	for _, name := range []string{"TMUX", "DISPLAY", "WAYLAND_DISPLAY", "NO_COLOR"} {
		t.Setenv(name, "")
	}
	ptyMaster, tty, err := pty.Open()
	requireNoError(t, err)
	requireNoError(t, pty.Setsize(tty, &pty.Winsize{Cols: 80, Rows: 24}))
	ptyMaster, err = reopenNonblocking(ptyMaster)
	requireNoError(t, err)
	terminal := &testTerminal{t: t, ptyMaster: ptyMaster, tty: tty, inputDirectory: t.TempDir(), screen: cvt.NewEmulator(80, 24)}
	terminal.screen.RegisterCsiHandler(ansi.Command('?', 0, 'u'), func(ansi.Params) bool {
		terminal.screen.SendText("\x1b[?0u")
		return true
	})
	go copyUntilClosed(ptyMaster, terminal.screen)
	go copyUntilClosed(terminal, ptyMaster)
	t.Cleanup(func() {
		requireNoError(t, errors.Join(ptyMaster.Close(), tty.Close(), terminal.screen.Close()))
	})
	return terminal
}

func copyUntilClosed(destination io.Writer, source io.Reader) {
	_, err := io.Copy(destination, source)
	logging.DebugOnError(err, "copy test terminal data")
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (tt *testTerminal) Write(data []byte) (int, error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.output = append(tt.output, data...)
	return tt.screen.Write(data)
}

func (tt *testTerminal) getScreenText() string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.screen.String()
}

func (tt *testTerminal) getRawOutput() string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return string(tt.output)
}

func (tt *testTerminal) sendInput(input string) {
	tt.t.Helper()
	_, err := tt.ptyMaster.WriteString(input)
	requireNoError(tt.t, err)
}

func (tt *testTerminal) resizeTo(width, height int) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.screen.Resize(width, height)
	requireNoError(tt.t, pty.Setsize(tt.tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	requireNoError(tt.t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
}

func (tt *testTerminal) waitUntil(description string, condition func() bool) {
	tt.t.Helper()
	deadline := time.Now().Add(testenv.DefaultTimeout)
	for !condition() {
		if time.Now().After(deadline) {
			tt.t.Fatalf("timed out waiting for %q\n%s", description, tt.getScreenText())
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (tt *testTerminal) waitForText(text string) {
	tt.t.Helper()
	tt.waitUntil(text, func() bool { return strings.Contains(tt.getScreenText(), text) })
}

// expectSequences calls action, and waits for the subsequent output to contain each of sequences.
func (tt *testTerminal) expectSequences(action func(), sequences ...string) {
	tt.t.Helper()
	offset := len(tt.getRawOutput())
	action()
	for _, sequence := range sequences {
		tt.waitUntil(sequence, func() bool { return strings.Contains(tt.getRawOutput()[offset:], sequence) })
	}
}

// sendAndExpect is expectSequences for the action of sending input.
func (tt *testTerminal) sendAndExpect(input string, sequences ...string) {
	tt.t.Helper()
	tt.expectSequences(func() { tt.sendInput(input) }, sequences...)
}

func newScriptPane(name, script string) backends.PaneSpec {
	return backends.PaneSpec{Argv: []string{"/bin/sh", "-c", script}, Label: backends.Label{Name: name}}
}

const recorderScript = `stty raw -echo; printf '%sready' "$1"; exec cat >"$0"`

// newRecorderPane returns a pane that prints setupSequences and then records its input for assertPaneInput.
func (tt *testTerminal) newRecorderPane(name, setupSequences string) backends.PaneSpec {
	spec := newScriptPane(name, recorderScript)
	spec.Argv = append(spec.Argv, filepath.Join(tt.inputDirectory, name), setupSequences)
	return spec
}

// assertPaneInput waits until the complete input of the recorder pane name equals expected.
func (tt *testTerminal) assertPaneInput(name, expected string) {
	tt.t.Helper()
	var actual string
	tt.waitUntil(name+"'s input", func() bool {
		data, err := os.ReadFile(filepath.Join(tt.inputDirectory, name))
		if !errors.Is(err, fs.ErrNotExist) {
			requireNoError(tt.t, err)
		}
		actual = string(data)
		return len(actual) >= len(expected) || !strings.HasPrefix(expected, actual)
	})
	if actual != expected {
		tt.t.Fatalf("%s received %.300q, expected %.300q", name, actual, expected)
	}
}

func (tt *testTerminal) capturePane(backend *Client, id backends.PaneID) string {
	tt.t.Helper()
	contents, err := backend.CapturePane(tt.t.Context(), id)
	requireNoError(tt.t, err)
	return contents
}

// attachPanes opens specs and attaches to them. The channel receives the result of Attach.
func (tt *testTerminal) attachPanes(options Options, specs ...backends.PaneSpec) (*Client, <-chan error) {
	tt.t.Helper()
	backend := tt.newClient(startServer(tt.t, options))
	ids, err := backend.Open(tt.t.Context(), specs)
	requireNoError(tt.t, err)
	for index, id := range ids {
		if specs[index].Argv[2] == recorderScript {
			tt.waitUntil("a recorder to start", func() bool { return strings.Contains(tt.capturePane(backend, id), "ready") })
		}
	}
	return backend, tt.attachClient(backend)
}

// attachClient returns once client has drawn the panel. The channel receives the result of Attach.
func (tt *testTerminal) attachClient(client *Client) <-chan error {
	tt.t.Helper()
	attachResult := make(chan error, 1)
	var attachGroup sync.WaitGroup
	attachGroup.Go(func() { attachResult <- client.Attach(tt.t.Context(), "") })
	tt.t.Cleanup(attachGroup.Wait)
	tt.waitForText("ctrl+] panel")
	return attachResult
}

func (tt *testTerminal) newClient(ref backends.SessionRef) *Client {
	return &Client{options: ClientOptions{SessionRef: ref, WillAttach: true}, host: &hostTerminal{input: tt.tty, output: tt.tty}}
}

// startServer runs a server in this process until the test ends.
func startServer(t *testing.T, options Options) backends.SessionRef {
	t.Helper()
	directory, err := os.MkdirTemp("", "panes") //nolint:usetesting // the path from t.TempDir can be too long for a socket
	requireNoError(t, err)
	ref := backends.SessionRef{Socket: filepath.Join(directory, "socket")}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", ref.Socket)
	requireNoError(t, err)
	paneServer := newServer(options)
	var serveGroup sync.WaitGroup
	serveGroup.Go(func() { paneServer.serve(t.Context(), listener) })
	t.Cleanup(func() {
		serveGroup.Wait()
		for _, opened := range paneServer.panes {
			opened.closePTY()
			opened.waitForExit(context.Background())
		}
		requireNoError(t, os.RemoveAll(directory))
	})
	return ref
}
