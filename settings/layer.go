package settings

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"

	"teams/internal/errkind"
	"teams/internal/sanitize"
	"teams/team"
)

// scope identifies who controls a settings file. The values ascend in precedence.
type scope int

const (
	userScope    scope = iota
	projectScope       // settings.json or settings.local.json: a cloned repository can contain either
	managedScope
)

// layer is one settings file.
type layer struct {
	*sourceFile
	scope    scope
	document settingsDocument
	hooks    team.Hooks // only the supported hooks
}

// settingsDocument is the subset of Claude Code's settings that teams reads.
type settingsDocument struct {
	TeammateMode located[string] `json:"teammateMode"`
	CacheTTL     located[string] `json:"subagentPromptCacheTtl"`
	Permissions  struct {
		DefaultMode located[string] `json:"defaultMode"`
	} `json:"permissions"`
	Env struct {
		TeamsEnabled located[jsontext.Value] `json:"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"`
	} `json:"env"`
	DisableAllHooks  located[bool]           `json:"disableAllHooks"`
	ManagedHooksOnly located[bool]           `json:"allowManagedHooksOnly"`
	Hooks            hooksByEvent[hookGroup] `json:"hooks"`
}

// located is a JSON value and its byte offset. The offset is 0 if the value is absent or null.
type located[T any] struct {
	value  T
	offset int64
}

func (l *located[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	unread := decoder.UnreadBuffer()
	l.offset = decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ",: \t\r\n")))
	return json.UnmarshalDecode(decoder, &l.value)
}

// listScalars returns the single-valued settings that the layer sets.
func (l *layer) listScalars() []Value {
	var values []Value
	addValue := func(key, value string, offset int64) {
		if offset > 0 && !isBlank(value) {
			values = append(values, Value{Key: key, Value: value, Source: l.formatLocation(l.findLine(offset))})
		}
	}
	document := &l.document
	addValue(modeKey, document.TeammateMode.value, document.TeammateMode.offset)
	addValue(cacheTTLKey, document.CacheTTL.value, document.CacheTTL.offset)
	addValue(permissionKey, document.Permissions.DefaultMode.value, document.Permissions.DefaultMode.offset)
	// The variable's value may be a JSON string, number or boolean: "0", 0 or false.
	addValue(enabledKey, strings.Trim(string(document.Env.TeamsEnabled.value), `"`), document.Env.TeamsEnabled.offset)
	addValue(disableHooksKey, strconv.FormatBool(document.DisableAllHooks.value), document.DisableAllHooks.offset)
	if l.scope == managedScope {
		addValue(managedHooksOnlyKey, strconv.FormatBool(document.ManagedHooksOnly.value), document.ManagedHooksOnly.offset)
	}
	return values
}

func getManagedDirectory() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// listLayerPaths returns the candidate settings files, indexed by scope, in ascending order of precedence.
func listLayerPaths(project, managedDirectory string) ([][]string, error) {
	claudeDirectory, err := team.GetClaudeDir()
	if err != nil {
		return nil, err
	}
	projectDirectory := filepath.Join(project, ".claude")
	paths := [][]string{
		userScope:    {filepath.Join(claudeDirectory, "settings.json")},
		projectScope: {filepath.Join(projectDirectory, "settings.json"), filepath.Join(projectDirectory, "settings.local.json")},
		managedScope: {filepath.Join(managedDirectory, "managed-settings.json")},
	}
	if resolveDirectory(claudeDirectory) == resolveDirectory(projectDirectory) { // the project is the home directory
		paths[projectScope] = paths[projectScope][1:]
	}
	dropInDirectory := filepath.Join(managedDirectory, "managed-settings.d")
	entries, err := os.ReadDir(dropInDirectory)
	if err != nil && !isNotExist(err) {
		return nil, errkind.Usage.Errorf("%w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && strings.HasSuffix(name, ".json") {
			paths[managedScope] = append(paths[managedScope], filepath.Join(dropInDirectory, name))
		}
	}
	return paths, nil
}

// readLayers reads the settings files that exist, in ascending order of precedence.
func readLayers(project, managedDirectory string) ([]*layer, error) {
	pathsByScope, err := listLayerPaths(project, managedDirectory)
	if err != nil {
		return nil, err
	}
	var layers []*layer
	for scopeIndex, paths := range pathsByScope {
		for _, path := range paths {
			source, err := readSourceFile(path)
			if isNotExist(err) {
				continue
			}
			if err != nil {
				return nil, err
			}
			layer := &layer{sourceFile: source, scope: scope(scopeIndex)}
			if err := layer.parseDocument(); err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

func (l *layer) parseDocument() error {
	if len(bytes.TrimSpace(l.text)) == 0 {
		return nil
	}
	// The file belongs to Claude Code, and JavaScript accepts a duplicate key (the last
	// one applies) and an escape that is an unpaired surrogate.
	err := json.Unmarshal(l.text, &l.document,
		json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		lastLine := l.findLine(int64(len(bytes.TrimRight(l.text, " \t\r\n"))))
		return l.errorf(lastLine, "unexpected end of JSON; a closing quote, ] or } is missing")
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return l.errorf(l.findLine(syntaxErr.ByteOffset),
			"%v; settings are strict JSON: straight double quotes, no comments, no trailing comma", syntaxErr.Err)
	}
	if typeErr, ok := errors.AsType[*json.SemanticError](err); ok && typeErr.GoType != nil {
		key := cmp.Or(strings.ReplaceAll(strings.TrimPrefix(string(typeErr.JSONPointer), "/"), "/", "."), "the file")
		return l.errorf(l.findLine(typeErr.ByteOffset), "%s must be %s", sanitize.Line(key, 100), describeJSONType(typeErr.GoType))
	}
	return l.errorf(0, "%w", err)
}

func describeJSONType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "a string, in double quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Float64:
		return "a number, without quotes"
	case reflect.Slice:
		return "an array, in [ ]"
	default:
		return "an object, in { }"
	}
}
