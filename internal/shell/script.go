package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScriptBytes bounds the work of the parser, which is recursive.
const maxScriptBytes = 128 << 10

// Script is what a command line would run and open.
type Script struct {
	// Commands has every simple command, including those in substitutions and compound commands.
	Commands []Command
	// Inputs and Outputs are the files of the redirections, without /dev/null and the standard streams.
	Inputs, Outputs []Word
	// IsOpaque is true if the command line is invalid, or has effects that the other fields omit.
	IsOpaque bool
}

// Command is a simple command. It has at least one word.
type Command struct {
	Assignments []string // NAME=value, as written
	Words       []Word
}

// Word is one word of a command line.
type Word struct {
	Source string // as written
	Value  string // without quotes; equal to Source if the word is neither literal nor a glob
	// IsLiteral is true if the shell passes Value unchanged.
	IsLiteral bool
	// IsGlob is true if the only expansion is of unquoted * and ? characters.
	IsGlob bool
}

// ParseScript analyses commandLine as Bash.
func ParseScript(commandLine string) Script {
	if len(commandLine) > maxScriptBytes {
		return Script{IsOpaque: true}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(commandLine), "")
	if err != nil {
		return Script{IsOpaque: true}
	}
	// The parser treats a carriage return as a space, and Bash does not.
	script := Script{IsOpaque: strings.ContainsAny(commandLine, "\r\x00")}
	syntax.Walk(file, func(node syntax.Node) bool {
		script.addNode(commandLine, node)
		return true
	})
	return script
}

func (s *Script) addNode(commandLine string, node syntax.Node) {
	switch node := node.(type) {
	case *syntax.CallExpr:
		s.addCommand(commandLine, node)
	case *syntax.Redirect:
		s.addRedirection(node, newWord(commandLine, node.Word))
	case *syntax.ParamExp: // any other form can assign a variable or evaluate its value
		source := getSource(commandLine, node)
		isPlain := node.Param != nil && (source == "$"+node.Param.Value || source == "${"+node.Param.Value+"}")
		s.IsOpaque = s.IsOpaque || !isPlain
	case nil, *syntax.File, *syntax.Stmt, *syntax.Comment, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause,
		*syntax.TimeClause, *syntax.Assign, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted,
		*syntax.CmdSubst, *syntax.ProcSubst:
	default:
		s.IsOpaque = true
	}
}

func (s *Script) addCommand(commandLine string, call *syntax.CallExpr) {
	if len(call.Args) == 0 { // an assignment such as PATH=. changes the later commands
		s.IsOpaque = true
		return
	}
	var command Command
	for _, assignment := range call.Assigns {
		command.Assignments = append(command.Assignments, getSource(commandLine, assignment))
	}
	for _, word := range call.Args {
		command.Words = append(command.Words, newWord(commandLine, word))
	}
	s.IsOpaque = s.IsOpaque || !command.Words[0].IsLiteral
	s.Commands = append(s.Commands, command)
}

func (s *Script) addRedirection(redirection *syntax.Redirect, target Word) {
	operator := redirection.Op
	isDuplication := operator == syntax.DplIn || operator == syntax.DplOut
	switch {
	case redirection.N != nil && strings.HasPrefix(redirection.N.Value, "{"): // assigns a variable
		s.IsOpaque = true
	case operator == syntax.Hdoc, operator == syntax.DashHdoc, operator == syntax.WordHdoc:
	case isDuplication && target.IsLiteral && strings.Trim(target.Value, "0123456789-") == "" && len(target.Value) == 1:
	case target.Value == "/dev/null", target.Value == "/dev/stdout", target.Value == "/dev/stderr":
	case operator == syntax.RdrIn:
		s.Inputs = append(s.Inputs, target)
	default:
		s.Outputs = append(s.Outputs, target)
	}
}

func getSource(commandLine string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(commandLine))
	return commandLine[min(int(node.Pos().Offset()), end):end]
}

func newWord(commandLine string, word *syntax.Word) Word {
	source := getSource(commandLine, word)
	var value strings.Builder
	isGlob := false
	for index, part := range word.Parts {
		text, isText := part.(*syntax.Lit)
		if !isText || strings.Contains(text.Value, `\`) {
			if !writeUnquoted(&value, []syntax.WordPart{part}, false) {
				return Word{Source: source, Value: source}
			}
			continue
		}
		// The tilde of HEAD~1 and the braces of HEAD@{1} are not expanded.
		hasBraceExpansion := strings.Contains(text.Value, "{") && (strings.Contains(source, ",") || strings.Contains(source, ".."))
		hasTildeExpansion := index == 0 && strings.HasPrefix(text.Value, "~") || strings.Contains(text.Value, "=~")
		if hasBraceExpansion || hasTildeExpansion || strings.Contains(text.Value, "[") {
			return Word{Source: source, Value: source}
		}
		isGlob = isGlob || strings.ContainsAny(text.Value, "*?")
		value.WriteString(text.Value)
	}
	return Word{Source: source, Value: value.String(), IsLiteral: !isGlob, IsGlob: isGlob}
}

// ListValues returns the Value of each word.
func (c Command) ListValues() []string {
	values := make([]string, len(c.Words))
	for index, word := range c.Words {
		values[index] = word.Value
	}
	return values
}

// String returns the command as written, with single spaces and without redirections.
func (c Command) String() string {
	parts := append([]string{}, c.Assignments...)
	for _, word := range c.Words {
		parts = append(parts, word.Source)
	}
	return strings.Join(parts, " ")
}
