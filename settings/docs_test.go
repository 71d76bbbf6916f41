package settings

import (
	"encoding/json/v2"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "regenerate docs/teams.schema.json")

func TestSchemaFileIsCurrent(t *testing.T) {
	const path = "../docs/teams.schema.json"
	if *update {
		requireNoError(t, os.WriteFile(path, Schema(), 0o644))
	}
	stored, err := os.ReadFile(path)
	requireNoError(t, err)
	if string(stored) != string(Schema()) {
		t.Error("the schema has changed; run: go test ./settings -update")
	}
}

func validateAgainstSchema(t *testing.T, text []byte) error {
	t.Helper()
	var schema jsonschema.Schema
	requireNoError(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	requireNoError(t, err)
	var document any
	requireNoError(t, yaml.Load(text, &document))
	return resolved.Validate(document)
}

func assertMatchesSchema(t *testing.T, text []byte) {
	t.Helper()
	requireNoError(t, validateAgainstSchema(t, text))
}

func TestSchemaRejectsInvalidFiles(t *testing.T) {
	assertMatchesSchema(t, []byte("members: [a, {name: b, command: [sleep, 1], env: {PORT: 80}}]\ntasks: [{subject: s, after: x}]"))
	for _, text := range []string{
		"membrs: []", "members: [{brief: b}]", "lead: {agent: x}", "lead: {worktree: 1}", "tasks: [{key: k}]", "hooks: {Stop: [x]}",
	} {
		if validateAgainstSchema(t, []byte(text)) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
}

// readManualPage returns a page of the manual, and its code blocks in one language.
func readManualPage(t *testing.T, name, language string) (text string, blocks []string) {
	t.Helper()
	data, err := os.ReadFile("../docs/" + name)
	requireNoError(t, err)
	for _, section := range strings.Split(string(data), "```"+language+"\n")[1:] {
		block, _, _ := strings.Cut(section, "```")
		blocks = append(blocks, block)
	}
	if blocks == nil {
		t.Fatalf("%s has no %s block", name, language)
	}
	return string(data), blocks
}

func TestTeamFileManualExamplesParse(t *testing.T) {
	text, blocks := readManualPage(t, "team-file.md", "yaml")
	for _, block := range blocks {
		env := newFixture(t)
		env.assertValidTeamSpec(env.mustParseTeamFile(block))
		assertMatchesSchema(t, []byte(block))
	}
	for _, spec := range []any{fileSpec{}, memberSpec{}, taskSpec{}, hookSpec{}, hooksByEvent[hookSpec]{}} {
		for _, key := range listKeys(reflect.TypeOf(spec)) {
			if !strings.Contains(text, "`"+key+"`") {
				t.Errorf("the page does not describe %s", key)
			}
		}
	}

	env := newFixture(t)
	_, roles := readManualPage(t, "team-file.md", "markdown")
	definition, err := readMarkdownFile(env.writeFile("role.md", roles[0]))
	requireNoError(t, err)
	assertEqual(t, definition.getString("name"), "go-expert")
}

func TestSettingsManualExampleParses(t *testing.T) {
	_, blocks := readManualPage(t, "settings.md", "json")
	env := newFixture(t)
	env.writeFile(userFile, blocks[0])
	loaded := env.mustLoad()
	assertEqual(t, loaded.Mode, "auto")
	assertEqual(t, len(loaded.Hooks().TaskCompleted), 1)
	assertEqual(t, loaded.Warnings, nil)
}
