package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FindFirstProgram returns the source text of the word that names the first program
// that commandLine runs. It returns "" if that cannot be known without running
// anything: the line starts with another construct, or the word has a substitution.
func FindFirstProgram(commandLine string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(commandLine), "")
	if err != nil || len(file.Stmts) == 0 {
		return ""
	}
	command := file.Stmts[0].Cmd
	for {
		binary, isBinary := command.(*syntax.BinaryCmd)
		if !isBinary {
			break
		}
		command = binary.X.Cmd
	}
	call, isCall := command.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 || len(call.Assigns) > 0 {
		return ""
	}
	word := commandLine[call.Args[0].Pos().Offset():call.Args[0].End().Offset()]
	if strings.ContainsAny(word, "`(") {
		return ""
	}
	return word
}
