package doctor

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"charm.land/lipgloss/v2"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// FormatText returns the output of `teams doctor`.
func (r *Report) FormatText(color bool) string {
	var text strings.Builder
	fmt.Fprintln(&text, "teams", r.Version)
	r.writeChecks(&text, color)
	r.writeSettings(&text)
	if r.OK {
		text.WriteString("\nNo problems found.\n")
	}
	return text.String()
}

func (r *Report) writeChecks(text *strings.Builder, color bool) {
	nameWidth := 0
	for _, check := range r.Checks {
		nameWidth = max(nameWidth, lipgloss.Width(check.Name))
	}
	indentedNewline := "\n" + strings.Repeat(" ", nameWidth+6)
	area := ""
	for _, check := range r.Checks {
		if check.Area != area {
			area = check.Area
			fmt.Fprintf(text, "\n%s\n", area)
		}
		detail := check.Detail
		if check.Status == Absent {
			detail = "optional: " + detail
		}
		if check.Fix != "" {
			detail += "\nfix: " + check.Fix
		}
		detail = strings.ReplaceAll(sanitize.Text(detail), "\n", indentedNewline)
		fmt.Fprintf(text, "  %s %-*s  %s\n", renderStatusSymbol(check.Status, color), nameWidth, sanitize.Text(check.Name), detail)
	}
}

func (r *Report) writeSettings(text *strings.Builder) {
	if len(r.Settings) == 0 {
		return
	}
	text.WriteString("\nEffective settings\n")
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, setting := range r.Settings {
		fmt.Fprintf(table, "  %s\t%s\t(%s)\n",
			sanitize.Line(setting.Key, 80), sanitize.Line(setting.Value, 60), sanitize.Line(setting.Source, 4096))
	}
	logging.WarnOnError(table.Flush(), "format the settings table")
}

func renderStatusSymbol(status Status, color bool) string {
	var symbol string
	style := lipgloss.NewStyle()
	switch status {
	case OK:
		symbol, style = "✓", style.Foreground(lipgloss.Green)
	case Absent:
		symbol, style = "-", style.Faint(true)
	case Warning:
		symbol, style = "!", style.Bold(true).Foreground(lipgloss.Magenta)
	case Problem:
		symbol, style = "✗", style.Bold(true).Foreground(lipgloss.Red)
	}
	if !color {
		return symbol
	}
	return style.Render(symbol)
}
