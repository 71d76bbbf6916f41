package acceptance

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"teams/team"
)

// ParseSchema returns text compacted, or an error if it is not a JSON Schema that can validate an answer.
func ParseSchema(text []byte) (jsontext.Value, error) {
	schema := jsontext.Value(text).Clone()
	if err := schema.Compact(); err != nil {
		return nil, err
	}
	if err := team.CheckText("the schema", string(schema)); err != nil {
		return nil, err
	}
	_, err := resolveSchema(schema)
	return schema, err
}

func resolveSchema(text jsontext.Value) (*jsonschema.Resolved, error) {
	if text.Kind() != '{' {
		return nil, errors.New("a schema must be a JSON object")
	}
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	switch strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(schema.Schema, "http://"), "https://"), "#") {
	case "", "json-schema.org/draft-07/schema", "json-schema.org/draft/2020-12/schema":
	default:
		return nil, fmt.Errorf("$schema is %.80q; use draft-07 or 2020-12", schema.Schema)
	}
	return schema.Resolve(nil)
}

// ExtractJSON returns answer without the Markdown code fence in which models often put JSON.
func ExtractJSON(answer string) string {
	answer = strings.TrimSpace(answer)
	_, afterFence, found := strings.Cut(answer, "```")
	if !found || jsontext.Value(answer).IsValid() {
		return answer
	}
	_, body, _ := strings.Cut(afterFence, "\n")
	body, _, _ = strings.CutLast(body, "```")
	return strings.TrimSpace(body)
}

func validateAnswer(schemaText jsontext.Value, answer string) error {
	schema, err := resolveSchema(schemaText)
	if err != nil {
		return err
	}
	var instance any // the validator takes a dynamic value
	if err := json.Unmarshal([]byte(ExtractJSON(answer)), &instance); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return schema.Validate(instance)
}
