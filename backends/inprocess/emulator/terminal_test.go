package emulator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"teams/internal/testenv"
)

// recordingTerminal is a Terminal that records its events.
type recordingTerminal struct {
	*Terminal
	replies, notifications, clipboardWrites string
}

func newRecordingTerminal(width, height int, output string) *recordingTerminal {
	terminal := new(recordingTerminal)
	terminal.Terminal = New(width, height, new(HostCapabilities), Events{
		Reply:  func(reply string) { terminal.replies += reply },
		Notify: func(sequence string) { terminal.notifications += sequence },
		Copy:   func(sequence string) { terminal.clipboardWrites += sequence },
	})
	terminal.writeString(output)
	return terminal
}

func (r *recordingTerminal) writeString(output string) { r.ProcessOutput([]byte(output)) }

// readAllText returns the text of the scrollback and the screen.
func (r *recordingTerminal) readAllText() string {
	start := Point{0, r.OldestRowNumber()}
	return strings.TrimRight(r.Text(start, Point{r.width, r.TopRowNumber() + r.height - 1}), "\n")
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %#v, expected %#v", description, actual, expected)
	}
}

func TestScreenContentsAndCursor(t *testing.T) {
	for _, testCase := range []struct {
		name, output, expected string
		x, y                   int
	}{
		{"title is not printed", "\x1b]0;✳ Claude Code\aok", "ok", 2, 0},
		{"wide character wraps as a unit", "123456789日本", "123456789日本", 4, 1},
		{"overwriting half of a wide character erases it", "日本\x1b[2Gx", " x本", 2, 0},
		{"combining accent", "e\u0301x", "e\u0301x", 2, 0},
		{"ZWJ sequence is one wide cell", "👨\u200d👩\u200d👧x", "👨\u200d👩\u200d👧x", 3, 0},
		{"variation selector widens its character", "❤\ufe0fx", "❤\ufe0fx", 3, 0},
		{"invalid bytes are not controls", "a\x9d\xffb\u009bc", "a\ufffd\ufffdbc", 5, 0},
		{"line drawing", "\x1b(0lqk\x1b(Bq", "┌─┐q", 4, 0},
		{"autowrap disabled", "\x1b[?7l0123456789ab", "012345678b", 9, 0},
		{"insert mode", "ac\x1b[2G\x1b[4hb", "abc", 2, 0},
		{"repeat", "x\x1b[3b", "xxxx", 4, 0},
		{"origin mode", "\x1b[2;3r\x1b[?6hx\x1b[9;1Hy", "\nx\ny", 1, 2},
		{"main screen is restored", "main\x1b[?1049h\x1b[Halt\x1b[?1049l", "main", 4, 0},
		{"oversized sequence is dropped", "\x1b]52;c;" + strings.Repeat("A", maxSequenceBytes) + "\aok", "ok", 2, 0},
	} {
		terminal := newRecordingTerminal(10, 4, testCase.output)
		x, y := terminal.Cursor()
		assertEqual(t, testCase.name+": text", terminal.String(), testCase.expected)
		assertEqual(t, testCase.name+": cursor", Point{x, y}, Point{testCase.x, testCase.y})
		assertEqual(t, testCase.name+": clipboard writes", terminal.clipboardWrites, "")
	}
}

func TestScrollbackPreservesStyles(t *testing.T) {
	for output, expected := range map[string]string{
		"\x1b[1;3;9;31;104m":                     "\x1b[0;1;3;9;31;104m",
		"\x1b[38;5;1;48;2;1;2;3m":                "\x1b[0;38;5;1;48;2;1;2;3m",
		"\x1b[4:3;58:2::4:4:4;38:5:208;53m":      "\x1b[0;53;4:3;38;5;208;58;2;4;4;4m",
		"\x1b[1;2;7;4m\x1b[22;24m":               "\x1b[0;7m",
		"\x1b]8;id=1;https://a.invalid\a\x1b[0m": "\x1b]8;id=1;https://a.invalid\x1b\\",
		"\x1b[31m\x1b[>4;2m\x1b[m":               "",
	} {
		terminal := newRecordingTerminal(10, 2, output+"a日e\u0301")
		screenCells := slices.Clone(terminal.Row(0).Cells)
		assertEqual(t, output, string(screenCells[0].Style.AppendTransition(nil, Style{})), expected)
		terminal.writeString("\r\n\n\n")
		if terminal.TopRowNumber() == 0 || !slices.Equal(terminal.Row(0).Cells, screenCells) {
			t.Errorf("%q: the scrollback has %v, expected %v", output, terminal.Row(0).Cells, screenCells)
		}
	}
}

