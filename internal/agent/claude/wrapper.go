package claude

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"teams/internal/errkind"
	"teams/internal/jsonobject"
	"teams/internal/shell"
)

// maxWrapperBytes bounds the part of the claude executable that is read as a script.
const maxWrapperBytes = 256 << 10

// readWrapperSettings returns the settings that claude passes with --settings if it is a shell script, or else nil.
// It returns an error if they cannot be combined with the team's.
func readWrapperSettings(workDirectory string, env []string) (jsontext.Value, error) {
	path, err := getProgram().FindExecutable(workDirectory, env)
	if err != nil {
		return nil, err
	}
	script := readShellScript(path)
	if !strings.Contains(script, "--settings") {
		return nil, nil
	}
	value, err := shell.FindFlagValue(script, "--settings", env)
	var document jsontext.Value
	if err == nil && value != "" {
		document, err = loadSettingsArgument(workDirectory, value)
	}
	if err != nil {
		return nil, errkind.Usage.Errorf("%s is a wrapper script that passes its own --settings, which cannot be combined with the team's: %v; "+
			"move those settings to ~/.claude/settings.json, or put Claude Code itself first on the PATH", path, err)
	}
	return document, nil
}

// readShellScript returns the text of the file at path, or "" if it is not a readable shell script.
func readShellScript(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	header := make([]byte, 128)
	size, err := file.Read(header)
	if err != nil || !regexp.MustCompile(`^#!.*\b(ba|z|da|k)?sh\b`).Match(header[:size]) {
		return ""
	}
	remainder, err := io.ReadAll(io.LimitReader(file, maxWrapperBytes))
	if err != nil {
		return ""
	}
	return string(header[:size]) + string(remainder)
}

// loadSettingsArgument returns the settings in argument, which is JSON or the path of a file.
func loadSettingsArgument(workDirectory, argument string) (jsontext.Value, error) {
	data := []byte(argument)
	root := workDirectory
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		if !filepath.IsAbs(argument) {
			argument = filepath.Join(workDirectory, argument)
		}
		var err error
		if data, err = os.ReadFile(argument); err != nil {
			return nil, err
		}
		root = filepath.Dir(argument)
	}
	document := jsonobject.Decode[jsonobject.Object](data)
	if document == nil {
		return nil, errors.New("they are not a JSON object")
	}
	if jsonobject.Decode[bool](document["disableAllHooks"]) {
		return nil, errors.New("they set disableAllHooks, and " + hooksRequiredReason)
	}
	if permissions := jsonobject.Decode[jsonobject.Object](document["permissions"]); permissions != nil {
		for _, kind := range []string{"deny", "ask", "allow"} { // a leading slash refers to the file's directory
			permissions[kind] = jsonobject.Encode(resolveRules(jsonobject.Decode[[]string](permissions[kind]), root))
		}
		document["permissions"] = jsonobject.Encode(permissions)
	}
	return jsonobject.Encode(document), nil
}
