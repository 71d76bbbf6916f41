package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"teams/internal/sanitize"
	"teams/team"
)

const (
	// maxExpandedBytes bounds the size of a document after alias expansion.
	maxExpandedBytes = 32 * team.MaxFileBytes
	// nodeOverheadBytes is what each node adds to that size, in addition to its value.
	nodeOverheadBytes = 32
	// maxMergeDepth terminates a mapping that merges itself.
	maxMergeDepth = 16
)

// position holds the line numbers of a mapping and of its keys.
type position struct {
	line     int
	keyLines map[string]int
}

// findKeyLine returns the line of key, or of the mapping if key is absent.
func (p position) findKeyLine(key string) int {
	if line, ok := p.keyLines[key]; ok {
		return line
	}
	return p.line
}

// decoder converts YAML nodes to the types in format.go. Unlike the library's decoder,
// it records line numbers, keeps each scalar verbatim (1.10, 007, no), and names keys
// rather than Go types in errors. In its methods, label names the node in an error.
type decoder struct {
	*sourceFile
	remainingBytes int // of maxExpandedBytes
}

// decodeYAML decodes text, which has the same line numbers as source, into target.
// Text with no content leaves target unchanged.
func decodeYAML[T any](source *sourceFile, text []byte, target *T) error {
	root, err := parseYAML(source, text)
	if err != nil || root == nil {
		return err
	}
	nodeDecoder := decoder{sourceFile: source, remainingBytes: maxExpandedBytes}
	return nodeDecoder.decodeNode(root, reflect.ValueOf(target).Elem(), "the file")
}

// resolveNode dereferences an alias, and subtracts the node's size from d.remainingBytes.
func (d *decoder) resolveNode(node *yaml.Node) (*yaml.Node, error) {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.remainingBytes -= nodeOverheadBytes + len(node.Value)
	if d.remainingBytes < 0 {
		return nil, d.errorf(line, "the aliases expand beyond the limit of %d MB", maxExpandedBytes>>20)
	}
	return node, nil
}

func (d *decoder) decodeNode(node *yaml.Node, target reflect.Value, label string) error {
	node, err := d.resolveNode(node)
	if err != nil {
		return err
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decodeNode(node, target.Elem(), label)
	case reflect.Struct:
		return d.decodeStruct(node, target, label)
	case reflect.Map:
		return d.decodeEnvironment(node, target, label)
	case reflect.Slice:
		return d.decodeList(node, target, label)
	case reflect.String:
		return d.decodeString(node, target, label)
	case reflect.Int:
		number, err := strconv.Atoi(strings.TrimSpace(node.Value))
		if err != nil {
			return d.newTypeError(node, label, "a whole number")
		}
		target.SetInt(int64(number))
		return nil
	case reflect.Bool:
		return d.decodeBool(node, target, label)
	default:
		if node.Kind != yaml.ScalarNode || node.Decode(target.Addr().Interface()) != nil {
			return d.newTypeError(node, label, "a number")
		}
		return nil
	}
}

func (d *decoder) newTypeError(node *yaml.Node, label, expected string) error {
	var actual string
	switch node.Kind {
	case yaml.SequenceNode:
		actual = "a list"
	case yaml.MappingNode:
		actual = "a mapping"
	default:
		actual = fmt.Sprintf("%.40q", node.Value)
	}
	return d.errorf(node.Line, "%s must be %s, not %s", label, expected, actual)
}

func (d *decoder) decodeBool(node *yaml.Node, target reflect.Value, label string) error {
	switch normalize(node.Value) {
	case "true", "yes", "on":
		target.SetBool(true)
	case "false", "no", "off":
		target.SetBool(false)
	default:
		return d.newTypeError(node, label, "true or false")
	}
	return nil
}

// isLikelyPartOfValue reports whether comment was probably intended as the end of the value
// of key: "#142" for any key, and also "# 142" and "#word" for a key that holds prose.
func isLikelyPartOfValue(comment, key string) bool {
	const digits = "0123456789"
	body := strings.TrimPrefix(comment, "#")
	if body == "" || !slices.Contains([]string{"goal", "brief", "subject", "description"}, key) {
		return strings.IndexAny(body, digits) == 0
	}
	return !strings.ContainsAny(body[:1], " \t#") || strings.IndexAny(body, digits) == 1
}

// decodeString rejects the two forms in which YAML discards part of a value: a tag and a comment.
func (d *decoder) decodeString(node *yaml.Node, target reflect.Value, label string) error {
	switch {
	case node.Kind != yaml.ScalarNode:
		return fmt.Errorf("%w; quote it to make it a string", d.newTypeError(node, label, "a string"))
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		return d.errorf(node.Line, "%s starts with !, which YAML parses as a tag; quote the value", label)
	case node.Style == 0 && isLikelyPartOfValue(node.LineComment, label):
		return d.errorf(node.Line, "YAML truncates %s at the comment %.40q; quote the value, or move the comment to its own line",
			label, node.LineComment)
	case strings.Contains(node.Value, "\x00"):
		return d.errorf(node.Line, "%s contains a NUL character", label)
	}
	target.SetString(node.Value)
	return nil
}

