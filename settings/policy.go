package settings

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"teams/backends"
	"teams/internal/jsonobject"
	"teams/internal/pathutil"
	"teams/internal/permission"
	"teams/team"
)

// LoadPolicy returns the rules, settings and instructions that follow member. workDirectory
// is its working directory on this machine, which for a member with a worktree is not member.Dir.
func LoadPolicy(roster *team.Roster, member team.Member, workDirectory string) (*team.Policy, error) {
	project := resolveDirectory(roster.Project)
	layers, err := readLayers(project, getManagedDirectory())
	if err != nil {
		return nil, err
	}
	isBypassed := roster.SkipPermissions && member.Permission == team.Bypass
	policy := &team.Policy{Project: project, ReadOnly: member.ReadOnly && !isBypassed}
	if relativeDir, err := filepath.Rel(project, pathutil.Resolve(member.Dir)); err == nil && filepath.IsLocal(relativeDir) {
		policy.RelativeDir = relativeDir
	}
	for _, layer := range layers {
		policy.Deny = append(policy.Deny, layer.listRules("deny", "/")...)
		policy.Ask = append(policy.Ask, layer.listRules("ask", "/")...)
		policy.IgnoresAllowRules = policy.IgnoresAllowRules || layer.allowsManagedRulesOnly()
	}
	if member.Worktree || policy.RelativeDir == "" {
		policy.Instructions = listInstructionFiles(project, policy.RelativeDir, member.Agent)
	}
	if member.Agent != team.Claude || policy.RelativeDir == "." && !member.Worktree {
		return policy, nil
	}
	untrustedFiles, err := ListHeadlessTrustRequests(project)
	if err != nil {
		return nil, err
	}
	// Interactive Claude Code runs no hook until the user has accepted its trust dialog for the repository.
	hasTrustDialog := roster.Run.Mode != backends.Headless && !member.IsRemote() && team.FindProjectRoot(member.Dir) == project
	for _, layer := range layers {
		isTrusted := layer.scope != projectScope || len(untrustedFiles) == 0
		if isTrusted {
			policy.Allow = append(policy.Allow, layer.listRules("allow", "/")...)
		}
		if layer.scope == projectScope {
			policy.Settings = jsonobject.Merge(policy.Settings, layer.selectPortableSettings(isTrusted, hasTrustDialog))
		}
	}
	if member.IsRemote() {
		policy.Settings = removeCredentialSettings(policy.Settings)
		policy.HookFiles = listHookFiles(project, policy.Settings)
		workDirectory = member.Dir
	}
	if policy.RelativeDir != "" && member.Permission != team.Bypass {
		policy.NestedAllow, err = listNestedAllowRules(policy, member, workDirectory)
	}
	return policy, err
}

