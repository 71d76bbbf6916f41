// Package shell quotes and parses shell command lines.
package shell

import "strings"

// Quote returns word as one literal POSIX shell word. Unlike syntax.Quote of
// mvdan.cc/sh it accepts newlines and tabs, which paths and prompts can contain.
func Quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Join returns the command line that runs argv with no expansion.
func Join(argv []string) string {
	words := make([]string, len(argv))
	for index, word := range argv {
		words[index] = Quote(word)
	}
	return strings.Join(words, " ")
}
