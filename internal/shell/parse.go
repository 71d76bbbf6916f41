package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ErrNotLiteral means that the shell would do more with a command line than remove its quotes.
var ErrNotLiteral = errors.New("command line is not one simple command of literal words")

// Split is the inverse of Join: it returns the argv that commandLine runs. It returns
// ErrNotLiteral if commandLine has an expansion, assignment, redirection or operator.
func Split(commandLine string) ([]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(commandLine), "")
	if err != nil {
		return nil, fmt.Errorf("parse command line: %w", err)
	}
	if len(file.Stmts) != 1 {
		return nil, ErrNotLiteral
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return nil, ErrNotLiteral
	}
	argv := make([]string, len(call.Args))
	for index, word := range call.Args {
		var value strings.Builder
		if !writeUnquoted(&value, word.Parts, false) {
			return nil, ErrNotLiteral
		}
		argv[index] = value.String()
	}
	return argv, nil
}

// writeUnquoted writes parts to value without their quotes, and reports whether all are literal.
func writeUnquoted(value *strings.Builder, parts []syntax.WordPart, inDoubleQuotes bool) bool {
	for _, part := range parts {
		isLiteral := false
		switch part := part.(type) {
		case *syntax.Lit:
			isLiteral = writeUnescaped(value, part.Value, inDoubleQuotes)
		case *syntax.SglQuoted:
			value.WriteString(part.Value)
			isLiteral = !part.Dollar
		case *syntax.DblQuoted:
			isLiteral = !part.Dollar && writeUnquoted(value, part.Parts, true)
		}
		if !isLiteral {
			return false
		}
	}
	return true
}

// writeUnescaped writes text to value without its escaping backslashes. It returns
// false if text has a character that can start a glob, brace or tilde expansion.
func writeUnescaped(value *strings.Builder, text string, inDoubleQuotes bool) bool {
	for index := 0; index < len(text); index++ {
		isEscape := text[index] == '\\' && index+1 < len(text)
		switch {
		case isEscape && (!inDoubleQuotes || strings.IndexByte("$`\"\\", text[index+1]) >= 0):
			index++
		case !inDoubleQuotes && strings.IndexByte("*?[{~", text[index]) >= 0:
			return false
		}
		value.WriteByte(text[index])
	}
	return true
}
