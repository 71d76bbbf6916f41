package sanitize_test

import (
	"testing"

	"teams/internal/sanitize"
)

func TestTextEscapesControlCharacters(t *testing.T) {
	for text, expected := range map[string]string{
		"a\tb\r\nc 日本": "a\tb\nc 日本",
		"ls\rrm\x1b[K": `ls\x0drm\x1b[K`,
		"\u009b\u202e": `\x9b\u202e`,
		"caf\xe9":      "caf\ufffd",
	} {
		if actual := sanitize.Text(text); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestLineCollapsesWhiteSpaceAndTruncates(t *testing.T) {
	for text, expected := range map[string]string{" one\n two ": "one two", "12345678": "12345678", "日本語日本語日本語": "日本語日本語日…"} {
		if actual := sanitize.Line(text, 8); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}
