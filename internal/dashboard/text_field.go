package dashboard

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"teams/internal/sanitize"
)

// cursorWindowBytes bounds the text that is examined on each side of the cursor. It exceeds
// the size of one terminal row and of one grapheme cluster.
const cursorWindowBytes = 2000

// textField is a text input on one row. It replaces bubbles/textinput, whose clipboard
// dependency searches PATH during package initialization.
type textField struct {
	label        string
	placeholder  string
	required     bool
	options      []string // the values that ↑ and ↓ cycle through
	beforeCursor string
	afterCursor  string
}

func (f *textField) value() string { return f.beforeCursor + f.afterCursor }

// moveCursor puts the cursor at a byte offset in the value.
func (f *textField) moveCursor(offset int) {
	value := f.value()
	f.beforeCursor, f.afterCursor = value[:offset], value[offset:]
}

func (f *textField) handleInput(event input) {
	switch event.key {
	case "left":
		f.moveCursor(len(f.beforeCursor) - len(getLastCluster(f.beforeCursor)))
	case "right":
		f.moveCursor(len(f.beforeCursor) + len(getFirstCluster(f.afterCursor)))
	case "home", "ctrl+a":
		f.moveCursor(0)
	case "end", "ctrl+e":
		f.moveCursor(len(f.value()))
	case "backspace", "ctrl+h":
		f.beforeCursor = strings.TrimSuffix(f.beforeCursor, getLastCluster(f.beforeCursor))
	case "delete":
		f.afterCursor = strings.TrimPrefix(f.afterCursor, getFirstCluster(f.afterCursor))
	case "ctrl+u":
		f.beforeCursor = ""
	case "ctrl+k":
		f.afterCursor = ""
	case "ctrl+w", "alt+backspace":
		wordStart := strings.LastIndexAny(strings.TrimRight(f.beforeCursor, " \n"), " \n") + 1
		f.beforeCursor = f.beforeCursor[:wordStart]
	case "ctrl+j", "alt+enter":
		f.beforeCursor += "\n"
	case "up", "down":
		f.cycleOption(event.key == "down")
	default:
		// Terminals paste a line break as a carriage return.
		f.beforeCursor += strings.ReplaceAll(strings.ReplaceAll(event.text, "\r\n", "\n"), "\r", "\n")
	}
}

// cycleOption replaces the value with the next or the previous option.
func (f *textField) cycleOption(forward bool) {
	if len(f.options) == 0 {
		return
	}
	index := slices.Index(f.options, f.value())
	if forward {
		index++
	} else {
		index = max(index, 0) + len(f.options) - 1
	}
	f.beforeCursor = f.options[index%len(f.options)]
	f.afterCursor = ""
}

// render returns the field's row. A focused field is scrolled so that its cursor is within width.
func (f *textField) render(width int, focused bool) string {
	placeholder := includeIf(f.value() == "", styleFaint.renderUntrusted(f.placeholder))
	if !focused {
		return placeholder + flattenText(f.value())
	}
	const rightMargin = 4
	before := flattenText(getTail(f.beforeCursor))
	if overflow := lipgloss.Width(before) - (width - rightMargin); overflow > 0 {
		before = ansi.TruncateLeft(before, overflow+1, "…")
	}
	after := flattenText(f.afterCursor) + " "
	underCursor := getFirstCluster(after)
	return before + styleCursor.render(underCursor) + after[len(underCursor):] + placeholder
}

// flattenText returns the start of text on one safe line, with visible line breaks.
func flattenText(text string) string {
	return strings.NewReplacer("\n", "↵", "\t", " ").Replace(sanitize.Text(fmt.Sprintf("%.*s", cursorWindowBytes, text)))
}

func getTail(text string) string {
	return strings.ToValidUTF8(text[max(len(text)-cursorWindowBytes, 0):], "")
}

func getFirstCluster(text string) string {
	cluster, _ := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	return cluster
}

func getLastCluster(text string) string {
	cluster := ""
	for remaining := getTail(text); remaining != ""; remaining = remaining[len(cluster):] {
		cluster = getFirstCluster(remaining)
	}
	return cluster
}
