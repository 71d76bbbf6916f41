package agent

import "strings"

// CallKind classifies a tool call independently of the agent that makes it.
type CallKind string

// The kinds that all agents share. The kind of any other tool is its name.
const (
	Shell CallKind = "shell" // the subject is the command line
	Edit  CallKind = "edit"  // the subject is the absolute path
)

// BuildCallKey returns the identifier of a tool call. It does not depend on the agent,
// on the call's description or on the whitespace in subject.
func BuildCallKey(kind CallKind, subject string) string {
	return string(kind) + " " + strings.Join(strings.Fields(subject), " ")
}
