package settings

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"teams/internal/logging"
)

// markdownFile is an agent definition, a skill or a command: optional YAML front matter, and a body.
type markdownFile struct {
	*sourceFile
	hasFrontMatter bool
	fields         map[string]*yaml.Node
	body           string
}

func readMarkdownFile(path string) (*markdownFile, error) {
	source, err := readSourceFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(source.text), "\r\n", "\n"))
	file := &markdownFile{sourceFile: source, fields: map[string]*yaml.Node{}, body: text}
	var header strings.Builder
	offset := 0
	for line := range strings.Lines(text) {
		isFirstLine := offset == 0
		offset += len(line)
		switch isDelimiter := strings.TrimRight(line, " \t\n") == "---"; {
		case isFirstLine && !isDelimiter:
			return file, nil
		case isFirstLine:
		case isDelimiter:
			file.hasFrontMatter = true
			file.body = strings.TrimSpace(text[offset:])
			file.parseFields(header.String())
			return file, nil
		default:
			header.WriteString(line)
		}
	}
	return file, nil
}

// parseFields accepts what Claude Code accepts: a repeated key has its last value, and a value
// that is invalid YAML, such as * or text with an unquoted ": ", is a string.
func (f *markdownFile) parseFields(header string) {
	if f.addMapping(header) {
		return
	}
	for _, entry := range splitTopLevelEntries(header) {
		if !f.addMapping(entry) {
			key, value, _ := strings.Cut(entry, ":")
			f.fields[strings.Trim(key, ` "'`)] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(value)}
		}
	}
}

// addMapping adds the entries of text to f.fields, and reports whether text is a YAML mapping.
func (f *markdownFile) addMapping(text string) bool {
	root, err := parseYAML(f.sourceFile, []byte(text))
	if err != nil || root == nil || root.Kind != yaml.MappingNode {
		return false
	}
	for index := 0; index+1 < len(root.Content); index += 2 {
		f.fields[root.Content[index].Value] = resolveAlias(root.Content[index+1])
	}
	return true
}

// splitTopLevelEntries splits header before each line that starts with a key.
func splitTopLevelEntries(header string) []string {
	var entries []string
	startOffset, offset := 0, 0
	for line := range strings.Lines(header) {
		if offset > 0 && !strings.ContainsAny(line[:1], " \t\n-#]}") {
			entries = append(entries, header[startOffset:offset])
			startOffset = offset
		}
		offset += len(line)
	}
	return append(entries, header[startOffset:])
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// getString returns the value of key, or "" unless it is a scalar.
func (f *markdownFile) getString(key string) string {
	node := f.fields[key]
	if node == nil || node.Kind != yaml.ScalarNode || isNull(node) {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

// getNames returns the names in the value of key, which is a string or a list of strings.
func (f *markdownFile) getNames(key string) []string {
	node := f.fields[key]
	if node == nil || node.Kind != yaml.SequenceNode {
		return splitNames(f.getString(key))
	}
	var names []string
	for _, item := range node.Content {
		names = append(names, splitNames(resolveAlias(item).Value)...)
	}
	return names
}

// splitNames splits text at the commas and white space outside parentheses, as in "Read, Agent(worker, scout)".
func splitNames(text string) []string {
	var names []string
	var depth, startIndex int
	for index, character := range text + "," {
		switch {
		case character == '(':
			depth++
		case character == ')':
			depth--
		case strings.ContainsRune(", \t\n", character) && (depth <= 0 || index == len(text)):
			if index > startIndex {
				names = append(names, text[startIndex:index])
			}
			startIndex = index + 1
		}
	}
	return names
}

// getJSON returns the value of key as JSON, or nil if key is absent.
func (f *markdownFile) getJSON(key string) (jsontext.Value, error) {
	node := f.fields[key]
	if node == nil {
		return nil, nil
	}
	var value any // the value belongs to Claude Code, and is only converted
	if err := node.Decode(&value); err != nil {
		return nil, f.errorf(0, "%s: %w", key, err)
	}
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, f.errorf(0, "%s: %w", key, err)
	}
	return data, nil
}

// listMarkdownFiles returns the .md files at or below path, following symlinks. It skips unreadable entries.
func listMarkdownFiles(path string) []string {
	var paths []string
	visitedDirectories := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			if !isNotExist(err) {
				logging.DebugOnError(err, "stat Markdown file")
			}
		case info.Mode().IsRegular() && strings.EqualFold(filepath.Ext(path), ".md"):
			paths = append(paths, path)
		case info.IsDir() && !visitedDirectories[resolveDirectory(path)]:
			visitedDirectories[resolveDirectory(path)] = true
			for _, entry := range listEntries(path) {
				visit(filepath.Join(path, entry.Name()))
			}
		}
	}
	visit(path)
	return paths
}

// listEntries returns the entries of directory, or none if it cannot be read.
func listEntries(directory string) []fs.DirEntry {
	entries, err := os.ReadDir(directory)
	if !isNotExist(err) {
		logging.DebugOnError(err, "list directory")
	}
	return entries
}

// getNamespace returns the directories from root to the file at path, each followed by a colon.
func getNamespace(root, path string) string {
	relativePath, found := strings.CutPrefix(filepath.Dir(path), root+"/")
	if !found {
		return ""
	}
	return strings.ReplaceAll(relativePath, "/", ":") + ":"
}

func getFileStem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}
