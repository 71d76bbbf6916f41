package inprocess

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"teams/backends"
	"teams/internal/errkind"
)

const (
	shiftUp    = "\x1b[1;2A"
	shiftDown  = "\x1b[1;2B"
	focusPanel = "\x1d"
)

func TestAttachRequiresTerminal(t *testing.T) {
	devNull, err := os.Open(os.DevNull)
	requireNoError(t, err)
	defer devNull.Close()
	client := &Client{host: &hostTerminal{input: devNull, output: newTestTerminal(t).tty}}
	err = client.Attach(t.Context(), "")
	if errkind.KindOf(err) != errkind.Unavailable || !strings.Contains(err.Error(), "teams run") {
		t.Errorf("got %v, expected an Unavailable error that names `teams run`", err)
	}
}

func TestKeysAreForwardedInVisibleMemberModes(t *testing.T) {
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{}, terminal.newRecorderPane("a", ""),
		terminal.newRecorderPane("b", "\x1b[>5u\x1b[>4;2m\x1b[?1h\x1b[?1004h\x1b[5 q\x1b]0;✳ title\a"))
	const keys = "é\x03\r\x1b\r\x1b[A\x1bOB\x1b[13;2u\x1b[27;2;13~\x1b[1;6A\x1bb\x1b[Zxt\xff\x1b"
	terminal.sendInput(keys)
	terminal.assertPaneInput("a", keys)
	terminal.sendAndExpect(shiftDown, "\x1b[=5;1u", "\x1b[>4;2m", "\x1b[?1h", "\x1b[5 q", "\x1b]0;✳ title\a")
	terminal.sendInput(keys)
	terminal.assertPaneInput("b", focusIn+keys)
	// Shift+Up with Num Lock on, and its release.
	terminal.sendAndExpect("\x1b[1;130A\x1b[1;130:3A.", "\x1b[=0;1u", "\x1b[>4m", "\x1b[?1l", "\x1b[0 q", "\x1b]0;a\a")
	terminal.assertPaneInput("b", focusIn+keys+focusOut)
	terminal.assertPaneInput("a", keys+".")
}

func TestPastedTextTriggersNoBinding(t *testing.T) {
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{}, terminal.newRecorderPane("a", "\x1b[?2004h"), terminal.newRecorderPane("b", ""))
	text := strings.Repeat(focusPanel+"x"+shiftDown+"line\n", 50_000)
	terminal.sendInput(focusPanel + pasteStart + text + pasteEnd + shiftDown + pasteStart + text + pasteEnd)
	terminal.assertPaneInput("a", pasteStart+text+pasteEnd)
	terminal.assertPaneInput("b", text)
}

func TestTokensAreIndependentOfChunkBoundaries(t *testing.T) {
	expected := []token{{"日", false}, {shiftUp, false}, {"\x1b[<0;1;1M", false}, {"\x1b]11;rgb:0/0/0\x1b\\", false}, {"\x1b]", false},
		{"a", false}, {"\x1b[M !!", false}, {pasteStart, false}, {"\x1b", true}, {pasteEnd, false}}
	input := ""
	for _, token := range expected {
		input += token.text
	}
	for index := range input {
		var inputTokenizer tokenizer
		var actual []token
		for _, chunk := range []string{input[:index], input[index:]} {
			for token := range inputTokenizer.splitChunk(chunk) {
				actual = append(actual, token)
			}
		}
		if fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Errorf("split at offset %d: got %#v, expected %#v", index, actual, expected)
		}
	}
}

func TestPanelKeys(t *testing.T) {
	terminal := newTestTerminal(t)
	stopped := make(chan string, 1)
	options := Options{OnStop: func(name string) { stopped <- name }}
	terminal.attachPanes(options, terminal.newRecorderPane("a", ""), terminal.newRecorderPane("b", ""), terminal.newRecorderPane("c", ""))
	for _, keys := range [][2]string{{focusPanel, "\x1b"}, {"\x1b[93;5u", "\x1b[27u"}, {"\x1b[27;5;93~", focusPanel}} {
		terminal.sendInput(keys[0])
		terminal.waitForText("esc back")
		terminal.sendInput(keys[1])
		terminal.waitForText("ctrl+] panel")
	}
	terminal.sendInput(focusPanel + "\x1b[Ax")
	if name := <-stopped; name != "c" {
		t.Errorf("OnStop received %q, expected c", name)
	}
	terminal.sendInput("\x1bOA\rone" + focusPanel + "2x")
	terminal.waitForText("❯ ● b")
	terminal.assertPaneInput("b", "one2x")
	terminal.assertPaneInput("a", "")
}

