package dashboard

import (
	"charm.land/lipgloss/v2"

	"teams/internal/dashboard/colorprobe"
	"teams/internal/logging"
	"teams/internal/sanitize"
)

func init() {
	logging.WarnOnError(colorprobe.RestoreEnvironment(), "restore NO_COLOR")
}

// style identifies a Lip Gloss style. The colors come from the terminal's palette, and none
// is pale, so text is legible on light and dark backgrounds.
type style int

const (
	styleBold style = iota
	styleFaint
	styleCursor
	styleSuccess
	styleActive
	styleError
	styleAlert
)

// render applies the style to text, which must be one line that is safe to print.
func (s style) render(text string) string {
	if text == "" {
		return ""
	}
	definition := lipgloss.NewStyle()
	switch s {
	case styleBold:
		definition = definition.Bold(true)
	case styleFaint:
		definition = definition.Faint(true)
	case styleCursor:
		definition = definition.Reverse(true)
	case styleSuccess:
		definition = definition.Foreground(lipgloss.Green)
	case styleActive:
		definition = definition.Foreground(lipgloss.Cyan)
	case styleError:
		definition = definition.Bold(true).Foreground(lipgloss.Red)
	case styleAlert:
		definition = definition.Bold(true).Foreground(lipgloss.Magenta)
	}
	return definition.Render(text)
}

// renderUntrusted applies the style to text from a user or an agent.
func (s style) renderUntrusted(text string) string { return s.render(sanitizeLine(text)) }

// maxLineRunes exceeds the width of any terminal.
const maxLineRunes = 1000

// sanitizeLine converts text from a user or an agent to one line that is safe to print.
func sanitizeLine(text string) string { return sanitize.Line(text, maxLineRunes) }
