package dashboard

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"teams/internal/sanitize"
)

// The gutters of a quoted block. They differ because a line break in a command is significant.
const (
	lineStartGutter    = "│ "
	continuationGutter = "↪ "
	gutterWidth        = 2
)

// truncateLine shortens a styled line to width cells, ending it in "…" if text is removed.
func truncateLine(line string, width int) string { return ansi.Truncate(line, width, "…") }

func makePadding(width int) string { return strings.Repeat(" ", max(width, 0)) }

func removeEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// joinFields joins the non-empty fields with a middle dot.
func joinFields(fields ...string) string {
	return strings.Join(removeEmpty(fields...), styleFaint.render(" · "))
}

// renderSelectionMarker returns the gutter of a row in a list or a form.
func renderSelectionMarker(selected bool) string {
	if selected {
		return styleBold.render("❯ ")
	}
	return makePadding(gutterWidth)
}

// renderHeading returns a horizontal rule of width cells, with title at the left and annotation at the right.
func renderHeading(title, annotation string, focused bool, width int) string {
	renderRule := func(length int) string {
		if focused {
			return strings.Repeat("━", length)
		}
		return styleFaint.render(strings.Repeat("─", length))
	}
	suffix := ""
	if annotation != "" {
		suffix = " " + annotation + " " + renderRule(1)
	}
	available := width - lipgloss.Width(suffix)
	prefix := renderRule(1) + " " + truncateLine(title, available-3) + " "
	return prefix + renderRule(max(available-lipgloss.Width(prefix), 0)) + suffix
}

// formatVisibleRange returns the range of visible rows, or "" if all or none are visible.
func formatVisibleRange(offset, visibleCount, rowCount int) string {
	if visibleCount >= rowCount || visibleCount == 0 {
		return ""
	}
	return fmt.Sprintf("%d–%d of %d", offset+1, offset+visibleCount, rowCount)
}

// renderQuotedBlock returns all of an untrusted text behind a gutter, so that it cannot be
// mistaken for the program's own output. A width of 0 disables wrapping.
func renderQuotedBlock(text string, width int) []string {
	lineStart := styleFaint.render(lineStartGutter)
	continuation := styleFaint.render(continuationGutter)
	var rows []string
	for line := range strings.Lines(strings.ReplaceAll(sanitize.Text(text), "\t", "    ")) {
		remaining := strings.TrimSuffix(line, "\n")
		for gutter := lineStart; ; gutter = continuation {
			end := len(remaining)
			if width > 0 {
				end = findWrapOffset(remaining, width-gutterWidth)
			}
			rows = append(rows, gutter+remaining[:end])
			remaining = remaining[end:]
			if remaining == "" {
				break
			}
		}
	}
	return rows
}

// findWrapOffset returns how many bytes of text fit in width cells, preferring to break after a
// space. It is positive for non-empty text. Unlike lipgloss.Wrap, wrapping with it drops no space.
func findWrapOffset(text string, width int) int {
	wordStart := 0
	for offset := 0; offset < len(text); {
		cluster, clusterWidth := ansi.FirstGraphemeCluster(text[offset:], ansi.GraphemeWidth)
		if utf8.RuneCountInString(cluster) > 1 {
			// Some terminals draw each rune of a cluster separately, which must not push text past the edge.
			separateWidth := 0
			for index, character := range cluster {
				separateWidth += ansi.StringWidth(string(character))
				if offset == 0 && index > 0 && separateWidth > width {
					return index
				}
			}
			clusterWidth = max(clusterWidth, separateWidth)
		}
		width -= clusterWidth
		if width < 0 && offset > 0 {
			if wordStart > 0 {
				return wordStart
			}
			return offset
		}
		offset += len(cluster)
		if cluster == " " {
			wordStart = offset
		}
	}
	return len(text)
}
