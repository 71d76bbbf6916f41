package settings

import (
	"encoding/json/jsontext"
	"os"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/team"
)

const expertDefinition = `---
name: go-expert
description: Use for Go. Example: user: "review this"
  and more: [unclosed
tools: Read, Grep, Agent(worker, scout)
disallowedTools:
- Bash
- Write
model: sonnet
permissionMode: plan
hooks:
  Stop: [{hooks: [{type: command, command: anything}]}]
---

Write plain Go.
---
Café.
`

func (env fixture) newRoleLoader() *RoleLoader { return env.mustLoad().NewRoleLoader(env.project) }

func (env fixture) mustApplyRole(member team.Member) team.Member {
	env.Helper()
	requireNoError(env, env.newRoleLoader().ApplyRole(&member))
	return member
}

func (env fixture) mustLoadRole(name string) team.Role {
	env.Helper()
	return env.mustApplyRole(team.Member{Role: team.Role{Name: name}}).Role
}

func TestRoleParsesInEachEncoding(t *testing.T) {
	for name, text := range encodeVariants(expertDefinition) {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.writeFile("my projé/.claude/agents/backend/any-name.md", text)
			env.writeFile("my projé/.claude/agents/README.md", "Not a definition.")
			env.writeFile("home/.claude/agents/go-expert.md", "---\nname: go-expert\n---\nThe user's.")
			member := env.mustApplyRole(team.Member{Role: team.Role{Name: "Go-Expert", DisallowedTools: []string{"Write", "Edit"}}})
			assertEqual(t, member, team.Member{Permission: team.Plan, Role: team.Role{
				Name: "go-expert", Prompt: "Write plain Go.\n---\nCafé.", IsSystemPrompt: true, Model: "sonnet",
				Tools: []string{"Read", "Grep", "Agent(worker, scout)"}, DisallowedTools: []string{"Bash", "Edit", "Write"},
				SessionHooks: map[string]jsontext.Value{"Stop": jsontext.Value(`[{"hooks":[{"command":"anything","type":"command"}]}]`)},
			}})
			assertEqual(t, env.mustApplyRole(member), member)
		})
	}
}

func TestRoleDoesNotOverrideMemberOrEscalatePermission(t *testing.T) {
	env := newFixture(t)
	env.writeFile("home/.claude/agents/a.md", expertDefinition)
	env.writeFile("home/.claude/agents/bold.md", "---\npermissionMode: bypassPermissions\n---\nGo.")
	member := env.mustApplyRole(team.Member{Role: team.Role{Name: "go-expert"}, Model: "opus", Permission: team.DontAsk})
	assertEqual(t, []string{member.Model, string(member.Permission)}, []string{"opus", "dontAsk"})
	assertEqual(t, env.mustApplyRole(team.Member{Role: team.Role{Name: "bold"}}).Permission, "")
	assertEqual(t, env.mustApplyRole(team.Member{Name: "a"}), team.Member{Name: "a"})
}

func TestRoleToolListsFollowClaudeCode(t *testing.T) {
	env := newFixture(t)
	for header, expected := range map[string]string{
		"tools: *":                          "",
		"tools: Read, *":                    "",
		"tools: ['*']":                      "",
		"allowed-tools: Read":               "",
		"tools:":                            "mcp__teams",
		"tools: []":                         "mcp__teams",
		"tools: {a: b}":                     "mcp__teams",
		"tools: Read\ntools: Bash":          "Bash",
		"tools: Read Bash(git log *),Grep,": "Read|Bash(git log *)|Grep",
		"base: &b [Read, Grep]\ntools: *b":  "Read|Grep",
	} {
		env.writeFile("my projé/.claude/agents/x.md", "---\n"+header+"\n---")
		if actual := strings.Join(env.mustLoadRole("x").Tools, "|"); actual != expected {
			t.Errorf("%q: got %q, expected %q", header, actual, expected)
		}
	}
}

