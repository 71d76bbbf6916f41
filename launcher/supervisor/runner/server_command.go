package runner

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"teams/internal/proc"
)

// No agent reports whether a background command is expected to exit, so that is inferred here. A
// command that is not recognized as a server is awaited, which delays a run but never ends one early.
// The patterns are compiled on use, because background commands are rare.
const (
	// commandStart matches the start of a simple command, with its variable assignments and wrappers.
	commandStart = `(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|exec|nohup|env|npx|bunx)\s+)*`
	commandEnd   = `\s*(?:$|[;&|)>\n]|\d>|\s-)`
	// finitePattern matches a command that ends by itself, even if it starts a server meanwhile.
	finitePattern = `(?i)\b(?:tests?|pytest|jest|vitest|playwright|cypress|rspec|e2e|check|verify|bench|lint|` +
		`(?:run|make)\s+ci|timeout|kill)\b` +
		`|^sleep\s+[\d.]+\s*(?:$|(?:&&|;)\s*(?:echo|touch)\b)`
	// endlessPattern matches a command that runs until it is killed.
	endlessPattern = `\s--watch(?:All)?(?:\s|$)|` + commandStart +
		`(?:sleep\s+(?:inf|infinity|[6-9]\d\d|\d{4,})\s*$|tail\s+-[fF]\s[^|]*$|nodemon\b|while\s+(?:true|:)\s*[;\n])`
	// endlessExceptionPattern matches a command that endlessPattern matches, but that ends on a condition.
	endlessExceptionPattern = `\b(?:break|exit|timeout|gh|kubectl)\b`
	// serverPattern matches the usual commands that start a development server.
	serverPattern = commandStart + `(?:(?:npm|pnpm|yarn|bun)\s+(?:run\s+)?(?:dev|start|serve|watch|preview)|vite|next\s+dev)` + commandEnd +
		`|\s-m\s+http\.server\b|\brunserver\b`
	// serverDescriptionPattern matches a model's description, such as "Start the dev server".
	serverDescriptionPattern = `(?i)^(?:(?:start|run|launch)(?:ing)?\s+(?:[\w.-]+\s+){0,3}|dev(?:elopment)?\s+)server` +
		`(?:\s+(?:in|on)\s.*)?\.?$`
)

func matchPattern(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func isFiniteCommand(command string) bool { return matchPattern(finitePattern, command) }

// isServerCommand reports whether command, which a model gave description, is a server or a watcher.
func isServerCommand(command, description string) bool {
	switch {
	case command == "":
		return false
	case matchPattern(endlessPattern, command):
		return !matchPattern(endlessExceptionPattern, command)
	case isFiniteCommand(command):
		return false
	}
	return matchPattern(serverPattern, command) || matchPattern(serverDescriptionPattern, description) && !isFiniteCommand(description)
}

// isCommandListening reports whether a descendant of this process that runs command, or one of its
// own descendants, listens on a TCP port.
func (a *attempt) isCommandListening(command string) bool {
	var pids []int
	for _, pid := range a.listCommandProcesses(command) {
		pids = append(append(pids, pid), proc.ListDescendants(pid, nil)...)
	}
	return slices.ContainsFunc(pids, func(pid int) bool { return proc.IsListening(a.ctx, pid) })
}

// listCommandProcesses returns the descendants of this process whose arguments contain command.
func (a *attempt) listCommandProcesses(command string) []int {
	// A shell may have replaced itself with the last simple command, and an agent quotes the rest in its own way.
	parts := strings.FieldsFunc(command, func(character rune) bool { return strings.ContainsRune(";&|<>'\"\\\n", character) })
	if len(parts) == 0 {
		return nil
	}
	longestPart := strings.TrimSpace(slices.MaxFunc(parts, func(left, right string) int { return len(left) - len(right) }))
	return slices.DeleteFunc(proc.ListDescendants(cmp.Or(a.config.AdoptedPID, os.Getpid()), nil), func(pid int) bool {
		return longestPart == "" || !strings.Contains(strings.Join(proc.ReadArgs(pid), " "), longestPart)
	})
}