func TestTaskViewReceivesInputAndSizes(t *testing.T) {
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{RunTaskView: func(_ context.Context, input io.Reader, output io.Writer, sizes <-chan backends.Size) string {
		fmt.Fprint(output, "tasks", <-sizes)
		fmt.Fprint(output, <-sizes)
		name := make([]byte, 1)
		if _, err := input.Read(name); err != nil {
			t.Error(err)
		}
		return string(name)
	}}, terminal.newRecorderPane("a", ""), terminal.newRecorderPane("b", ""))
	terminal.sendInput(focusPanel + "t")
	terminal.waitForText("tasks{80 24}")
	terminal.resizeTo(70, 20)
	terminal.waitForText("{70 20}")
	terminal.sendInput("b")
	terminal.waitForText("❯ ● b")
	terminal.sendInput("back")
	terminal.assertPaneInput("b", "back")
}

func TestPanesTrackTerminalSize(t *testing.T) {
	terminal := newTestTerminal(t)
	backend, _ := terminal.attachPanes(Options{}, newScriptPane("a", "trap 'stty size' WINCH; stty size; while :; do read x; done"))
	terminal.waitForText("22 80")
	_, err := backend.Open(t.Context(), []backends.PaneSpec{newScriptPane("later", "true")})
	requireNoError(t, err)
	terminal.waitForText("21 80")
	terminal.waitForText("○ later")
	terminal.resizeTo(3, 1)
	terminal.waitUntil("a tiny screen", func() bool { return len(terminal.getScreenText()) < 5 })
	terminal.resizeTo(50, 30)
	terminal.waitForText("27 50")
	terminal.waitForText("22 80\n21 80")
}

func TestPanelRows(t *testing.T) {
	terminal := newTestTerminal(t)
	backend, _ := terminal.attachPanes(Options{}, terminal.newRecorderPane("m0", ""))
	rows := make([]Row, 30)
	for index := range rows {
		rows[index].Label = backends.Label{Name: fmt.Sprint("m", index), State: "idle"}
	}
	rows[0].Color = "green"
	rows[0].Task = "#3 \x1b[2J日本"
	rows[1].Unread = 2
	terminal.expectSequences(func() { requireNoError(t, backend.SetRows(t.Context(), rows)) }, "\x1b[0;1;32m❯ ● m0")
	terminal.waitForText(`❯ ● m0   idle      #3 \x1b[2J日本`)
	terminal.waitForText("m1   idle      2 unread")
	terminal.waitForText("+18 more")

	countBells := func() int {
		return strings.Count(terminal.getRawOutput(), "\a") - strings.Count(terminal.getRawOutput(), "\x1b]0;")
	}
	rows[20].Alert = true
	requireNoError(t, backend.SetRows(t.Context(), rows))
	terminal.waitForText("! m20 needs you")
	terminal.waitUntil("the bell", func() bool { return countBells() == 1 })
	rows[1].Unread = 3
	requireNoError(t, backend.SetRows(t.Context(), rows))
	terminal.waitForText("3 unread")
	terminal.sendInput("\x1b[<0;45;20M\x1b[<0;45;20m")
	terminal.waitForText("❯ ○ m7")
	if countBells() != 1 {
		t.Errorf("the bell rang %d times, expected once", countBells())
	}
}

func TestMouseEventsUseRequestedEncoding(t *testing.T) {
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{}, terminal.newRecorderPane("legacy", "\x1b[?1000h"), terminal.newRecorderPane("sgr", "\x1b[?1003;1006h"),
		terminal.newRecorderPane("pager", "\x1b[?1049h"))
	const events = "\x1b[<35;2;2M\x1b[<0;2;2M\x1b[<32;3;2M\x1b[<0;3;2m\x1b[<64;3;2M"
	terminal.sendInput(events)
	terminal.assertPaneInput("legacy", "\x1b[M \"\"\x1b[M##\"\x1b[M`#\"")
	terminal.sendAndExpect(shiftDown+events, "\x1b[?1003h")
	terminal.assertPaneInput("sgr", events)
	terminal.sendAndExpect(shiftDown+events, "\x1b[?1003l")
	terminal.assertPaneInput("pager", "\x1b[A\x1b[A\x1b[A")
}

func TestScrollSelectAndCopy(t *testing.T) {
	terminal := newTestTerminal(t)
	longLine := strings.Repeat("wrapped", 15)
	terminal.attachPanes(Options{}, newScriptPane("a", "echo "+longLine+" 日本; seq 100; echo end; cat"))
	terminal.waitForText("end")
	terminal.sendInput(strings.Repeat("\x1b[<64;1;1M", 50))
	terminal.waitForText("82 rows below")
	terminal.sendAndExpect("\x1b[<0;8;1M\x1b[<32;9;4M\x1b[<0;9;4m", ansi.SetSystemClipboard(longLine[7:]+" 日本\n1\n2"))
	terminal.sendAndExpect(strings.Repeat("\x1b[<0;28;2M\x1b[<0;28;2m", 2), ansi.SetSystemClipboard("日本"))
	terminal.sendInput("typed")
	terminal.waitForText("end\ntyped")
}

