// Package team defines the domain types of a team and the rules that apply to
// them. It writes no file and runs no program: team/store persists these types,
// and internal/service applies the rules on behalf of a caller.
//
// The JSON tags are the stored format and the output of --json, so they do not
// always match the Go names.
package team
