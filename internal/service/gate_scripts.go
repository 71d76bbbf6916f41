package service

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"teams/internal/identity"
	"teams/internal/pathutil"
	"teams/internal/shell"
	"teams/team"
)

// maxPinnedScriptBytes excludes compiled programs from the scripts that are copied at the start of a run.
const maxPinnedScriptBytes = 1 << 20

// hookScript is a file that a hook runs as a program, or passes to an interpreter.
type hookScript struct {
	word string // as it appears in the hook
	path string // without quotes, and with CLAUDE_PROJECT_DIR expanded
}

// listScripts returns the scripts that hook names.
func listScripts(hook team.Hook, project string) (scripts []hookScript) {
	commands := [][]string{append([]string{hook.Command}, hook.Args...)}
	if hook.Args == nil {
		commands = nil
		for command := range strings.FieldsFuncSeq(hook.Command, func(char rune) bool { return strings.ContainsRune(";|&()\n", char) }) {
			commands = append(commands, strings.Fields(command))
		}
	}
	// The word after these is a script.
	prefixPattern := regexp.MustCompile(
		`^(\w+=.*|-.*|[.!]|source|exec|if|then|else|uv|run|(.*/)?(env|(ba|da|z)?sh|python[\d.]*|node|deno|bun|ruby|perl|php))$`)
	expander := strings.NewReplacer(`"`, "", `'`, "", "${CLAUDE_PROJECT_DIR}", project, "$CLAUDE_PROJECT_DIR", project)
	for _, words := range commands {
		index := slices.IndexFunc(words, func(word string) bool { return !prefixPattern.MatchString(word) })
		if index > 0 || index == 0 && strings.Contains(words[0], "/") {
			scripts = append(scripts, hookScript{word: words[index], path: expander.Replace(words[index])})
		}
	}
	return scripts
}

// listCandidates returns the paths in the user's checkout that the script can have for member, nearest first.
func (h hookScript) listCandidates(member team.Member, project string) (paths []string) {
	if filepath.IsAbs(h.path) {
		return []string{filepath.Clean(h.path)}
	}
	for _, directory := range listDirectoriesUpTo(member.Dir, project) {
		paths = append(paths, filepath.Join(directory, h.path))
	}
	return paths
}

// replaceIn returns hook with path in place of the script.
func (h hookScript) replaceIn(hook team.Hook, path string) team.Hook {
	if hook.Args == nil {
		wordPattern := regexp.MustCompile(`(^|[\s;|&(])` + regexp.QuoteMeta(h.word) + `($|[\s;|&)])`)
		hook.Command = wordPattern.ReplaceAllString(hook.Command, "${1}"+strings.ReplaceAll(shell.Quote(path), "$", "$$")+"${2}")
		return hook
	}
	argv := append([]string{hook.Command}, hook.Args...)
	argv[slices.Index(argv, h.word)] = path
	hook.Command = argv[0]
	hook.Args = argv[1:]
	return hook
}

// PinHookScripts copies the project's scripts of the TaskCompleted hooks, before any member can edit them.
func (s *Service) PinHookScripts(_ context.Context, caller identity.Caller, roster *team.Roster) (err error) {
	if err := requireSystem(caller, "copy hook scripts"); err != nil {
		return err
	}
	var paths []string
	for _, member := range roster.Members {
		for _, hook := range roster.GetHooks(member.Name).TaskCompleted {
			for _, script := range listScripts(hook, roster.Project) {
				paths = append(paths, script.listCandidates(member, roster.Project)...)
			}
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		info, statErr := os.Stat(path)
		if statErr != nil || !info.Mode().IsRegular() || info.Size() > maxPinnedScriptBytes || !pathutil.IsWithin(roster.Project, path) {
			continue
		}
		content, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, os.WriteFile(s.store.RunState().GetPinnedScriptPath(path), content, 0o700))
	}
	return err
}

// resolveHooks returns the TaskCompleted hooks for target, with scripts that its owner has not edited.
func (s *Service) resolveHooks(ctx context.Context, target gateTarget, site gateSite) ([]team.Hook, error) {
	hooks := slices.Clone(target.roster.GetHooks(target.owner).TaskCompleted)
	member := target.roster.FindMember(target.owner)
	if member == nil {
		return hooks, nil
	}
	for index, hook := range hooks {
		for _, script := range slices.Compact(listScripts(hook, target.roster.Project)) {
			candidates := script.listCandidates(*member, target.roster.Project)
			var path string
			var err error
			if site.checkout == nil {
				path = s.findPinnedScript(ctx, candidates)
			} else if !filepath.IsAbs(script.path) {
				path, err = restoreScript(target.roster.Project, site, candidates)
			}
			if err != nil {
				return nil, err
			}
			if path != "" {
				hooks[index] = script.replaceIn(hooks[index], path)
			}
		}
	}
	return hooks, nil
}

// findPinnedScript returns the copy from the start of the run, if the script has since been edited, deleted or shadowed.
func (s *Service) findPinnedScript(ctx context.Context, candidates []string) string {
	for index, path := range candidates {
		pinnedPath := s.store.RunState().GetPinnedScriptPath(path)
		pinnedContent, err := os.ReadFile(pinnedPath)
		if err != nil {
			continue
		}
		content, err := os.ReadFile(path)
		if err == nil && bytes.Equal(content, pinnedContent) && !slices.ContainsFunc(candidates[:index], pathutil.Exists) {
			return ""
		}
		s.store.ReportWarning(ctx, "the hook script "+path+" has changed, and its version from the start of the run is used; "+
			"`teams down` and `teams resume` load the new one")
		return pinnedPath
	}
	return ""
}

// restoreScript copies the user's version of a script into the site's checkout, and returns its path
// there. A script that the user's checkout lacks comes from the commit. It returns "" if neither has it.
func restoreScript(project string, site gateSite, candidates []string) (string, error) {
	var committedPath string
	for _, path := range candidates {
		relativePath, err := filepath.Rel(project, path)
		if err != nil {
			return "", err
		}
		checkoutPath := filepath.Join(site.checkout.Dir(), relativePath)
		info, err := os.Stat(path)
		isUserFile := err == nil && info.Mode().IsRegular()
		switch {
		case isUserFile && !filepath.IsLocal(relativePath):
			return path, nil
		case isUserFile:
			return checkoutPath, site.checkout.ReplaceFile(relativePath)
		case committedPath == "" && pathutil.Exists(checkoutPath):
			committedPath = checkoutPath
		}
	}
	return committedPath, nil
}
