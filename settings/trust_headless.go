package settings

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// ListHeadlessTrustRequests returns the ungranted requests for starting Claude Code headless
// in workingDirectories. Headless, it skips its trust dialog and applies all of the project's
// settings, so these requests replace that dialog unless the user has already accepted it.
func ListHeadlessTrustRequests(project string, workingDirectories ...string) ([]TrustRequest, error) {
	claudeDirectory, err := team.GetClaudeDir()
	if err != nil {
		return nil, err
	}
	userSettingsPath := filepath.Join(resolveDirectory(claudeDirectory), "settings.json")
	var requests []TrustRequest
	for _, directory := range listConfigDirectories(project, workingDirectories) {
		for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"} {
			path := filepath.Join(directory, name)
			source, err := readSourceFile(path)
			if isNotExist(err) || path == userSettingsPath {
				continue
			}
			if err != nil {
				return nil, err
			}
			if lines := describeUnsafeSettings(source.text); len(lines) > 0 {
				requests = append(requests, TrustRequest{Path: source.path, Hash: source.computeHash(), Lines: lines, headless: true})
			}
		}
	}
	if len(requests) == 0 || IsTrustedInClaudeCode(project) {
		return nil, nil
	}
	return filterUntrusted(requests)
}

// listConfigDirectories returns project, and each of workingDirectories and their ancestors within project.
func listConfigDirectories(project string, workingDirectories []string) []string {
	directories := []string{project}
	for _, workingDirectory := range workingDirectories {
		directory := resolveDirectory(workingDirectory)
		for !slices.Contains(directories, directory) && pathutil.IsWithin(project, directory) {
			directories = append(directories, directory)
			directory = filepath.Dir(directory)
		}
	}
	return directories
}

// describeUnsafeSettings quotes each top-level setting in text that is not known to be safe,
// or the whole text if it is not a JSON object.
func describeUnsafeSettings(text []byte) []string {
	var values map[string]jsontext.Value
	if json.Unmarshal(text, &values, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		values = map[string]jsontext.Value{"the file": text}
	}
	safeKeys := []string{"$schema", "model", modeKey, cacheTTLKey}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		logging.DebugOnError(value.Compact(), "compact setting") // invalid JSON is quoted verbatim
		if len(value) > 0 && !slices.Contains(safeKeys, key) {
			lines = append(lines, fmt.Sprintf("Claude Code, with no screen to ask on, obeys %q: %#q", key, value))
		}
	}
	return lines
}

// IsTrustedInClaudeCode reports whether the user has accepted Claude Code's trust dialog for project.
func IsTrustedInClaudeCode(project string) bool {
	var state struct {
		Projects map[string]struct {
			Trusted bool `json:"hasTrustDialogAccepted"`
		} `json:"projects"`
	}
	data, err := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("HOME")), ".claude.json"))
	if err == nil {
		err = json.Unmarshal(data, &state, jsontext.AllowInvalidUTF8(true))
	}
	logging.DebugOnError(err, "read Claude Code's trusted projects")
	return err == nil && state.Projects[project].Trusted
}
