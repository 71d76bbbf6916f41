package tmux

import (
	"strings"

	"teams/backends"
	"teams/internal/sanitize"
)

// formatBorder renders label with tmux styles. The alert precedes the task, so that a
// narrow pane truncates the task.
func formatBorder(label backends.Label) string {
	text := "#[fg=" + translateColor(label.Color) + ",bold] " + escapeText(label.Name, 64) + " #[default]"
	if label.Alert {
		text += "#[fg=colour16,bg=colour220,bold] needs you #[default]"
	}
	if label.State != "" {
		text += " " + escapeText(label.State, 32) + " "
	}
	if label.Task != "" {
		text += "· " + escapeText(label.Task, 120) + " "
	}
	return text
}

// escapeText escapes text for an option that a format references. tmux does not expand
// such a value again, but it interprets #[style] and ## when it draws.
func escapeText(text string, maxLength int) string {
	return strings.ReplaceAll(sanitize.Line(text, maxLength), "#", "##")
}

// translateColor returns tmux's name for a backends.Label color.
func translateColor(name string) string {
	switch name {
	case "red", "blue", "green", "yellow", "cyan":
		return name
	case "purple":
		return "colour135"
	case "orange":
		return "colour208"
	case "pink":
		return "colour205"
	}
	return "default"
}