func TestHiddenMembersRunAndReceiveReplies(t *testing.T) {
	terminal := newTestTerminal(t)
	backend, _ := terminal.attachPanes(Options{}, terminal.newRecorderPane("a", ""), terminal.newRecorderPane("querying", "\x1b[?u\x1b[c"),
		newScriptPane("streaming", "seq 300000; yes"),
		newScriptPane("unresponsive", `stty raw -echo; while :; do printf '\033[c\033[6n'; done`))
	terminal.assertPaneInput("querying", "\x1b[?0u\x1b[?62;22c")
	terminal.waitUntil("the continuous output", func() bool { return strings.HasPrefix(terminal.capturePane(backend, "streaming"), "y\ny") })
	terminal.sendInput(shiftUp + strings.Repeat("unread", 50_000) + shiftDown + "received")
	terminal.assertPaneInput("a", "received")
}

func TestSynchronizedUpdateDelaysFrameUntilTimeout(t *testing.T) {
	screenRenderer := new(renderer)
	if screenRenderer.updateSyncWait(true) <= 0 || screenRenderer.updateSyncWait(false) != 0 {
		t.Error("expected a delay during a synchronized update, and none after it")
	}
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{}, newScriptPane("a", `read x; printf '\033[?2026hstuck'; cat`))
	terminal.sendInput("\r")
	terminal.waitForText("stuck")
}

func TestMemberIsContinuedAfterCtrlZ(t *testing.T) {
	terminal := newTestTerminal(t)
	terminal.attachPanes(Options{}, newScriptPane("a", "stty raw; echo up; head -c1; kill -STOP $$; echo back; cat"))
	terminal.waitForText("up")
	terminal.sendInput("\x1a")
	terminal.waitForText("back")
}

func TestAttachReturnsWhenLastPaneExits(t *testing.T) {
	terminal := newTestTerminal(t)
	_, attachResult := terminal.attachPanes(Options{}, newScriptPane("a", "echo up; exec cat"))
	terminal.waitForText("up")
	terminal.sendInput("\x04")
	requireNoError(t, <-attachResult)
}

func TestAttachRestoresScreenAndScrollbackAtAnotherSize(t *testing.T) {
	first := newTestTerminal(t)
	backend, attachResult := first.attachPanes(Options{}, newScriptPane("a", "cat"), newScriptPane("b", "echo oldest; seq 100; cat"))
	first.sendInput(shiftDown)
	first.waitForText("100")
	first.sendInput(focusPanel + "d")
	requireNoError(t, <-attachResult)

	second := newTestTerminal(t)
	second.resizeTo(60, 15)
	second.attachClient(second.newClient(backend.GetSessionRef()))
	second.waitForText("99\n100")
	second.sendInput(strings.Repeat("\x1b[<64;1;1M", 50))
	second.waitForText("oldest")
}

func TestTwoTerminalsShareTheSmallerSize(t *testing.T) {
	first := newTestTerminal(t)
	backend, _ := first.attachPanes(Options{},
		newScriptPane("a", "trap 'stty size' WINCH; while :; do read x; done"), first.newRecorderPane("b", ""))
	second := newTestTerminal(t)
	second.resizeTo(60, 15)
	attachResult := second.attachClient(second.newClient(backend.GetSessionRef()))
	first.waitForText("12 60")
	second.sendInput(shiftDown + "typed")
	first.assertPaneInput("b", "typed")
	first.waitForText("❯ ● a")
	first.expectSequences(func() { requireNoError(t, backend.Notify(t.Context(), "done", true)) }, "teams: done")
	second.sendInput(focusPanel + "d")
	requireNoError(t, <-attachResult)
	first.waitForText("12 60\n21 80")
}

func TestCloseAndReopenPane(t *testing.T) {
	terminal := newTestTerminal(t)
	backend, _ := terminal.attachPanes(Options{}, newScriptPane("a", "echo first; cat"), newScriptPane("b", "cat"))
	terminal.waitForText("first")
	if _, err := backend.Open(t.Context(), []backends.PaneSpec{newScriptPane("c", "cat"), {Argv: []string{"/missing"}}}); err == nil {
		t.Error("Open succeeded with a missing program")
	}
	if _, err := backend.CapturePane(t.Context(), "c"); errkind.KindOf(err) != errkind.NotFound {
		t.Errorf("CapturePane after a failed Open returned %v, expected a NotFound error", err)
	}
	if _, err := backend.Open(t.Context(), []backends.PaneSpec{newScriptPane("a", "true")}); errkind.KindOf(err) != errkind.Usage {
		t.Errorf("Open with the name of a running pane returned %v, expected a Usage error", err)
	}
	requireNoError(t, backend.Close(t.Context(), []backends.PaneID{"a", "missing"}))
	terminal.waitForText("a is not running")
	if contents := terminal.capturePane(backend, "a"); contents != "first" {
		t.Errorf("the closed pane contains %q, expected its last output", contents)
	}
	_, err := backend.Open(t.Context(), []backends.PaneSpec{newScriptPane("a", "echo second; cat")})
	requireNoError(t, err)
	terminal.waitForText("second")
	terminal.waitForText("❯ ● a\n  ● b")
}
