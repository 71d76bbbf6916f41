package worktree

import (
	"context"
	"slices"
)

// listAgentConfigFiles returns the project's untracked instructions, hook scripts, skills and agent definitions.
// It omits the settings, which a member gets from the project at each start, so that no copy becomes stale.
func (r Repo) listAgentConfigFiles(ctx context.Context) ([]string, error) {
	paths := []string{
		"CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/CLAUDE.md",
		".claude/agents", ".claude/commands", ".claude/hooks", ".claude/output-styles", ".claude/rules", ".claude/skills",
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !mayExist(r.Project, path) })
	if len(paths) == 0 {
		return nil, nil
	}
	return r.projectGit().readRecords(ctx, append([]string{"ls-files", "-z", "--others", "--"}, paths...)...)
}
