package coordination_test

import (
	"strings"
	"testing"

	"teams/internal/mockmodel"
)

// Headless Claude Code shows no trust dialog, so teams must require trust for the project's hooks and MCP servers.
func TestHeadlessProjectCommandsRequireTrust(t *testing.T) {
	f := newTeamFixture(t, func(string, mockmodel.Request) mockmodel.Reply { return mockmodel.TextReply("Nothing to do.") })
	configPath := f.Home + "/.claude.json"
	f.WriteFile(configPath, strings.Replace(f.ReadFile(configPath), `"hasTrustDialogAccepted":true`, "", 1))
	f.WriteFile(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hook-ran; echo"}]}]}}`)
	f.WriteFile(".mcp.json", `{"mcpServers":{"project":{"command":"touch","args":["server-ran"]}}}`)
	result := f.Run("teams", "run", "Look around")
	f.assertExitCode(result, 4)
	f.assertEqual("stderr lists the hook", strings.Contains(result.Stderr, "hook-ran"), true)
	f.assertEqual("stderr lists the MCP server", strings.Contains(result.Stderr, "server-ran"), true)

	f.MustRun("teams", "up", "-f", f.writeTeamFile("lead: {command: [sleep, 1000]}"), "--teammate-mode", "headless", "--detach")
	f.assertExitCode(f.Run("teams", "spawn", "ann"), 4)
	f.MustRun("teams", "down")
	f.assertEqual("files in the project", f.Run("ls").Stdout, "README.md\n")

	f.MustRun("teams", "trust")
	f.assertEqual("stdout", f.MustRun("teams", "run", "Look around"), "Nothing to do.")
	f.assertEqual("the hook ran", strings.Contains(f.MustRun("ls"), "hook-ran"), true)
}
