// Package settings reads the configuration of a team: Claude Code's layered
// settings, team files, presets and roles. It also records which files the user
// has trusted; those records are the only files that it writes.
//
// Invalid input yields an errkind.Usage error that starts with the file and the line.
package settings

import (
	"fmt"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/team"
)

const (
	modeVariable    = "TEAMS_TEAMMATE_MODE"
	enabledVariable = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"

	modeKey             = "teammateMode"
	enabledKey          = "env." + enabledVariable
	permissionKey       = "permissions.defaultMode"
	cacheTTLKey         = "subagentPromptCacheTtl"
	disableHooksKey     = "disableAllHooks"
	managedHooksOnlyKey = "allowManagedHooksOnly"
)

// ListModes returns the valid values of teammateMode.
func ListModes() []string {
	return []string{"in-process", "split-pane", "tmux", "iterm2", "auto", "headless"}
}

// Settings are the effective settings of one project.
type Settings struct {
	// Mode is one of ListModes.
	Mode string
	// Permission is permissions.defaultMode, or empty. It may come from the project,
	// so use it only if ListTrustRequests returns nothing.
	Permission team.PermissionMode
	// CacheTTL is "5m", "1h" or empty.
	CacheTTL string
	// UserHooks are the effective hooks without the project's settings. They need no trust.
	UserHooks team.Hooks
	// Values lists each effective value, including hooks.
	Values []Value
	// Warnings describes each hook that will not run as configured.
	Warnings []string
	// MainAgent is the "agent" setting: the role of a session that names none.
	MainAgent string

	plugins      []*plugin
	pluginLayers []*layer
	project      string
	layers       []*layer
	scalars      *scalarSettings
}

// Value is a setting and its source.
type Value struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Source is FILE:LINE, a file, a flag, a variable or "default".
	Source string `json:"source"`
}

// Load reads the settings of project. modeFlag is the value of --teammate-mode, or empty.
func Load(project, modeFlag string) (*Settings, error) {
	return loadWithManagedDirectory(project, modeFlag, getManagedDirectory())
}

func loadWithManagedDirectory(project, modeFlag, managedDirectory string) (*Settings, error) {
	project = resolveDirectory(project)
	layers, err := readLayers(project, managedDirectory)
	if err != nil {
		return nil, err
	}
	scalars, err := resolveScalars(layers, modeFlag)
	if err != nil {
		return nil, err
	}
	settings := &Settings{project: project, layers: layers, scalars: scalars}
	if err := settings.parseScalars(); err != nil {
		return nil, err
	}
	if err := settings.parseHooks(); err != nil {
		return nil, err
	}
	if err := settings.loadExtensions(); err != nil {
		return nil, err
	}
	return settings, nil
}

// parseScalars validates the effective values. An overridden value is not validated.
func (s *Settings) parseScalars() error {
	for _, key := range []string{modeKey, enabledKey, permissionKey, cacheTTLKey, disableHooksKey, managedHooksOnlyKey} {
		setting := s.scalars.getValue(key)
		if setting.Value == "" {
			continue
		}
		var err error
		switch key {
		case modeKey:
			s.Mode, err = parseEnum(setting, ListModes())
			setting.Value = s.Mode
		case cacheTTLKey:
			s.CacheTTL, err = parseEnum(setting, []string{"5m", "1h"})
			setting.Value = s.CacheTTL
		case enabledKey:
			setting.Value, err = parseEnum(setting, append([]string{"1", "true", "yes", "on"}, listFalseValues()...))
		case permissionKey:
			s.Permission, err = team.ParsePermissionMode(setting.Value)
			setting.Value = string(s.Permission)
		}
		if err != nil {
			return errkind.Usage.Errorf("%s: %w", setting.Source, err)
		}
		s.Values = append(s.Values, setting)
	}
	return nil
}

func parseEnum(setting Value, validValues []string) (string, error) {
	if value := normalize(setting.Value); slices.Contains(validValues, value) {
		return value, nil
	}
	return "", fmt.Errorf("unknown %s %.80q; use one of %s", setting.Key, setting.Value, strings.Join(validValues, ", "))
}

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func listFalseValues() []string { return []string{"0", "false", "no", "off"} }

// CheckEnabled returns an errkind.Denied error, which names the source of the setting, if teams are disabled.
func (s *Settings) CheckEnabled() error {
	setting := s.scalars.getValue(enabledKey)
	if value := normalize(setting.Value); slices.Contains(listFalseValues(), value) {
		return errkind.Denied.Errorf("teams are disabled: %s is %s in %s; set it to 1 there, or remove it",
			enabledVariable, value, setting.Source)
	}
	return nil
}
