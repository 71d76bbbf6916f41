// Package sanitize makes text from users and agents safe to print on a terminal.
package sanitize

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes every control character in text except newline and tab; ESC becomes \x1b.
// Nothing is hidden, so the command that a user approves is the command that runs.
// CRLF becomes a newline, and invalid UTF-8 becomes U+FFFD.
func Text(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var escaped strings.Builder
	for _, character := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case !needsEscape(character):
			escaped.WriteRune(character)
		case character < 0x100:
			fmt.Fprintf(&escaped, `\x%02x`, character)
		default:
			fmt.Fprintf(&escaped, `\u%04x`, character)
		}
	}
	return escaped.String()
}

// needsEscape reports whether a terminal would interpret character instead of displaying it.
func needsEscape(character rune) bool {
	if character < utf8.RuneSelf {
		return character < ' ' && character != '\n' && character != '\t' || character == 0x7f
	}
	return unicode.IsControl(character) || unicode.Is(unicode.Bidi_Control, character) || character == '\u2028' || character == '\u2029'
}

// Line is Text with each run of white space collapsed to one space. A result longer
// than maxRunes is truncated to that length and ends in "…".
func Line(text string, maxRunes int) string {
	maxBytes := utf8.UTFMax * (maxRunes + 1) // any text of this size exceeds maxRunes
	collapsed := make([]byte, 0, min(len(text), maxBytes))
	for word := range strings.FieldsSeq(text) {
		if len(collapsed) > 0 {
			collapsed = append(collapsed, ' ')
		}
		collapsed = append(collapsed, word[:min(len(word), maxBytes)]...)
		if len(collapsed) >= maxBytes {
			break
		}
	}
	line := Text(string(collapsed))
	if utf8.RuneCountInString(line) > maxRunes {
		return string([]rune(line)[:max(maxRunes-1, 0)]) + "…"
	}
	return line
}
