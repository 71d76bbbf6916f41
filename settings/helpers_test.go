package settings

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"teams/internal/errkind"
)

// Files of a fixture, relative to its root.
const (
	userFile    = "home/.claude/settings.json"
	sharedFile  = "my projé/.claude/settings.json"
	localFile   = "my projé/.claude/settings.local.json"
	managedFile = "managed/managed-settings.json"
	teamsFile   = "my projé/teams.yaml"
)

// fixture is a private home, project and managed directory.
type fixture struct {
	testing.TB
	root, project string
}

func newFixture(t testing.TB) fixture {
	root := resolveDirectory(t.TempDir())
	env := fixture{t, root, filepath.Join(root, "my projé")}
	t.Setenv("HOME", filepath.Join(root, "home"))
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "XDG_STATE_HOME", modeVariable, enabledVariable} {
		t.Setenv(name, "")
	}
	requireNoError(t, os.Mkdir(env.project, 0o700))
	return env
}

func (env fixture) resolvePath(name string) string { return filepath.Join(env.root, name) }

func (env fixture) writeFile(name, text string) string {
	env.Helper()
	requireNoError(env, os.MkdirAll(filepath.Dir(env.resolvePath(name)), 0o700))
	requireNoError(env, os.WriteFile(env.resolvePath(name), []byte(text), 0o600))
	return env.resolvePath(name)
}

func (env fixture) loadWithFlag(flag string) (*Settings, error) {
	return loadWithManagedDirectory(env.project, flag, env.resolvePath("managed"))
}

func (env fixture) mustLoad() *Settings {
	env.Helper()
	loaded, err := env.loadWithFlag("")
	requireNoError(env, err)
	return loaded
}

func (env fixture) mustParseTeamFile(text string) *TeamFile {
	env.Helper()
	file, err := ReadTeamFile(env.writeFile(teamsFile, text))
	requireNoError(env, err)
	return file
}

func (env fixture) listTrustRequests(discoveredFile *TeamFile) []TrustRequest {
	env.Helper()
	requests, err := env.mustLoad().ListTrustRequests(discoveredFile)
	requireNoError(env, err)
	return requests
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t testing.TB, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual   %+v\nexpected %+v", actual, expected)
	}
}

func assertErrorKind(t testing.TB, err error, kind errkind.Kind, substrings ...string) {
	t.Helper()
	if errkind.KindOf(err) != kind {
		t.Fatalf("actual %v (kind %d), expected kind %d with %q", err, errkind.KindOf(err), kind, substrings)
	}
	for _, substring := range substrings {
		if !strings.Contains(err.Error(), substring) {
			t.Errorf("%q does not contain %q", err, substring)
		}
	}
}

// encodeVariants returns text in each encoding and line ending that editors write.
func encodeVariants(text string) map[string]string {
	crlfText := strings.ReplaceAll(text, "\n", "\r\n")
	littleEndian := []byte{0xff, 0xfe}
	bigEndian := []byte{0xfe, 0xff}
	for _, character := range crlfText {
		littleEndian = binary.LittleEndian.AppendUint16(littleEndian, uint16(character))
		bigEndian = binary.BigEndian.AppendUint16(bigEndian, uint16(character))
	}
	return map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": crlfText, "UTF-16LE": string(littleEndian), "UTF-16BE": string(bigEndian),
	}
}

// buildHookSettings returns a settings file with one TaskCompleted hook, followed by extraKeys.
func buildHookSettings(command, extraKeys string) string {
	return `{"hooks": {"TaskCompleted": [{"hooks": [{"type": "command", "command": "` + command + `"}]}]}` + extraKeys + `}`
}
