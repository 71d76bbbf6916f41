package settings

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"teams/team"
)

// ReadTaskImport parses a backlog in YAML, JSON or JSON Lines from input, which
// name identifies in errors. Only Tasks is set in the result.
func ReadTaskImport(input io.Reader, name string) (*TeamFile, error) {
	source, err := readSource(input, name)
	if err != nil {
		return nil, err
	}
	documents, err := parseBacklog(source)
	if err != nil {
		return nil, err
	}
	entries := &yaml.Node{Kind: yaml.SequenceNode}
	for _, document := range documents {
		if document.Kind == yaml.ScalarNode {
			return nil, source.errorf(document.Line, "expected a list of tasks; in YAML, start each with \"- \"")
		}
		entries.Content = append(entries.Content, listBacklogEntries(document)...)
	}
	for _, entry := range entries.Content {
		convertIssue(entry)
	}
	file := &TeamFile{source: source}
	nodeDecoder := decoder{sourceFile: source, remainingBytes: maxExpandedBytes}
	if err := nodeDecoder.decodeNode(entries, reflect.ValueOf(&file.spec.Tasks).Elem(), "tasks"); err != nil {
		return nil, err
	}
	if err := file.parseTasks(); err != nil {
		return nil, err
	}
	team.AssignImportIDs(file.Tasks)
	return file, nil
}

// parseBacklog returns the top-level values of source. Text that starts like JSON
// but is not is YAML in flow style, unless the file's extension says otherwise.
func parseBacklog(source *sourceFile) ([]*yaml.Node, error) {
	trimmed := bytes.TrimSpace(source.text)
	isJSONFile := slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(source.path)))
	if isJSONFile || bytes.HasPrefix(trimmed, []byte("[")) || bytes.HasPrefix(trimmed, []byte("{")) {
		documents, err := parseJSONValues(source)
		if err == nil || isJSONFile || len(documents) > 0 {
			return documents, err
		}
	}
	root, err := parseYAML(source, source.text)
	if root == nil {
		return nil, err
	}
	return []*yaml.Node{root}, nil
}

// parseJSONValues converts a stream of JSON values to nodes, so that one decoder serves
// every format. With an error, it returns the values that precede it.
func parseJSONValues(source *sourceFile) ([]*yaml.Node, error) {
	input := jsontext.NewDecoder(bytes.NewReader(source.text), jsontext.AllowInvalidUTF8(true))
	var documents, open []*yaml.Node
	for tokenCount := 0; tokenCount <= 2*maxYAMLSeparators; tokenCount++ {
		token, err := input.ReadToken()
		if err == io.EOF { // an unexpected EOF is wrapped, and is an error
			return documents, nil
		}
		if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return documents, source.errorf(source.findLine(syntaxErr.ByteOffset), "invalid JSON: %w", syntaxErr.Err)
		}
		if err != nil {
			return documents, source.errorf(source.findLine(input.InputOffset()), "invalid JSON: %w", err)
		}
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: source.findLine(input.InputOffset() - 1)}
		switch token.Kind() {
		case '{':
			node.Kind = yaml.MappingNode
			open = append(open, node)
			continue
		case '[':
			node.Kind = yaml.SequenceNode
			open = append(open, node)
			continue
		case '}', ']':
			node = open[len(open)-1]
			open = open[:len(open)-1]
		case '"':
			node.Style = yaml.DoubleQuotedStyle
			node.Value = token.String()
		case 'n':
			node.Tag = "!!null"
		default:
			node.Value = token.String()
		}
		if len(open) == 0 {
			documents = append(documents, node)
		} else {
			open[len(open)-1].Content = append(open[len(open)-1].Content, node)
		}
	}
	return nil, source.errorf(0, "the file has too many JSON values; a team has at most %d tasks", team.MaxTasks)
}

// listBacklogEntries returns the items of a list or of a mapping's tasks key, or else document itself.
func listBacklogEntries(document *yaml.Node) []*yaml.Node {
	if tasks := findValue(document, "tasks"); tasks != nil {
		if isNull(tasks) {
			return nil
		}
		document = tasks
	}
	if document.Kind == yaml.SequenceNode {
		return document.Content
	}
	return []*yaml.Node{document}
}

func findValue(mapping *yaml.Node, key string) *yaml.Node {
	for index := 0; mapping.Kind == yaml.MappingNode && index+1 < len(mapping.Content); index += 2 {
		if normalize(mapping.Content[index].Value) == key {
			return mapping.Content[index+1]
		}
	}
	return nil
}

// convertIssue rewrites an entry of `gh issue list --json` as a task. It drops
// the issue's other fields, such as labels, and keeps the keys of a task.
func convertIssue(entry *yaml.Node) {
	hasNumber := findValue(entry, "number") != nil
	if !hasNumber && findValue(entry, "title") == nil || findValue(entry, "subject") != nil {
		return
	}
	var converted []*yaml.Node
	for pair := range slices.Chunk(entry.Content, 2) {
		key, value := pair[0], pair[1]
		switch name := normalize(key.Value); {
		case name == "title":
			key.Value = "subject"
		case name == "body":
			key.Value = "description"
		case name == "number":
			key.Value = "key"
			value = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: "issue-" + value.Value, Line: value.Line}
		case hasNumber && !slices.Contains(listKeys(reflect.TypeFor[taskSpec]()), key.Value):
			continue
		}
		converted = append(converted, key, value)
	}
	entry.Content = converted
}
