package e2e_test

import (
	"slices"
	"strconv"
	"strings"

	"teams/internal/testenv"
)

// terminal is the user's terminal: a shell in a session of the test's tmux server.
type terminal struct {
	*testenv.Env
	session string
}

// newTerminal starts a shell that is 100 columns wide, and enters command in it.
func newTerminal(env *testenv.Env, session string, height int, command string) terminal {
	term := terminal{env, session}
	term.MustRun("tmux", "new-session", "-d", "-s", session, "-x", "100", "-y", strconv.Itoa(height), "bash", "--norc")
	term.enterLine(command)
	return term
}

// runTmux runs a tmux command that targets the terminal's session.
func (term terminal) runTmux(command string, args ...string) string {
	term.T.Helper()
	return term.MustRun("tmux", append([]string{command, "-t", term.session + ":"}, args...)...)
}

func (term terminal) sendKeys(keys ...string) { term.runTmux("send-keys", keys...) }

// expandFormat expands a tmux format string.
func (term terminal) expandFormat(format string) string { return term.runTmux("display", "-p", format) }

// waitForText waits for each of texts in turn. Runs of white space in the terminal match one space.
func (term terminal) waitForText(texts ...string) {
	term.T.Helper()
	for _, text := range texts {
		term.WaitUntil(text, func() bool {
			return strings.Contains(strings.Join(strings.Fields(term.CapturePane(term.session+":")), " "), text)
		})
	}
}

// enterLine types text and presses Enter after it is echoed, so that the input is not detected as a paste.
func (term terminal) enterLine(text string) {
	term.T.Helper()
	term.sendKeys("-l", text)
	term.waitForText(text)
	term.sendKeys("Enter")
}

// captureStyledRows returns, with escape sequences, the rows from the one that contains firstText
// to the one that contains lastText. It returns "" if either is missing.
func (term terminal) captureStyledRows(firstText, lastText string) string {
	rows := strings.Split(term.Run("tmux", "capture-pane", "-p", "-t", term.session+":").Stdout, "\n")
	firstIndex := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, firstText) })
	lastIndex := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, lastText) })
	if firstIndex < 0 || lastIndex < 0 {
		return ""
	}
	return term.runTmux("capture-pane", "-p", "-e", "-S", strconv.Itoa(firstIndex), "-E", strconv.Itoa(lastIndex))
}

// waitUntilRestored waits until the terminal modes are reset, the shell runs commands, and the team's processes have exited.
func (term terminal) waitUntilRestored() {
	term.T.Helper()
	const modesFormat = "#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag} #{cursor_flag}#{wrap_flag} #{pane_current_command}"
	term.WaitUntil("the terminal modes to be reset", func() bool { return term.expandFormat(modesFormat) == "000 11 bash" })
	term.enterLine("echo $((6*7)) again")
	term.waitForText("42 again")
	term.WaitUntil("all processes except tmux and the shell to exit", func() bool { return len(term.ListProcesses()) == 2 })
}
