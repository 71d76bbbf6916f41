package tmux

import (
	"iter"
	"strings"
	"unicode"
)

// Limits on one invocation of the tmux client. Beyond either, it fails with "command too long".
const (
	maxCallBytes = 16_000 // the message that carries the arguments is 16 KB
	maxCallArgs  = 1000   // enforced from tmux 3.7
)

// command is one tmux command and its arguments, unescaped.
type command []string

// commandGroup is a sequence of commands that must be sent in one call. The server
// handles no process exit during a call, so a pane cannot close between them.
type commandGroup []command

// buildArgs returns the client arguments that run commands in one call.
func buildArgs(commands []command) []string {
	var args []string
	for index, current := range commands {
		if index > 0 {
			args = append(args, ";")
		}
		for _, word := range current {
			if prefix, found := strings.CutSuffix(word, ";"); found { // a trailing ";" would end the command
				word = prefix + `\;`
			}
			args = append(args, word)
		}
	}
	return args
}

// batchCommands packs groups, in order, into the fewest calls within maxCallBytes and maxCallArgs.
func batchCommands(groups []commandGroup) iter.Seq[[]command] {
	return func(yield func([]command) bool) {
		var batch []command
		var batchBytes, batchArgs int
		for _, group := range groups {
			args := append(buildArgs(group), ";")
			groupBytes := len(args) // one NUL terminator each
			for _, arg := range args {
				groupBytes += len(arg)
			}
			exceedsLimit := batchBytes+groupBytes > maxCallBytes || batchArgs+len(args) > maxCallArgs
			if exceedsLimit && len(batch) > 0 {
				if !yield(batch) {
					return
				}
				batch = nil
				batchBytes, batchArgs = 0, 0
			}
			batch = append(batch, group...)
			batchBytes += groupBytes
			batchArgs += len(args)
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// sanitizeName replaces each character that may be special in a tmux target or format with "_".
func sanitizeName(name string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || unicode.In(char, unicode.Letter, unicode.Digit, unicode.Mark) {
			return char
		}
		return '_'
	}, name)
}
