package settings

import (
	"encoding/json/jsontext"
	"path/filepath"
	"regexp"
	"slices"

	"teams/internal/jsonobject"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// listInstructionFiles returns the instruction files that agent loads when it starts in relativeDir of project.
func listInstructionFiles(project, relativeDir string, agent team.Agent) []team.ProjectFile {
	names := map[team.Agent][]string{
		team.Claude:   {"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"},
		team.Codex:    {"AGENTS.md", "AGENTS.override.md"},
		team.OpenCode: {"AGENTS.md"},
		team.Gemini:   {"GEMINI.md"},
	}[agent]
	var paths []string
	for _, directory := range slices.Backward(listAncestors(filepath.Join(project, relativeDir), project)) {
		for _, name := range names {
			paths = append(paths, filepath.Join(directory, name))
		}
	}
	if rulesDirectory := filepath.Join(project, ".claude", "rules"); agent == team.Claude && pathutil.Exists(rulesDirectory) {
		paths = append(paths, listMarkdownFiles(rulesDirectory)...)
	}
	return readProjectFiles(project, paths)
}

// listAncestors returns directory and its ancestors up to project.
func listAncestors(directory, project string) []string {
	if len(directory) <= len(project) {
		return []string{project}
	}
	return append([]string{directory}, listAncestors(filepath.Dir(directory), project)...)
}

// listHookFiles returns the files in the project's .claude directory that the hooks in document name.
func listHookFiles(project string, document jsontext.Value) []team.ProjectFile {
	hooks := jsonobject.Decode[jsonobject.Object](document)["hooks"]
	var paths []string
	for _, path := range regexp.MustCompile(`\.claude(/[\w.@-]+)+`).FindAllString(string(hooks), -1) {
		paths = append(paths, filepath.Join(project, path))
	}
	slices.Sort(paths)
	return readProjectFiles(project, slices.Compact(paths))
}

// readProjectFiles skips a file that is missing, or that a symlink in a cloned repository redirects outside project.
func readProjectFiles(project string, paths []string) []team.ProjectFile {
	var files []team.ProjectFile
	for _, path := range paths {
		relativePath, err := filepath.Rel(project, path)
		if err != nil || !pathutil.Exists(path) || !pathutil.IsWithin(project, path) {
			continue
		}
		source, err := readSourceFile(path)
		if err != nil {
			logging.WarnOnError(err, "read project file")
			continue
		}
		files = append(files, team.ProjectFile{Path: relativePath, Text: string(source.text)})
	}
	return files
}
