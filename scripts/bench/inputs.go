package main

import (
	cryptorand "crypto/rand"
	"math/rand/v2"
	"strings"
)

// generateText returns about byteCount bytes, including characters that JSON and terminals must escape.
func generateText(random *rand.Rand, byteCount int) string {
	vocabulary := []string{"the", "limiter", "token", "refresh", "fails", "when", "internal/api/handler.go:142", "`go test ./...`",
		`"quoted"`, "naïve", "世界", "🙂", "<b>", "a\\b", "and", "retry", "after", "timeout", "cache", "done.\n"}
	words := []string{"See"}
	for length := 0; length < byteCount; {
		word := vocabulary[random.IntN(len(vocabulary))]
		words = append(words, word)
		length += len(word) + 1
	}
	return strings.Join(words, " ")
}

// newMarker returns a unique alphanumeric string.
func newMarker() string { return "w" + strings.ToLower(cryptorand.Text()[:10]) }
