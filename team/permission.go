package team

import (
	"cmp"
	"slices"
	"strings"

	"teams/internal/errkind"
)

// PermissionMode is a permission mode, by Claude Code's names. Empty selects the agent's default.
type PermissionMode string

// The permission modes.
const (
	Plan        PermissionMode = "plan"
	DontAsk     PermissionMode = "dontAsk"
	Manual      PermissionMode = "default"
	AcceptEdits PermissionMode = "acceptEdits"
	Auto        PermissionMode = "auto"
	Bypass      PermissionMode = "bypassPermissions"
)

// permissionModes is ordered from the least to the most permissive.
var permissionModes = [...]PermissionMode{Plan, DontAsk, Manual, AcceptEdits, Auto, Bypass}

// ParsePermissionMode parses a mode, ignoring case. "manual" is an alias of "default".
func ParsePermissionMode(name string) (PermissionMode, error) {
	name = strings.TrimSpace(name)
	if strings.EqualFold(name, "manual") {
		return Manual, nil
	}
	for _, mode := range permissionModes {
		if strings.EqualFold(name, string(mode)) {
			return mode, nil
		}
	}
	return "", errkind.Usage.Errorf("unknown permission mode %q; use plan, default, acceptEdits, auto, dontAsk or bypassPermissions", name)
}

// MorePermissiveThan reports whether p allows more than other. Empty counts as Manual.
func (p PermissionMode) MorePermissiveThan(other PermissionMode) bool {
	return p.getRank() > other.getRank()
}

func (p PermissionMode) getRank() int { return slices.Index(permissionModes[:], cmp.Or(p, Manual)) }

// Inherited returns the mode of a teammate whose lead has mode p.
func (p PermissionMode) Inherited() PermissionMode {
	if p == DontAsk {
		return Manual
	}
	return p
}

// MaxPermissionMode returns the most permissive mode that spawner may give a new
// teammate: the lead's current mode, or spawner's own if that allows less.
func (r *Roster) MaxPermissionMode(spawner string, statuses Statuses) PermissionMode {
	leadMode := r.getInheritableMode(r.Lead, statuses)
	spawnerMode := r.getInheritableMode(spawner, statuses)
	if !r.IsPrivileged(spawner) && leadMode.MorePermissiveThan(spawnerMode) {
		return spawnerMode
	}
	return leadMode
}

func (r *Roster) getInheritableMode(name string, statuses Statuses) PermissionMode {
	if !r.IsAgent(name) {
		return r.Template.Permission.Inherited()
	}
	return cmp.Or(statuses[name].Permission, r.FindMember(name).Permission).Inherited()
}