func TestQueryReplies(t *testing.T) {
	const queries = "\x1b[>0q\x1b[?u\x1b]11;?\a\x1b]4;1;?\a\x1b[6n\x1b[?2026$p\x1b[?9$p\x1b[c"
	const emulatorReplies = "\x1b[1;3R\x1b[?2026;2$y\x1b[?9;0$y\x1b[?62;22c"
	terminal := newRecordingTerminal(10, 4, "ab\x1b[>5u"+queries)
	assertEqual(t, "without host replies", terminal.replies, emulatorReplies)

	relayedReplies := []string{"\x1bP>|term 1\x1b\\", "\x1b[?5u", "\x1b]11;rgb:00/00/00\a", "\x1b]4;1;rgb:ff/00/00\x1b\\"}
	for _, reply := range relayedReplies {
		terminal.host.RecordReply(strings.Replace(reply, "?5u", "?0u", 1))
	}
	terminal.replies = ""
	terminal.writeString(queries)
	assertEqual(t, "with host replies", terminal.replies, strings.Join(relayedReplies, "")+emulatorReplies)
}

func TestEachScreenHasSeparateKittyStack(t *testing.T) {
	terminal := newRecordingTerminal(10, 4, "")
	for _, step := range []struct {
		output        string
		expectedFlags int
	}{
		{"\x1b[>1u", 1}, {"\x1b[>5u", 5}, {"\x1b[?1049h", 0}, {"\x1b[=8u\x1b[=2;2u", 10}, {"\x1b[?1049l", 5}, {"\x1b[<u", 1}, {"\x1b[<9u", 0},
	} {
		terminal.writeString(step.output)
		assertEqual(t, step.output, terminal.Modes.KittyFlags, step.expectedFlags)
	}
}

func TestOnlySafeSequencesAreForwarded(t *testing.T) {
	terminal := newRecordingTerminal(10, 4, "\a\x1b]9;done\a\x1b]9;a\u009cb\a\x1b]52;c;aGk=\a\x1b]52;c;?\a\x1b]2;a\u009bb\a")
	assertEqual(t, "notifications", terminal.notifications, "\a\x1b]9;done\a")
	assertEqual(t, "clipboard writes", terminal.clipboardWrites, "\x1b]52;c;aGk=\a")
	assertEqual(t, "title", terminal.Modes.Title, `a\x9bb`)
}

func TestScrollbackIsBounded(t *testing.T) {
	terminal := newRecordingTerminal(200, 4, "")
	for index := range MaxScrollbackRows + 103 {
		terminal.writeString(fmt.Sprintf("%d\r\n", index))
	}
	oldestRow := terminal.OldestRowNumber()
	assertEqual(t, "the oldest row", terminal.Text(Point{0, oldestRow}, Point{9, oldestRow}), "100")
	terminal.writeString(strings.Repeat("\x1b[31mx\x1b[32my", 100*MaxScrollbackRows/5))
	if capacity := cap(terminal.scrollback.data.buffer); capacity > maxScrollbackBytes*3/2 {
		t.Errorf("the scrollback uses %d bytes; the limit is %d", capacity, maxScrollbackBytes)
	}
	output := []byte(strings.Repeat("a row of the output\r\n", 3*MaxScrollbackRows))
	assertEqual(t, "allocations with a full scrollback", testing.AllocsPerRun(2, func() { terminal.ProcessOutput(output) }), 0)
}

func TestFinishPreservesLastAlternateFrame(t *testing.T) {
	terminal := newRecordingTerminal(10, 4, "before\r\n\x1b[?1049h\x1b[Hframe\x1b[?1049lbye\r\n")
	terminal.Finish()
	assertEqual(t, "after a recent switch", terminal.String(), "before\nframe\nbye")
	terminal = newRecordingTerminal(10, 4, "\x1b[?1049hframe\x1b[?1049l"+strings.Repeat("later\r\n", 20))
	terminal.Finish()
	assertEqual(t, "frame is present 20 rows after the switch", strings.Contains(terminal.readAllText(), "frame"), false)
}

func pickRandom[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestResizePreservesText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		terminal := newRecordingTerminal(20, 6, "")
		expected := ""
		for range 30 {
			text := ""
			for range random.IntN(8) {
				text += pickRandom(random, "word", "a b", "日本語", "e\u0301", "\n", "0123456789")
			}
			expected += text
			terminal.writeString(strings.ReplaceAll(text, "\n", "\r\n"))
			terminal.Resize(2+random.IntN(30), 1+random.IntN(10))
		}
		if actual := terminal.readAllText(); actual != strings.TrimRight(expected, "\n") {
			t.Fatalf("got\n%q, expected\n%q", actual, expected)
		}
	}
}

