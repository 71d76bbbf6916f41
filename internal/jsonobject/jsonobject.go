// Package jsonobject edits JSON objects whose schema belongs to another program.
package jsonobject

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"teams/internal/logging"
)

// Object is a JSON object with undecoded values.
type Object map[string]jsontext.Value

// Decode returns value as a T, or the zero value if it is absent or has another type.
func Decode[T any](value jsontext.Value) T {
	var decoded T
	if len(value) > 0 && json.Unmarshal(value, &decoded, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		var zero T
		return zero
	}
	return decoded
}

// Encode returns value as JSON with sorted keys.
func Encode[T any](value T) jsontext.Value {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	logging.WarnOnError(err, "encode JSON value")
	return data
}

// Merge merges objects recursively and concatenates arrays. For other values, override wins unless it is absent.
func Merge(base, override jsontext.Value) jsontext.Value {
	switch {
	case len(override) == 0:
		return base
	case base.Kind() == '[' && override.Kind() == '[':
		return Encode(slices.Concat(Decode[[]jsontext.Value](base), Decode[[]jsontext.Value](override)))
	case base.Kind() != '{' || override.Kind() != '{':
		return override
	}
	merged := Object{}
	for _, source := range []jsontext.Value{base, override} {
		for key, value := range Decode[Object](source) {
			merged[key] = Merge(merged[key], value)
		}
	}
	return Encode(merged)
}
