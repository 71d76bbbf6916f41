package claude

import (
	"encoding/json/jsontext"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"teams/internal/agent"
	"teams/internal/jsonobject"
	"teams/internal/pathutil"
	"teams/internal/permission"
	"teams/internal/shell"
	"teams/team"
)

const (
	projectDirVar = "CLAUDE_PROJECT_DIR"
	// hookFilesDirectory, in RunConfig.RuntimeDir, holds Policy.HookFiles.
	hookFilesDirectory = "project"
)

// writeSettingsFile writes document, merged over the settings that Claude Code would otherwise lose: those of a wrapper
// script, because only the last --settings applies, and the project's, which it reads only in its start directory.
func writeSettingsFile(config agent.RunConfig, document settingsDocument) error {
	wrapperSettings, err := readWrapperSettings(config.Member.Dir, config.Env)
	if err != nil {
		return err
	}
	inherited := jsonobject.Merge(buildProjectSettings(config), wrapperSettings)
	return errors.Join(
		writeHookFiles(config),
		writeJSONFile(filepath.Join(config.RuntimeDir, settingsFile), jsonobject.Merge(inherited, jsonobject.Encode(document))),
	)
}

func writeHookFiles(config agent.RunConfig) error {
	for _, file := range config.Policy.HookFiles {
		path := filepath.Join(config.RuntimeDir, hookFilesDirectory, file.Path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.Text), 0o700)); err != nil {
			return err
		}
	}
	return nil
}

// buildProjectSettings returns the project's settings with absolute paths, or nil if Claude Code reads them itself.
func buildProjectSettings(config agent.RunConfig) jsontext.Value {
	policy := config.Policy
	if policy.Root == "" || policy.RelativeDir == "." && policy.Root == policy.Project && policy.Settings == nil {
		return nil
	}
	document := jsonobject.Decode[jsonobject.Object](policy.Settings)
	for key, value := range document {
		if key == "hooks" {
			document[key] = relocateHooks(config, value)
		} else {
			document[key] = resolveDirectories(policy.Root, key, value)
		}
	}
	// From a worktree, a restriction also protects the file in the user's checkout.
	rules := map[string][]string{
		"deny":  resolveRules(policy.Deny, policy.Root, policy.Project),
		"ask":   resolveRules(policy.Ask, policy.Root, policy.Project),
		"allow": resolveRules(policy.Allow, policy.Root),
	}
	return jsonobject.Merge(jsonobject.Encode(document), jsonobject.Encode(map[string]map[string][]string{"permissions": rules}))
}

// resolveRules returns each of rules, with its path resolved against each of roots.
func resolveRules(rules []string, roots ...string) []string {
	var resolved []string
	for _, rule := range rules {
		for _, root := range roots {
			resolved = append(resolved, permission.ParseRule(rule).Resolve(root).String())
		}
	}
	return slices.Compact(resolved)
}

// resolveDirectories makes the relative paths in the setting key, and in the settings nested in it, absolute.
func resolveDirectories(root, key string, value jsontext.Value) jsontext.Value {
	switch key {
	case "permissions", "sandbox", "filesystem":
		object := jsonobject.Decode[jsonobject.Object](value)
		for nestedKey, nestedValue := range object {
			object[nestedKey] = resolveDirectories(root, nestedKey, nestedValue)
		}
		return jsonobject.Encode(object)
	case "additionalDirectories", "allowWrite", "denyWrite", "allowRead", "denyRead":
		paths := jsonobject.Decode[[]string](value)
		for index, path := range paths {
			if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
				paths[index] = filepath.Join(root, path)
			}
		}
		return jsonobject.Encode(paths)
	}
	return value
}

// relocateHooks applies relocateHook to each handler in the value of the hooks setting.
func relocateHooks(config agent.RunConfig, hooks jsontext.Value) jsontext.Value {
	events := jsonobject.Decode[jsonobject.Object](hooks)
	for event, value := range events {
		groups := slices.DeleteFunc(jsonobject.Decode[[]jsonobject.Object](value), func(group jsonobject.Object) bool { return group == nil })
		for _, group := range groups {
			handlers := jsonobject.Decode[[]jsonobject.Object](group["hooks"])
			for _, handler := range handlers {
				relocateHook(config, handler)
			}
			group["hooks"] = jsonobject.Encode(handlers)
		}
		events[event] = jsonobject.Encode(groups)
	}
	return jsonobject.Encode(events)
}

// relocateHook makes a handler that refers to the project's files run in the directory that has them.
// Any other handler stays as it is, so that Claude Code runs it once if it also finds the original.
func relocateHook(config agent.RunConfig, handler jsonobject.Object) {
	command := jsonobject.Decode[string](handler["command"])
	argv := append([]string{command}, jsonobject.Decode[[]string](handler["args"])...)
	fallbackRoot := config.Policy.Project
	if len(config.Policy.HookFiles) > 0 {
		fallbackRoot = filepath.Join(config.RuntimeDir, hookFilesDirectory)
	}
	root := findHookRoot(config.Policy, fallbackRoot, strings.Join(argv, " "))
	if command == "" || root == "" || pathutil.IsSame(root, config.Member.Dir) || jsonobject.Decode[string](handler["shell"]) == "powershell" {
		return
	}
	// Claude Code substitutes this placeholder itself, with the member's directory.
	const placeholder = "${" + projectDirVar + "}"
	prologue := "export " + projectDirVar + "=" + shell.Quote(root) + " TEAMS_PROJECT_ROOT=" + shell.Quote(root) +
		`; cd "$TEAMS_PROJECT_ROOT" || exit 2; `
	if handler["args"] == nil {
		handler["command"] = jsonobject.Encode(prologue + strings.ReplaceAll(command, placeholder, "${TEAMS_PROJECT_ROOT}"))
		return
	}
	args := []string{"-c", prologue + `exec "$@"`, "sh"}
	for _, arg := range argv {
		args = append(args, strings.ReplaceAll(arg, placeholder, root))
	}
	handler["command"] = jsonobject.Encode("/bin/sh")
	handler["args"] = jsonobject.Encode(args)
}

// findHookRoot returns fallbackRoot if commandLine names a file that only fallbackRoot has, as an uncommitted
// script is. Otherwise it returns policy.Root, or "" if commandLine does not refer to the project.
func findHookRoot(policy team.Policy, fallbackRoot, commandLine string) string {
	isFile := func(directory, path string) bool {
		info, err := os.Stat(filepath.Join(directory, path))
		return err == nil && info.Mode().IsRegular()
	}
	root := ""
	if strings.Contains(commandLine, projectDirVar) {
		root = policy.Root
	}
	for _, path := range regexp.MustCompile(`[\w.@-]+(/[\w.@-]+)*`).FindAllString(strings.ReplaceAll(commandLine, projectDirVar, " "), -1) {
		switch {
		case isFile(policy.Root, path):
			root = policy.Root
		case isFile(fallbackRoot, path):
			return fallbackRoot
		}
	}
	return root
}
