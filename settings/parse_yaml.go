package settings

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"teams/internal/sanitize"
	"teams/team"
)

// maxYAMLSeparators allows 25 separators for each of team.MaxTasks tasks. The parser needs
// about 600 bytes for each node and has no limit of its own on their number.
const maxYAMLSeparators = 25 * team.MaxTasks

// parseYAML returns the root node of the only document in text, or nil if text has no
// content. text must have the same line numbers as source.
func parseYAML(source *sourceFile, text []byte) (*yaml.Node, error) {
	if count := countYAMLSeparators(text); count > maxYAMLSeparators {
		return nil, source.errorf(0, "the file has %d YAML separators (commas, colons, list markers and brackets), which exceeds "+
			"the limit of %d; a team has at most %d tasks and %d members", count, maxYAMLSeparators, team.MaxTasks, team.MaxMembers)
	}
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		return nil, newSyntaxError(source, err)
	}
	var root *yaml.Node
	for _, document := range documents {
		if isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, source.errorf(document.Line, "a second YAML document starts here; remove the ---")
		}
		root = document.Content[0]
	}
	return root, nil
}

// countYAMLSeparators returns an upper bound on the number of collection entries in text,
// without parsing it: each entry needs a separator. Those inside strings are counted too.
func countYAMLSeparators(text []byte) int {
	count := 0
	for index, character := range text {
		switch character {
		case ',', ':', '[', '{':
			count++
		case '-', '?':
			// These are indicators only before white space or a line break, which may be non-ASCII.
			if index+1 == len(text) || text[index+1] <= ' ' || text[index+1] > '~' {
				count++
			}
		}
	}
	return count
}

func newSyntaxError(source *sourceFile, err error) error {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return source.errorf(0, "%w", err)
	}
	cause := sanitize.Line(loadErr.Message, 200)
	if loadErr.ContextMsg != "" && loadErr.ContextMark.Line != loadErr.Mark.Line {
		cause += fmt.Sprintf(" (%s from line %d)", loadErr.ContextMsg, loadErr.ContextMark.Line)
	}
	errorLine := loadErr.Mark.Line
	if errorLine == 0 {
		errorLine = source.findLine(int64(loadErr.Mark.Index))
	}
	// The parser can report an error up to two lines after its cause.
	lines := strings.Split(string(source.text), "\n")
	for lineNumber := min(errorLine, len(lines)); lineNumber > max(0, errorLine-3); lineNumber-- {
		if artifact := describePasteArtifact(lines[lineNumber-1]); artifact != "" {
			return source.errorf(errorLine, "%s; line %d %s", cause, lineNumber, artifact)
		}
	}
	return source.errorf(errorLine, `%s; check the indentation, and quote text that contains ": " or starts with punctuation`, cause)
}

// describePasteArtifact describes characters in line that come from editors and web
// pages and are invalid in YAML. It returns "" if there are none.
func describePasteArtifact(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "is indented with a tab: use spaces"
	case strings.HasPrefix(line, "```"):
		return "is a Markdown code fence: remove it"
	case strings.ContainsAny(line, "\u00a0\u202f\u3000"):
		return "contains a no-break or full-width space: use an ASCII space"
	}
	return ""
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