// decodeList accepts a scalar as a list of one item, or as a shell command if target is a commandLine.
func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, label string) error {
	items := node.Content
	switch {
	case node.Kind == yaml.MappingNode:
		return d.newTypeError(node, label, `a list, with "- " before each item`)
	case node.Kind == yaml.ScalarNode && target.Type() == reflect.TypeFor[commandLine]():
		if isBlank(node.Value) {
			return d.errorf(node.Line, "%s is empty", label)
		}
		target.Set(reflect.ValueOf(commandLine{"sh", "-c", ""}))
		return d.decodeString(node, target.Index(2), label)
	case node.Kind == yaml.ScalarNode:
		items = []*yaml.Node{node}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	itemType := target.Type().Elem()
	for index, item := range items {
		item, err := d.resolveNode(item)
		if err != nil {
			return err
		}
		if itemType.Kind() == reflect.Struct && item.Kind == yaml.ScalarNode {
			firstKey := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: listKeys(itemType)[0], Line: item.Line}
			item = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{firstKey, item}, Line: item.Line}
		}
		if err := d.decodeNode(item, target.Index(index), "an item of "+label); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeEnvironment(node *yaml.Node, target reflect.Value, label string) error {
	entries, err := d.listEntries(node, label, 0)
	if err != nil {
		return err
	}
	variables := make(map[string]string, len(entries))
	for _, entry := range entries {
		name := entry.key.Value
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return d.errorf(entry.key.Line, "%.40q is not a valid variable name; write NAME: value", name)
		}
		var value string
		if err := d.decodeNode(entry.value, reflect.ValueOf(&value).Elem(), sanitize.Line(name, 40)); err != nil {
			return err
		}
		variables[name] = value
	}
	target.Set(reflect.ValueOf(variables))
	return nil
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value, label string) error {
	entries, err := d.listEntries(node, label, 0)
	if err != nil {
		return err
	}
	validKeys := listKeys(target.Type())
	firstKeyField := target.NumField() - len(validKeys)
	keyLines := make(map[string]int, len(entries))
	for _, entry := range entries {
		key := entry.key.Value
		keyIndex := slices.Index(validKeys, key)
		if keyIndex < 0 {
			return d.errorf(entry.key.Line, "unknown key %.40q; did you mean %q? (valid keys: %s)",
				key, findClosestMatch(key, validKeys), strings.Join(validKeys, ", "))
		}
		if isNull(entry.value) {
			continue
		}
		keyLines[key] = entry.key.Line
		if err := d.decodeNode(entry.value, target.Field(firstKeyField+keyIndex), key); err != nil {
			return err
		}
	}
	if field := target.FieldByName("Position"); field.IsValid() {
		field.Set(reflect.ValueOf(position{line: node.Line, keyLines: keyLines}))
	}
	return nil
}

// listKeys returns the JSON names of structType's fields. A Position field must precede them all.
func listKeys(structType reflect.Type) []string {
	var keys []string
	for field := range structType.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

type mappingEntry struct{ key, value *yaml.Node }

// listEntries returns a mapping's own entries, followed by those that its merge key (<<) adds.
func (d *decoder) listEntries(node *yaml.Node, label string, mergeDepth int) ([]mappingEntry, error) {
	node, err := d.resolveNode(node)
	switch {
	case err != nil:
		return nil, err
	case node.Kind != yaml.MappingNode:
		return nil, d.newTypeError(node, label, `a mapping ("key: value")`)
	case mergeDepth > maxMergeDepth:
		return nil, d.errorf(node.Line, "the merges (<<) are cyclic, or nested more than %d deep", maxMergeDepth)
	}
	var entries []mappingEntry
	var mergeSources []*yaml.Node
	keyLines := map[string]int{}
	for keyAndValue := range slices.Chunk(node.Content, 2) {
		key, err := d.resolveNode(keyAndValue[0])
		if err != nil {
			return nil, err
		}
		if key.Kind != yaml.ScalarNode {
			return nil, d.newTypeError(key, "a key", "a string")
		}
		if firstLine, ok := keyLines[key.Value]; ok {
			return nil, d.errorf(key.Line, `the key %.40q is already on line %d; remove one, or start a new list item with "- "`,
				key.Value, firstLine)
		}
		keyLines[key.Value] = key.Line
		switch value := keyAndValue[1]; {
		case key.ShortTag() != "!!merge":
			entries = append(entries, mappingEntry{key, value})
		case value.Kind == yaml.SequenceNode:
			mergeSources = value.Content
		default:
			mergeSources = []*yaml.Node{value}
		}
	}
	for _, mergeSource := range mergeSources {
		mergedEntries, err := d.listEntries(mergeSource, "the value of <<", mergeDepth+1)
		if err != nil {
			return nil, err
		}
		for _, entry := range mergedEntries {
			if _, ok := keyLines[entry.key.Value]; !ok {
				keyLines[entry.key.Value] = entry.key.Line
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}
