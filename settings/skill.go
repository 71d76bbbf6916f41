package settings

import (
	"encoding/json/jsontext"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// skill is a skill or a custom command. Claude Code runs both as slash commands.
type skill struct {
	*markdownFile
	plugin *plugin // nil unless it is a plugin's
}

// listClaudeDirectories returns the directories that can contain agents, skills and commands for
// a session in workingDirectory, in descending order of precedence.
func (s *Settings) listClaudeDirectories(workingDirectory string) ([]string, error) {
	claudeDirectory, err := team.GetClaudeDir()
	if err != nil {
		return nil, err
	}
	directories := []string{filepath.Join(getManagedDirectory(), ".claude")}
	for _, directory := range append(listConfigDirectories(s.project, []string{workingDirectory})[1:], s.project) {
		directories = append(directories, filepath.Join(directory, ".claude"))
	}
	return append(directories, claudeDirectory), nil
}

// findSkill returns the skill or command that name invokes in workingDirectory, or nil.
func (s *Settings) findSkill(name, workingDirectory string) (*skill, error) {
	directories, err := s.listClaudeDirectories(workingDirectory)
	if err != nil {
		return nil, err
	}
	for _, directory := range directories {
		file := findSkillFile(name, []string{filepath.Join(directory, "skills")}, []string{filepath.Join(directory, "commands")})
		if file != nil {
			return &skill{markdownFile: file}, nil
		}
	}
	for _, enabled := range s.plugins {
		skillPaths := enabled.listComponentPaths("skills", func(manifest pluginManifest) jsontext.Value { return manifest.Skills })
		commandPaths := enabled.listComponentPaths("commands", func(manifest pluginManifest) jsontext.Value { return manifest.Commands })
		if file := findSkillFile(strings.TrimPrefix(name, enabled.name+":"), skillPaths, commandPaths); file != nil {
			return &skill{markdownFile: file, plugin: enabled}, nil
		}
	}
	return nil, nil
}

// findSkillFile returns the file for name, or nil. Each of skillPaths is a skill's directory or contains
// such directories. Each of commandPaths is a command's file or contains such files.
func findSkillFile(name string, skillPaths, commandPaths []string) *markdownFile {
	for _, skillPath := range skillPaths {
		directories := []string{skillPath}
		for _, entry := range listEntries(skillPath) {
			directories = append(directories, filepath.Join(skillPath, entry.Name()))
		}
		for _, directory := range directories {
			file := readOptionalMarkdownFile(filepath.Join(directory, "SKILL.md"))
			if file != nil && (filepath.Base(directory) == name || file.getString("name") == name) {
				return file
			}
		}
	}
	for _, commandPath := range commandPaths {
		for _, path := range listMarkdownFiles(commandPath) {
			if getNamespace(commandPath, path)+getFileStem(path) == name {
				return readOptionalMarkdownFile(path)
			}
		}
	}
	return nil
}

func readOptionalMarkdownFile(path string) *markdownFile {
	if !pathutil.Exists(path) {
		return nil
	}
	file, err := readMarkdownFile(path)
	logging.DebugOnError(err, "read skill")
	return file
}

// formatText returns the skill's instructions, for a member that preloads it as name.
func (s *skill) formatText(name string) string {
	directory := filepath.Dir(s.path)
	body := strings.ReplaceAll(s.body, "${CLAUDE_SKILL_DIR}", directory)
	if s.plugin != nil {
		body = s.plugin.expandVariables(body)
	}
	return "# Skill " + name + " (its files are in " + directory + ")\n" + body + "\n"
}

// IsPromptCommand reports whether text starts with a slash command that Claude Code, in workingDirectory,
// expands to a prompt. It is false for a path, and for a command such as /clear that starts no turn.
func (s *Settings) IsPromptCommand(text, workingDirectory string) (bool, error) {
	if !strings.HasPrefix(text, "/") {
		return false, nil
	}
	name := text[1:strings.IndexAny(text+" ", " \t\r\n")]
	if name == "" {
		return false, nil
	}
	found, err := s.findSkill(name, workingDirectory)
	if found != nil {
		return normalize(found.getString("user-invocable")) != "false", nil
	}
	bundledCommands := []string{"batch", "code-review", "debug", "deep-research", "init", "security-review", "simplify", "verify"}
	return slices.Contains(bundledCommands, name), err
}
