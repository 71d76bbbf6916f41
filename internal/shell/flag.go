package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// FindFlagValue returns the value that script passes with flag, before its own arguments, or "" if it passes none.
// It expands variables from env and from the script's top-level assignments, and runs nothing.
func FindFlagValue(script, flag string, env []string) (string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return "", fmt.Errorf("parse script: %w", err)
	}
	env = slices.Clone(env)
	expandWord := func(word *syntax.Word) (string, error) {
		return expand.Literal(&expand.Config{Env: expand.ListEnviron(env...), NoUnset: true}, word)
	}
	var values []string
	var errs []error
	searchWords := func(words []*syntax.Word) {
		followsArguments := false
		for index, word := range words {
			source := strings.Trim(getSource(script, word), `"'`)
			followsArguments = followsArguments || source == "$@" || source == "${@}" || source == "$*"
			if source == flag && index+1 < len(words) {
				word = words[index+1]
			} else if !strings.HasPrefix(source, flag+"=") {
				continue
			}
			value, err := expandWord(word)
			if err != nil {
				errs = append(errs, fmt.Errorf("the value %.80s is known only when the script runs", getSource(script, word)))
			} else if followsArguments {
				errs = append(errs, fmt.Errorf(`%s follows "$@", so it overrides the caller's`, flag))
			}
			values = append(values, strings.TrimPrefix(value, flag+"="))
		}
	}
	for _, statement := range file.Stmts {
		syntax.Walk(statement, func(node syntax.Node) bool {
			searchWords(listWords(node))
			return true
		})
		for _, assignment := range listAssignments(statement.Cmd) {
			if assignment.Name == nil || assignment.Value == nil {
				continue
			}
			if value, err := expandWord(assignment.Value); err == nil {
				env = append(env, assignment.Name.Value+"="+value)
			}
		}
	}
	if values = slices.Compact(values); len(values) > 1 {
		errs = append(errs, errors.New("it has more than one value"))
	}
	if len(errs) > 0 {
		return "", errs[0]
	}
	return strings.Join(values, ""), nil
}

// listWords returns the words of a command or an array.
func listWords(node syntax.Node) (words []*syntax.Word) {
	switch node := node.(type) {
	case *syntax.CallExpr:
		return node.Args
	case *syntax.ArrayExpr:
		for _, element := range node.Elems {
			if element.Value != nil {
				words = append(words, element.Value)
			}
		}
	}
	return words
}

func listAssignments(command syntax.Command) []*syntax.Assign {
	switch command := command.(type) {
	case *syntax.CallExpr:
		return command.Assigns
	case *syntax.DeclClause:
		return command.Args
	}
	return nil
}