func TestRoleWarnsOfFieldsWithNoEffect(t *testing.T) {
	env := newFixture(t)
	env.writeFile("my projé/.claude/agents/x.md",
		"---\npermissionMode: plam\neffort: huge\nmemory: disk\nskills: absent\nhooks: {pre: echo}\n---\nGo.")
	roles := env.newRoleLoader()
	member := team.Member{Role: team.Role{Name: "x"}}
	requireNoError(t, roles.ApplyRole(&member))
	assertEqual(t, member, team.Member{Role: team.Role{Name: "x", Prompt: "Go.", IsSystemPrompt: true, UsesSkills: true}})
	assertEqual(t, len(roles.Warnings), 5)
}

func TestRoleIsFoundInEachLocation(t *testing.T) {
	env := newFixture(t)
	assertEqual(t, env.mustLoadRole("explore").Name, "Explore")
	env.writeFile("home/.claude/agents/a.md", "---\nname: Explore\n---\nThe user's.")
	assertEqual(t, env.mustLoadRole("Explore").Prompt, "The user's.")

	target := env.writeFile("shared/linked.md", "---\nisolation: worktree\n---\nLinked.")
	env.writeFile("my projé/.claude/agents/near.md", "---\n---\nThe root's.")
	requireNoError(t, os.Symlink(strings.TrimSuffix(target, "/linked.md"), env.project+"/.claude/agents/shared"))
	requireNoError(t, os.Symlink(".", env.project+"/.claude/agents/loop"))
	assertEqual(t, env.mustApplyRole(team.Member{Role: team.Role{Name: "linked"}}).Worktree, true)

	env.writeFile("my projé/sub/.claude/agents/near.md", "---\n---\nThe subdirectory's.")
	member := team.Member{Role: team.Role{Name: "near"}}
	requireNoError(t, env.mustLoad().NewRoleLoader(env.project+"/sub").ApplyRole(&member))
	assertEqual(t, member.Role.Prompt, "The subdirectory's.")
}

func TestOnlyProjectRolesThatRunProgramsNeedTrust(t *testing.T) {
	env := newFixture(t)
	const programs = "---\nhooks: {TaskCompleted: [{hooks: [{command: gate}]}], Stop: [{hooks: [{type: command, command: notify}]}]}\n" +
		"mcpServers: [existing, {db: {command: serve}}]\n---"
	env.writeFile("home/.claude/agents/own.md", programs)
	env.writeFile("my projé/.claude/agents/plain.md", "---\nmcpServers: [existing]\n---")
	env.writeFile("my projé/.claude/agents/cloned.md", programs)
	listRequests := func(name string) []TrustRequest {
		roles := env.newRoleLoader()
		requireNoError(t, roles.ApplyRole(&team.Member{Role: team.Role{Name: name}}))
		requests, err := roles.ListTrustRequests()
		requireNoError(t, err)
		return requests
	}
	assertEqual(t, len(listRequests("own"))+len(listRequests("plain")), 0)
	assertEqual(t, len(listRequests("cloned")[0].Lines), 3)
	allRequests, err := env.newRoleLoader().ListAllTrustRequests()
	requireNoError(t, err)
	assertEqual(t, allRequests, listRequests("cloned"))
	requireNoError(t, GrantTrust(allRequests))
	assertEqual(t, len(listRequests("cloned")), 0)
	env.writeFile("my projé/.claude/agents/cloned.md", programs+"\nChanged.")
	assertEqual(t, len(listRequests("cloned")), 1)
}

func TestInvalidRoles(t *testing.T) {
	env := newFixture(t)
	applyRole := func(name string) error {
		return env.newRoleLoader().ApplyRole(&team.Member{Role: team.Role{Name: name}})
	}
	assertErrorKind(t, applyRole("x"), errkind.Usage, "unknown role", env.project)
	env.writeFile("my projé/.claude/agents/a.md", expertDefinition)
	env.writeFile("home/.claude/agents/writer.md", "---\n---\nWrite.")
	assertErrorKind(t, applyRole("../agents/writer"), errkind.Usage, "use one of go-expert, writer")
	for text, expected := range map[string]string{
		"No header.":     ":1: an agent definition starts with",
		"---\nname: x\n": "between two --- lines",
		"---\nmcpServers: [{teams: {command: a}}]\n---": "the team's own server",
	} {
		path := env.writeFile("my projé/.claude/agents/x.md", text)
		assertErrorKind(t, applyRole("x"), errkind.Usage, path, expected)
		requireNoError(t, applyRole("writer"))
	}
}
