package demo

import (
	"fmt"
	"os"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// printer writes a member's transcript to stdout.
type printer struct{ isTerminal, useColor bool }

func newPrinter() printer {
	isTerminal := term.IsTerminal(int(os.Stdout.Fd()))
	return printer{isTerminal: isTerminal, useColor: isTerminal && os.Getenv("NO_COLOR") == ""}
}

func (p printer) printTitle(title string) { p.printLine(lipgloss.NewStyle().Bold(true), title, "") }

func (p printer) printProgress(text string) {
	p.printLine(lipgloss.NewStyle().Faint(true), "  ·", text)
}

func (p printer) printMessage(address, text string) {
	p.printLine(lipgloss.NewStyle().Foreground(lipgloss.Magenta), address+":", text)
}

func (p printer) printTaskStarted(taskID, subject string) {
	p.printLine(lipgloss.NewStyle().Foreground(lipgloss.Cyan), "● #"+taskID, subject)
}

func (p printer) printTaskCompleted(taskID, result string) {
	p.printLine(lipgloss.NewStyle().Foreground(lipgloss.Green), "✓ #"+taskID, result)
}

// printLine wraps the line to the terminal's width. Output to a log is not wrapped.
func (p printer) printLine(prefixStyle lipgloss.Style, prefix, text string) {
	prefix = sanitize.Text(prefix)
	if p.useColor {
		prefix = prefixStyle.Render(prefix)
	}
	line := prefix + " " + sanitize.Text(text)
	if p.isTerminal {
		width, _, err := term.GetSize(int(os.Stdout.Fd()))
		logging.DebugOnError(err, "get the terminal size")
		line = lipgloss.Wrap(line, width, "")
	}
	fmt.Println(line)
}
