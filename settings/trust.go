package settings

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"teams/internal/pathutil"
	"teams/team"
)

// TrustRequest describes why one file needs the user's trust.
type TrustRequest struct {
	Path string `json:"path"`
	// Hash is the SHA-256 of the bytes that were parsed.
	Hash string `json:"hash"`
	// Lines describe, in full, each command that the file would run and each permission
	// that it would grant. The file's text is quoted, so each is one line and safe to print.
	// Trust records store them, so rewording one revokes the trust that users have granted.
	Lines []string `json:"lines"`

	headless bool // set by ListHeadlessTrustRequests; one file can need both kinds of trust
}

// ListTrustRequests returns the ungranted requests of the project's settings and of
// discoveredFile, which is nil if there is no team file or the user named it explicitly.
func (s *Settings) ListTrustRequests(discoveredFile *TeamFile) ([]TrustRequest, error) {
	var requests []TrustRequest
	addRequest := func(source *sourceFile, lines []string) {
		if len(lines) > 0 {
			requests = append(requests, TrustRequest{Path: source.path, Hash: source.computeHash(), Lines: lines})
		}
	}
	for _, layer := range s.layers {
		if layer.scope == projectScope {
			addRequest(layer.sourceFile, s.describePrivileges(layer))
		}
	}
	requests = append(requests, s.listPluginTrustRequests()...)
	if discoveredFile != nil {
		addRequest(discoveredFile.source, discoveredFile.describePrivileges(s.project))
	}
	return filterUntrusted(requests)
}

// describePrivileges returns a line for each effective setting of projectLayer that needs trust.
func (s *Settings) describePrivileges(projectLayer *layer) []string {
	var lines []string
	if slices.Contains(filterHookEnabledLayers(s.layers), projectLayer) {
		lines = describeHooks(projectLayer.hooks)
	}
	for _, setting := range projectLayer.listScalars() {
		if setting != s.scalars.getValue(setting.Key) {
			continue // overridden
		}
		switch {
		case setting.Key == permissionKey && s.Permission.MorePermissiveThan(team.Manual):
			lines = append(lines, fmt.Sprintf("the team starts in the permission mode %s", s.Permission))
		case setting.Key == disableHooksKey && len(describeHooks(s.Hooks())) < len(describeHooks(MergeHooks(s.Hooks(), s.UserHooks))):
			lines = append(lines, "disableAllHooks switches off the hooks in your own settings")
		}
	}
	return lines
}

func describeHooks(hooks team.Hooks) []string {
	var lines []string
	for _, event := range listHookEvents(&hooks) {
		for _, hook := range *event.hooks {
			lines = append(lines, fmt.Sprintf("a %s hook runs %s", event.name, formatHook(hook)))
		}
	}
	return lines
}

// describePrivileges returns a line for each entry of the team file that needs trust.
func (f *TeamFile) describePrivileges(project string) []string {
	var lines []string
	addLine := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	// A relative dir is checked against every directory that it could be resolved from.
	baseDirectories := []string{project, filepath.Dir(f.source.path)}
	if workingDirectory := resolveDirectory("."); pathutil.IsWithin(project, workingDirectory) {
		baseDirectories = append(baseDirectories, workingDirectory)
	}
	members := f.Members
	if f.Lead != nil {
		members = slices.Concat([]team.Member{*f.Lead}, members)
	}
	for _, member := range members {
		lines = append(lines, describePlacement(member)...)
		if member.Command != nil {
			addLine("%s runs %q", member.Name, member.Command)
		}
		for _, name := range slices.Sorted(maps.Keys(member.Env)) {
			addLine("%s gets the variable %q", member.Name, name+"="+member.Env[name])
		}
		if member.Agent == team.OpenCode && hasOpenCodeConfig(project, member.Dir, baseDirectories) {
			addLine("%s is OpenCode, which runs the plugins and servers of the project's configuration without asking", member.Name)
		}
		if member.Permission.MorePermissiveThan(team.Manual) {
			addLine("%s has the permission mode %s", member.Name, member.Permission)
		}
		if path := findExternalPath(member.Dir, project, baseDirectories); path != "" {
			addLine("%s works outside the project, in %q", member.Name, path)
		}
	}
	if f.Setup != "" {
		addLine("the setup of every worktree runs %q", f.Setup)
	}
	if f.Notify != "" {
		addLine("every notification runs %q", f.Notify)
	}
	if f.Check != "" {
		addLine("the check of every task runs %q", f.Check)
	}
	for _, rule := range f.Allow {
		addLine("every member is allowed %q without a question", rule)
	}
	for _, task := range f.Tasks {
		if task.Check != "" {
			addLine("the check of the task %.60q runs %q", task.Subject, task.Check)
		}
	}
	return append(lines, describeHooks(f.Hooks)...)
}

// findExternalPath returns a path outside project that directory resolves to from one of
// baseDirectories, or "" if there is none.
func findExternalPath(directory, project string, baseDirectories []string) string {
	if directory == "" {
		return ""
	}
	for _, baseDirectory := range baseDirectories {
		uncleanedPath := directory
		if !filepath.IsAbs(directory) {
			uncleanedPath = baseDirectory + "/" + directory
		}
		// With ".." after a symlink, lexical cleaning and the kernel's resolution give different paths.
		candidates := []string{resolveDirectory(uncleanedPath)}
		if kernelPath, err := filepath.EvalSymlinks(uncleanedPath); err == nil {
			candidates = append(candidates, kernelPath)
		}
		for _, candidate := range candidates {
			if !pathutil.IsWithin(project, candidate) {
				return candidate
			}
		}
	}
	return ""
}

// hasOpenCodeConfig reports whether OpenCode would load a configuration from project when it starts in directory.
func hasOpenCodeConfig(project, directory string, baseDirectories []string) bool {
	workingDirectories := []string{directory}
	for _, baseDirectory := range baseDirectories {
		workingDirectories = append(workingDirectories, filepath.Join(baseDirectory, directory))
	}
	return slices.ContainsFunc(listConfigDirectories(project, workingDirectories), func(candidate string) bool {
		return slices.ContainsFunc([]string{"opencode.json", "opencode.jsonc", ".opencode"}, func(name string) bool {
			return pathutil.Exists(filepath.Join(candidate, name))
		})
	})
}
