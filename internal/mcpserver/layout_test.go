package mcpserver

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWrapTextPreservesEveryCharacterWithinWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"a", "word", " ", "  ", `"`, "…", "世", "\n", "👍", `\`}
	markerRemover := strings.NewReplacer(newLinePrefix, "", continuationPrefix, "", "│", "", "·", " ")
	for range 500 {
		text := "a"
		for range random.IntN(80) {
			text += fragments[random.IntN(len(fragments))]
		}
		text += "z"
		width := 14 + random.IntN(40)
		reconstructed := ""
		for _, row := range wrapText(text, width, true) {
			lastRune, _ := utf8.DecodeLastRuneInString(row)
			if measureWidth(row) > width || strings.Contains(row, "  ") || strings.ContainsRune(` "…`, lastRune) {
				t.Fatalf("at width %d the dialog would truncate or quote %q", width, row)
			}
			if strings.HasPrefix(row, "│") {
				reconstructed += "\n"
			}
			reconstructed += markerRemover.Replace(row)
		}
		if reconstructed != "\n"+text {
			t.Fatalf("%q is displayed as %q", text, reconstructed)
		}
	}
}

func TestWrapTextEscapesInvisibleCharacters(t *testing.T) {
	actual := wrapText("a\x1b[2K\tb\u200b\u00a0\u202e", 60, true)
	if expected := []string{`│ a\x1b[2K⇥b<U+200B><U+00A0>\u202e`}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
