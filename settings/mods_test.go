package settings

import (
	"os"
	"path/filepath"
	"testing"
)

func TestManagedSettingsCanRestrictMods(t *testing.T) {
	directory := t.TempDir()
	if key, _ := findModRestriction(directory); key != "" {
		t.Errorf("got %q with no managed settings, expected no restriction", key)
	}
	expectedPath := filepath.Join(directory, "managed-settings.json")
	policy := `{"pluginConfigs":{"cc-plugin-sec-default@builtin":{"options":{"allowManagedModsOnly":true}}}}`
	if err := os.WriteFile(expectedPath, []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	if key, path := findModRestriction(directory); key != "allowManagedModsOnly" || path != expectedPath {
		t.Errorf("got %q in %q, expected allowManagedModsOnly in %q", key, path, expectedPath)
	}
}
