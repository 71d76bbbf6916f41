package mcpserver

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"teams/internal/logging"
)

// schemaNode is the part of a tool's input schema that an error message describes.
type schemaNode struct {
	Type       string                 `json:"type"`
	Properties map[string]*schemaNode `json:"properties"`
	Items      *schemaNode            `json:"items"`
}

// describeArgumentError explains decodeErr, the error of decoding a call's arguments, in terms of schema.
func describeArgumentError(schema string, decodeErr error) string {
	node := &schemaNode{}
	logging.WarnOnError(json.Unmarshal([]byte(schema), node), "decode tool schema")
	cause := "they are not valid JSON"
	object := node // the innermost object that contains the invalid value
	if semanticErr, ok := errors.AsType[*json.SemanticError](decodeErr); ok {
		cause, object = locateInvalidValue(node, semanticErr.JSONPointer)
	}
	return cause + "; the valid keys are " + object.formatKeys()
}

// locateInvalidValue describes the value at pointer, and returns the schema of the innermost object that contains it.
func locateInvalidValue(root *schemaNode, pointer jsontext.Pointer) (cause string, object *schemaNode) {
	node, label := root, "the arguments"
	object = root
	for token := range pointer.Tokens() {
		if node.Items != nil {
			node, label = node.Items, "each item of "+label
			continue
		}
		object = node
		node, label = node.Properties[token], token
		if node == nil {
			return fmt.Sprintf("the key %.80q is unknown", token), object
		}
	}
	return label + " must have the type " + node.Type, object
}

// formatKeys lists the keys of an object, each with those of its items.
func (n *schemaNode) formatKeys() string {
	keys := slices.Sorted(maps.Keys(n.Properties))
	for index, key := range keys {
		if items := n.Properties[key].Items; items != nil && len(items.Properties) > 0 {
			keys[index] += " (a list of objects with " + items.formatKeys() + ")"
		}
	}
	return strings.Join(keys, ", ")
}