// listNestedAllowRules returns the allow rules that Claude Code applies in workDirectory but not at the project's root.
func listNestedAllowRules(policy *team.Policy, member team.Member, workDirectory string) ([]string, error) {
	layers, err := readLayers(workDirectory, getManagedDirectory())
	if err != nil {
		return nil, err
	}
	acceptsEdits := member.Permission == "" || member.Permission.MorePermissiveThan(team.Manual)
	var rules []string
	for _, layer := range layers {
		for _, rule := range layer.listRules("allow", "/"+policy.RelativeDir) {
			parsedRule := permission.ParseRule(rule)
			// Files in the member's own directory need no rule to be read or, in those modes, edited.
			isRedundant := parsedRule.HasPathPattern() && !strings.HasPrefix(parsedRule.Pattern, "//") && parsedRule.Pattern[0] != '~' &&
				(acceptsEdits || parsedRule.Tool == permission.ReadTool)
			if !isRedundant && !slices.Contains(policy.Allow, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules, nil
}

func (l *layer) decodeObject() jsonobject.Object { return jsonobject.Decode[jsonobject.Object](l.text) }

func (l *layer) allowsManagedRulesOnly() bool {
	return l.scope == managedScope && jsonobject.Decode[bool](l.decodeObject()["allowManagedPermissionRulesOnly"])
}

// listRules returns the rules of permissions.<kind> in the form of team.Policy. startDirectory,
// which is "/" for the project's root, is where Claude Code would start.
func (l *layer) listRules(kind, startDirectory string) []string {
	var rules []string
	permissions := jsonobject.Decode[jsonobject.Object](l.decodeObject()["permissions"])
	for _, value := range jsonobject.Decode[[]jsontext.Value](permissions[kind]) {
		rule := permission.ParseRule(jsonobject.Decode[string](value))
		if l.scope != projectScope {
			rule = rule.Resolve(filepath.Dir(l.path))
		}
		// An exception cannot be anchored. Without it, the rule before it applies to more files.
		if rule.Tool == "" || rule.HasPathPattern() && strings.HasPrefix(rule.Pattern, "!") {
			continue
		}
		rule = rule.Anchor(kind != "allow")
		if rule.IsRelativeToRoot() {
			rule.Pattern = filepath.Join(startDirectory, rule.Pattern)
		}
		rules = append(rules, rule.String())
	}
	return rules
}

// listPortableKeys returns the project settings that are passed to a Claude Code member in another directory. They are passed
// with --settings, where Claude Code also obeys keys that it ignores in a project's file, so unknown keys are not.
func listPortableKeys() []string {
	return []string{
		"permissions", "hooks", "env", "model", "effortLevel", "language", "outputStyle", "alwaysThinkingEnabled", "sandbox",
		"attribution", "includeCoAuthoredBy", "includeGitInstructions", "respectGitignore", "claudeMdExcludes", "skillOverrides",
		"enabledPlugins", "extraKnownMarketplaces", "enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers",
		"deniedMcpServers", "disableSkillShellExecution", "disableAutoMode", "autoMemoryEnabled", "apiKeyHelper",
	}
}

// selectPortableSettings returns the portable settings without their rules. Unless isTrusted, it returns only restrictions.
func (l *layer) selectPortableSettings(isTrusted, hasTrustDialog bool) jsontext.Value {
	document := l.decodeObject()
	isRestriction := func(key string) bool {
		return strings.HasPrefix(key, "disable") || strings.HasPrefix(key, "block") || strings.HasPrefix(key, "den") && key != "deny"
	}
	maps.DeleteFunc(document, func(key string, _ jsontext.Value) bool {
		isSafe := isTrusted || isRestriction(key) || key == "permissions" || key == "model" || key == "hooks" && hasTrustDialog
		return !isSafe || !slices.Contains(listPortableKeys(), key)
	})
	if permissions := jsonobject.Decode[jsonobject.Object](document["permissions"]); permissions != nil {
		maps.DeleteFunc(permissions, func(key string, _ jsontext.Value) bool {
			return !isRestriction(key) && (key != "additionalDirectories" || !isTrusted)
		})
		document["permissions"] = jsonobject.Encode(permissions)
	}
	return jsonobject.Encode(document)
}

// ListInapplicableSettings describes each setting that will not apply to some members of roster.
func (s *Settings) ListInapplicableSettings(roster *team.Roster) []string {
	var descriptions []string
	for _, layer := range s.layers {
		for _, member := range roster.Members {
			isRelocated := member.Worktree || !pathutil.IsSame(member.Dir, s.project)
			if keys := layer.listInapplicableKeys(member.Agent, isRelocated); len(keys) > 0 {
				subject := "a " + string(member.Agent) + " member"
				if member.Agent == team.Claude {
					subject += " in a subdirectory or worktree"
				}
				descriptions = append(descriptions, fmt.Sprintf("%s: %s will not apply to %s", layer.path, strings.Join(keys, ", "), subject))
			}
		}
		document := layer.decodeObject()
		if layer.allowsManagedRulesOnly() {
			descriptions = append(descriptions, layer.path+": allowManagedPermissionRulesOnly is true, so the team's allow rules will not apply")
		}
		for _, key := range []string{"promptSuggestionEnabled", "disableAgentView"} {
			if value, isSet := document[key]; isSet && jsonobject.Decode[bool](value) != (key == "disableAgentView") {
				descriptions = append(descriptions, layer.path+": "+key+" will not apply, because teams sets it for every member")
			}
		}
	}
	slices.Sort(descriptions)
	return slices.Compact(descriptions)
}

func (l *layer) listInapplicableKeys(agent team.Agent, isRelocated bool) []string {
	document := l.decodeObject()
	var keys []string
	switch {
	case agent == team.Command:
	case agent == team.Claude && isRelocated && l.scope == projectScope && filepath.Base(l.path) == "settings.json":
		otherKeys := []string{"$schema", "agent", modeKey, cacheTTLKey, disableHooksKey}
		keys = slices.DeleteFunc(slices.Sorted(maps.Keys(document)), func(key string) bool {
			return slices.Contains(listPortableKeys(), key) || slices.Contains(otherKeys, key)
		})
	case agent != team.Claude:
		for _, event := range slices.Sorted(maps.Keys(jsonobject.Decode[jsonobject.Object](document["hooks"]))) {
			if !strings.HasPrefix(event, "Task") && event != "TeammateIdle" {
				keys = append(keys, "hooks."+event)
			}
		}
		if len(l.listRules("allow", "/")) > 0 {
			keys = append(keys, "permissions.allow")
		}
		isReadRule := func(rule string) bool { return permission.ParseRule(rule).Tool == permission.ReadTool }
		if slices.ContainsFunc(slices.Concat(l.listRules("deny", "/"), l.listRules("ask", "/")), isReadRule) {
			keys = append(keys, "Read rules (except in shell commands)")
		}
	}
	return keys
}