// generateOutput returns random text, invalid bytes and escape sequences.
func generateOutput(random *rand.Rand) string {
	pickParam := func() string {
		return pickRandom(random, "", "0", "1", "2", "3", "4", "6", "7", "38", "1049", "47", "99999999999999999999")
	}
	output := ""
	for range 25 {
		randomByte := string([]byte{byte(random.IntN(256))})
		escape := "\x1b" + pickRandom(random, "7", "8", "M", "D", "E", "H", "(0", "]8;;x\a", "]4;1;?\a", "]11;?\a")
		csi := "\x1b[" + pickRandom(random, "", "", "?", ">", "<") + pickParam() + pickRandom(random, "", ";"+pickParam(), ":"+pickParam()) +
			string(pickRandom(random, []rune("@ABCDEFGHIJKLMPSTXZdghlmnrsu")...))
		output += pickRandom(random, "abc", "日", "❤", "\ufe0f", "\u200d", "🇩", "\r", "\n", "\t", "\b", randomByte, escape, csi)
	}
	return output
}

// assertRowsValid asserts that each row fits the width and that wide cells and continuations are paired.
func assertRowsValid(t *testing.T, terminal *recordingTerminal, lastOutput string) {
	t.Helper()
	for y := terminal.OldestRowNumber(); y < terminal.TopRowNumber()+terminal.height; y++ {
		cells := terminal.Row(y).Cells
		for x, cell := range cells {
			if x >= terminal.width || cell.wide != (x+1 < len(cells) && cells[x+1].continuation) || cell.continuation && x == 0 {
				t.Fatalf("output %q corrupted row %d at column %d: %+v", lastOutput, y, x, cells)
			}
		}
	}
}

func TestResultIsIndependentOfWriteBoundaries(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		unsplit, split := newRecordingTerminal(8, 4, ""), newRecordingTerminal(8, 4, "")
		for range 6 {
			output := generateOutput(random)
			unsplit.writeString(output)
			for index := range len(output) {
				split.writeString(output[index : index+1])
			}
			if unsplit.readAllText() != split.readAllText() || unsplit.cursor != split.cursor || unsplit.Modes != split.Modes {
				t.Fatalf("output %q produced %q in one write and %q byte by byte", output, unsplit.readAllText(), split.readAllText())
			}
			assertRowsValid(t, unsplit, output)
			width, height := 1+random.IntN(12), 1+random.IntN(6)
			unsplit.Resize(width, height)
			split.Resize(width, height)
		}
		unsplit.Finish()
	}
}

func TestScreenMatchesTmux(t *testing.T) {
	const width, height = 30, 8
	env := testenv.New(t)
	random := rand.New(rand.NewPCG(5, 6))
	for caseIndex := range 25 {
		output := ""
		for range 60 {
			count := 1 + random.IntN(3)
			// Terminals differ at the right margin, so each step starts to the left of it.
			output += fmt.Sprintf("\x1b[%dG", 1+random.IntN(width/2)) + pickRandom(random,
				"some text", "é─x", strings.Repeat("long ", 7), "\n", "\n\n", "\tt", "\x1bM", "\x1b7\x1b[Hs\x1b8r",
				fmt.Sprintf("\x1b[%d%cx", count, pickRandom(random, []rune("@ABCEFPSTXd")...)),
				fmt.Sprintf("\x1b[%dK", count-1), fmt.Sprintf("\x1b[%d;%dH", 1+random.IntN(height), count),
				fmt.Sprintf("\x1b[%d;%dr\x1b[%dH\x1b[%d%c", count, count+4, count+1, count, pickRandom(random, 'L', 'M')))
		}
		name := fmt.Sprint("case", caseIndex)
		env.WriteFile(name, output+"\x1b]2;drawn\a")
		env.MustRun("tmux", "new-session", "-d", "-s", name, "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), "stty -opost; cat "+name+" -")
		env.WaitUntil("tmux to draw", func() bool { return env.MustRun("tmux", "display", "-p", "-t", name, "#{pane_title}") == "drawn" })
		terminal := newRecordingTerminal(width, height, output)
		actual := ""
		for y := terminal.TopRowNumber(); y < terminal.TopRowNumber()+height; y++ {
			actual += strings.TrimRight(terminal.Text(Point{0, y}, Point{width, y}), " ") + "\n"
		}
		if expected := env.Run("tmux", "capture-pane", "-p", "-t", name).Stdout; actual != expected {
			t.Fatalf("%q\nemulator:\n%stmux:\n%s", output, actual, expected)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	output := []byte(strings.Repeat("\x1b[32mok\x1b[0m  some/package/path │ 0.012s and a line of plain text after it\r\n", 200))
	terminal := newRecordingTerminal(120, 40, "")
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		terminal.ProcessOutput(output)
	}
}
