package team

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"teams/internal/pathutil"
)

// Policy is the part of the user's and the project's configuration that follows a member
// to any directory or host. In its rules, a path with one leading slash is relative to Root.
type Policy struct {
	// Project is the project's directory on the team's host.
	Project string `json:"project,omitzero"`
	// RelativeDir is the member's directory within its checkout: "." at the root, and empty outside the project.
	RelativeDir string `json:"relativeDir,omitzero"`
	// Root is the member's checkout of the project; see WithRoot.
	Root string `json:"root,omitzero"`
	// ReadOnly requires the user's approval of every call that can change a file.
	ReadOnly bool `json:"readOnly,omitzero"`
	// ProtectedDirs are the lead's directories, which a fork in a worktree must not change.
	ProtectedDirs []string `json:"protectedDirs,omitempty"`
	// IgnoresAllowRules is true if managed settings permit only their own allow rules.
	IgnoresAllowRules bool `json:"ignoresAllowRules,omitzero"`

	// The permission rules of all settings files, in Claude Code's syntax.
	Deny  []string `json:"deny,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Allow []string `json:"allow,omitempty"`
	// NestedAllow has the allow rules that only the settings in the member's own directory contain. They grant nothing.
	NestedAllow []string `json:"nestedAllow,omitempty"`

	// Settings is the project's Claude Code settings without their rules, for a member that does not start in Project.
	Settings jsontext.Value `json:"settings,omitzero"`
	// Instructions are the project's instruction files for the member's agent, for a member that has another checkout.
	Instructions []ProjectFile `json:"instructions,omitempty"`
	// HookFiles are the scripts that the hooks in Settings name, for a member on another host.
	HookFiles []ProjectFile `json:"hookFiles,omitempty"`
}

// ProjectFile is a file such as CLAUDE.md.
type ProjectFile struct {
	Path string `json:"path"` // relative to the project
	Text string `json:"text"`
}

// WithRoot returns a copy of p, which may be nil, with the Root of a member whose working directory is workDirectory.
func (p *Policy) WithRoot(workDirectory string) Policy {
	if p == nil {
		return Policy{}
	}
	policy := *p
	root, hasRelativeDir := strings.CutSuffix(workDirectory, "/"+p.RelativeDir)
	switch {
	case p.RelativeDir == "":
		policy.Root = p.Project
	case hasRelativeDir || p.RelativeDir == ".":
		policy.Root = pathutil.Resolve(root)
	default: // workDirectory contains a symlink
		policy.Root = p.Project
	}
	return policy
}

// Requirement is one part of a tool call that an allow rule must cover.
type Requirement struct {
	// Tool has Claude Code's name.
	Tool string `json:"tool"`
	// Subject is a simple command, an absolute path, "domain:HOST", or empty.
	Subject string `json:"subject,omitzero"`
	// Root is the directory that relative path patterns start from.
	Root string `json:"root,omitzero"`
	// NeedsSpecificRule excludes a rule that covers the whole tool.
	NeedsSpecificRule bool `json:"needsSpecificRule,omitzero"`
}

// SetReadOnly disables m's edit tools, and makes its other writes require the user's approval.
func (m *Member) SetReadOnly() {
	m.ReadOnly = true
	m.Role.DisallowedTools = slices.Concat(m.Role.DisallowedTools, []string{"Edit", "Write", "NotebookEdit"})
}
