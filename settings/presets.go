package settings

import (
	"embed"
	"slices"
	"strings"

	"teams/internal/errkind"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

// ListPresets returns the names of the built-in team files.
func ListPresets() []string { return []string{"review", "debug", "explore", "build"} }

// LoadPreset parses a built-in team file. A preset needs no trust.
func LoadPreset(name string) (*TeamFile, error) {
	text, err := readPreset(name)
	if err != nil {
		return nil, err
	}
	return parseTeamFile(&sourceFile{path: "preset " + normalize(name), raw: text, text: text})
}

// GetTemplate returns the commented text of preset. If preset is empty, it returns a
// starter file that shows every key.
func GetTemplate(preset string) ([]byte, error) {
	if preset == "" {
		return presetFiles.ReadFile("presets/starter.yaml")
	}
	return readPreset(preset)
}

func readPreset(name string) ([]byte, error) {
	if !slices.Contains(ListPresets(), normalize(name)) {
		return nil, errkind.Usage.Errorf("unknown preset %.80q; use one of %s", name, strings.Join(ListPresets(), ", "))
	}
	return presetFiles.ReadFile("presets/" + normalize(name) + ".yaml")
}
