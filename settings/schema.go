package settings

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"teams/team"
)

// Schema returns the JSON Schema of a team file, for editors.
func Schema() []byte {
	stringListSchema := newScalarSchema("array")
	stringListSchema.Items = newScalarSchema()
	typeSchemas := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[string]():      newScalarSchema(),
		reflect.TypeFor[[]string]():    stringListSchema,
		reflect.TypeFor[commandLine](): stringListSchema,
		reflect.TypeFor[agentName]():   newEnumSchema(team.Claude, team.Codex, team.OpenCode, team.Gemini, team.ACP),
		reflect.TypeFor[contextName](): newEnumSchema(team.ContextAuto, team.ContextKeep, team.ContextFresh),
		reflect.TypeFor[permissionName](): newEnumSchema(
			team.Plan, team.DontAsk, team.Manual, "manual", team.AcceptEdits, team.Auto, team.Bypass),
	}
	fallbackSchema := mustInferSchema(reflect.TypeFor[fallbackSpec](), typeSchemas)
	fallbackSchema.Type = ""
	fallbackSchema.Types = []string{"object", "string"}
	typeSchemas[reflect.TypeFor[[]fallbackSpec]()] = &jsonschema.Schema{Types: []string{"array", "string", "null"}, Items: fallbackSchema}
	for _, itemType := range []reflect.Type{reflect.TypeFor[memberSpec](), reflect.TypeFor[taskSpec](), reflect.TypeFor[hookSpec]()} {
		itemSchema := mustInferSchema(itemType, typeSchemas)
		itemSchema.Type = ""
		itemSchema.Types = []string{"object", "string"}
		itemSchema.Required = listKeys(itemType)[:1]
		typeSchemas[reflect.SliceOf(itemType)] = &jsonschema.Schema{Types: []string{"array", "string", "null"}, Items: itemSchema}
	}
	schema := mustInferSchema(reflect.TypeFor[fileSpec](), typeSchemas)
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	schema.Title = "A team file for teams"
	data, err := json.Marshal(schema, jsontext.WithIndent("  "))
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}

// mustInferSchema panics on an error: the types are constant, so an error is a bug that every schema test detects.
func mustInferSchema(goType reflect.Type, typeSchemas map[reflect.Type]*jsonschema.Schema) *jsonschema.Schema {
	schema, err := jsonschema.ForType(goType, &jsonschema.ForOptions{TypeSchemas: typeSchemas})
	if err != nil {
		panic(err)
	}
	return schema
}

func newScalarSchema(additionalTypes ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: append([]string{"string", "number", "boolean"}, additionalTypes...)}
}

func newEnumSchema[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}
