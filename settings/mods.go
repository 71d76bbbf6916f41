package settings

import (
	"encoding/json/v2"
	"os"
	"path/filepath"

	"teams/internal/logging"
)

// FindModRestriction returns the managed setting that stops Claude Code from loading a user's mod, and its file.
// It returns "" if there is none.
func FindModRestriction() (key, path string) { return findModRestriction(getManagedDirectory()) }

func findModRestriction(managedDirectory string) (key, path string) {
	dropInPaths, err := filepath.Glob(filepath.Join(managedDirectory, "managed-settings.d", "*.json"))
	logging.DebugOnError(err, "list managed settings")
	for _, path := range append(dropInPaths, filepath.Join(managedDirectory, "managed-settings.json")) {
		var document struct {
			Plugins map[string]struct {
				Options struct {
					ManagedOnly bool `json:"allowManagedModsOnly"`
				} `json:"options"`
			} `json:"pluginConfigs"`
		}
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &document)
		}
		logging.DebugOnError(err, "read managed settings")
		if document.Plugins["cc-plugin-sec-default@builtin"].Options.ManagedOnly {
			return "allowManagedModsOnly", path
		}
	}
	return "", ""
}
