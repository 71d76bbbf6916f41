package mcpserver

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/sanitize"
)

// The limits of a dialog in Claude Code 2.1.358. It truncates a message after four lines,
// or fewer in a short pane. A field's list of choices scrolls and has no maximum length,
// but each choice is one short line.
const (
	maxMessageLines = 4
	minPaneRows     = 17 // the height that shows maxMessageLines
	maxChoiceWidth  = 48
	minPaneColumns  = 30 // in a narrower pane the choices overlap
)

// The prefixes of the rows of a member's text. They prevent a row from imitating a choice,
// and distinguish a new line from a wrapped one.
const (
	newLinePrefix      = "│ "
	continuationPrefix = "↳ "
)

// paneSize is the size of the lead's pane.
type paneSize struct{ columns, rows int }

func (s paneSize) getMessageWidth() int { return s.columns - 6 }

func (s paneSize) getChoiceWidth() int {
	if s.columns < 60 { // the list moves below the field's title
		return s.columns - 16
	}
	return min(s.columns-22, maxChoiceWidth)
}

// wrapText splits text into rows of at most width columns, which the dialog shows
// unmodified. With preserveSpaces, the space at which a line wraps is visible too.
func wrapText(text string, width int, preserveSpaces bool) (rows []string) {
	contentWidth := width - measureWidth(newLinePrefix) - 1 // formatRow may append one character
	for line := range strings.SplitSeq(sanitize.Text(strings.TrimRight(text, "\n")), "\n") {
		remainder := escapeInvisible(line)
		for prefix := newLinePrefix; ; prefix = continuationPrefix {
			end := findWrapIndex(remainder, contentWidth)
			content := string(remainder[:end])
			remainder = remainder[end:]
			if !preserveSpaces {
				content = strings.Trim(content, " ")
			}
			rows = append(rows, formatRow(prefix, content))
			if len(remainder) == 0 {
				break
			}
		}
	}
	return rows
}

// findWrapIndex returns the number of runes of text that go in a row of maxWidth columns.
// It wraps at a word boundary, unless that would leave most of the row empty.
func findWrapIndex(text []rune, maxWidth int) int {
	var width, wordStart int
	for index, char := range text {
		width += measureRuneWidth(char)
		if width > maxWidth && index > 0 {
			if wordStart > index/3 {
				return wordStart
			}
			return index
		}
		if char == ' ' {
			wordStart = index + 1
		}
	}
	return len(text)
}

// formatRow returns content in a form that Claude Code does not quote. It quotes a choice
// that has a leading, trailing or double space, or that ends in " or …, and the escapes
// would push the end of the row out of view.
func formatRow(prefix, content string) string {
	if content == "" {
		return strings.TrimSpace(prefix)
	}
	original := []rune(content)
	isSpaceOrEdge := func(index int) bool { return index < 0 || index >= len(original) || original[index] == ' ' }
	formatted := slices.Clone(original)
	for index := range original {
		if isSpaceOrEdge(index) && (isSpaceOrEdge(index-1) || isSpaceOrEdge(index+1)) {
			formatted[index] = '·'
		}
	}
	if last := original[len(original)-1]; last == '"' || last == '…' {
		formatted = append(formatted, '│')
	}
	return prefix + string(formatted)
}

// escapeInvisible replaces the characters that would render as nothing or as a space.
func escapeInvisible(line string) (escaped []rune) {
	const brailleBlank = '\u2800'
	for _, char := range line {
		switch {
		case char == '\t':
			escaped = append(escaped, '⇥')
		case !unicode.IsPrint(char), char == brailleBlank,
			unicode.In(char, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			escaped = append(escaped, []rune(fmt.Sprintf("<U+%04X>", char))...)
		default:
			escaped = append(escaped, char)
		}
	}
	return escaped
}

// measureRuneWidth returns an upper bound, because terminals differ on which characters combine.
func measureRuneWidth(char rune) int {
	if char <= unicode.MaxASCII {
		return 1
	}
	return max(1, ansi.StringWidth(string(char)))
}

func measureWidth(text string) (width int) {
	for _, char := range text {
		width += measureRuneWidth(char)
	}
	return width
}

func fitsWidth(rows []string, width int) bool {
	return !slices.ContainsFunc(rows, func(row string) bool { return measureWidth(row) > width })
}
