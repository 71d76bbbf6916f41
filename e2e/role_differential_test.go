package e2e_test

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"teams/internal/mockmodel"
)

// databaseServer is an MCP server with the tools look and wipe.
const databaseServer = `
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line);
  const result = {
    "initialize": {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "db", version: "1"}},
    "tools/list": {tools: ["look", "wipe"].map(name => ({name, inputSchema: {type: "object"}}))},
  }[method];
  const outcome = result ? {result} : {error: {code: -32601, message: method}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...outcome}));
});`

// sessionProfile is the part of a session's first request that an agent definition determines.
type sessionProfile struct {
	Model, Effort string
	Tools         []string
}

// buildSessionProfile omits the tools that the team adds to every member, or withholds from it.
func (f *fixture) buildSessionProfile(request mockmodel.Request) sessionProfile {
	var body struct {
		Output struct {
			Effort string `json:"effort"`
		} `json:"output_config"`
	}
	f.RequireNoError(json.Unmarshal(request.Body, &body))
	profile := sessionProfile{Model: request.Model, Effort: body.Output.Effort}
	for _, tool := range request.Tools {
		profile.Tools = append(profile.Tools, tool.Name)
	}
	deferredListPattern := regexp.MustCompile(`(?s)deferred tools are now available[^\n]*\n(.*?)\n(\n|<)`)
	if match := deferredListPattern.FindStringSubmatch(request.Text); match != nil {
		profile.Tools = append(profile.Tools, strings.Fields(match[1])...)
	}
	if slices.Contains(profile.Tools, "ToolSearch") { // a member loads these on demand, and its request does not name them
		profile.Tools = slices.DeleteFunc(profile.Tools, func(name string) bool {
			return slices.Contains([]string{"Agent", "ReportFindings", "ScheduleWakeup", "Workflow"}, name)
		})
	}
	profile.Tools = slices.DeleteFunc(profile.Tools, func(name string) bool {
		// Claude Code offers the last three only if something answers its questions, which `claude -p` does not.
		ignoredTools := []string{"DeferredToolPlaceholder", "ListAgents", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"}
		return strings.HasPrefix(name, "mcp__teams__") || slices.Contains(ignoredTools, name)
	})
	slices.Sort(profile.Tools)
	return profile
}

// compareWithClaudeCode runs role with `claude --agent` and as a member, and requires the same model, effort, tools and
// instructions. It returns the member's first request.
func (f claudeFixture) compareWithClaudeCode(t *testing.T, role string) mockmodel.Request {
	t.Helper()
	findFirstRequest := func(skipCount int) mockmodel.Request {
		requests := f.model.Requests()[skipCount:]
		if len(requests) == 0 {
			t.Fatalf("%s made no model request", role)
		}
		return requests[0]
	}
	// The mock records only a request that offers a tool, and a role can have none.
	skipCount := len(f.model.Requests())
	f.WithVars("CLAUDE_CODE_ENABLE_TODO_TOOLS=1").MustRun("claude", "-p", "--agent="+role, "--append-system-prompt=END-OF-ROLE", "Begin.")
	var expected mockmodel.Request
	if len(f.model.Requests()) > skipCount {
		expected = findFirstRequest(skipCount)
	}
	skipCount = len(f.model.Requests())
	f.MustRun("teams", "run", "Begin.", "-f", f.writeTeamFile("lead: {role: "+strconv.Quote(role)+"}"))
	actual := findFirstRequest(skipCount)
	f.assertContains(string(actual.Body), `"name":"mcp__teams__update_task"`)

	actualProfile := f.buildSessionProfile(actual)
	if expected.Body == nil {
		if len(actualProfile.Tools) > 0 {
			t.Errorf("%s has the tools %v as a member, expected none", role, actualProfile.Tools)
		}
		return actual
	}
	if expectedProfile := f.buildSessionProfile(expected); !reflect.DeepEqual(actualProfile, expectedProfile) {
		t.Errorf("%s as a member:\n%+v\nexpected:\n%+v", role, actualProfile, expectedProfile)
	}
	// A built-in agent keeps the default system prompt, which members shorten.
	expectedPrompt, _, _ := strings.Cut(getCacheableSystemPrompt(expected), "END-OF-ROLE")
	if role != "Explore" && !strings.HasPrefix(getCacheableSystemPrompt(actual), expectedPrompt) {
		t.Errorf("%s has this system prompt as a member:\n%s\nexpected it to start with:\n%s", role, actual.System, expectedPrompt)
	}
	return actual
}

func TestRoleMatchesClaudeCodeAgent(t *testing.T) {
	t.Parallel()
	f := newClaudeFixture(t, "{}")
	f.WriteFile(f.Root+"/db.js", databaseServer)
	server := `{"command":"node","args":["` + f.Root + `/db.js"],"alwaysLoad":true}`
	f.MustRun("claude", "mcp", "add-json", "--scope=user", "db", server)
	f.WriteFile(".claude/skills/style/SKILL.md", "---\ndescription: Style\n---\nSKILL-TEXT")
	f.WriteFile(".claude/agent-memory/full/MEMORY.md", "MEMORY-TEXT")
	for name, fields := range map[string]string{
		"full": "description: d\ntools: Read, Bash(git *), mcp__db__look, mcp__own\nmodel: sonnet\neffort: low\nskills: [style]\n" +
			"memory: project\ninitialPrompt: INITIAL-TEXT\ncolor: red\nmaxTurns: 9\nmcpServers: [{own: " + server + "}]\n" +
			"hooks: {UserPromptSubmit: [{hooks: [{type: command, command: echo HOOK-TEXT}]}]}",
		"lenient": "description: Use: always\ntools: *\ndisallowedTools: Edit, mcp__*\nmodel: inherit\npermissionMode: unknown",
	} {
		f.WriteFile(getRolePath(name), "---\nname: "+name+"\n"+fields+"\n---\nYou are "+name+".\n")
	}
	f.assertDenied(f.Run("teams", "run", "Begin.", "-f", f.writeTeamFile("lead: {role: full}")), "echo HOOK-TEXT", "db.js", "teams trust")
	f.MustRun("teams", "trust")

	request := f.compareWithClaudeCode(t, "full")
	f.assertContains(request.System+request.Text, "SKILL-TEXT", "MEMORY-TEXT", "INITIAL-TEXT", "HOOK-TEXT")
	f.assertContains(string(request.Body), `"effort":"low"`, "mcp__db__look", "mcp__own__wipe")
	f.compareWithClaudeCode(t, "lenient")
	f.compareWithClaudeCode(t, "Explore")
}

// TestRoleCollectionMatchesClaudeCodeAgents compares each definition in the directory TEAMS_TEST_ROLES.
func TestRoleCollectionMatchesClaudeCodeAgents(t *testing.T) {
	directory := os.Getenv("TEAMS_TEST_ROLES")
	if directory == "" {
		t.Skip("TEAMS_TEST_ROLES is not set")
	}
	paths, err := filepath.Glob(directory + "/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no definitions: %v", directory, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := newClaudeFixture(t, "{}")
			definition := f.ReadFile(path)
			f.WriteFile(f.Home+"/.claude/agents/role.md", definition)
			f.compareWithClaudeCode(t, regexp.MustCompile(`(?m)^name: *["']?([^"'\r\n]+)`).FindStringSubmatch(definition)[1])
		})
	}
}
