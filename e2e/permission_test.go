package e2e_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

func TestDeniedCallNeedsApprovalInBypassMode(t *testing.T) {
	f := newClaudeLeadFixture(t, `{"skipDangerousModePermissionPrompt":true}`,
		"[{name: ann, role: ann, brief: Wait.}, {name: bob, role: bob, brief: Wait., permissionMode: bypassPermissions}]")
	f.Setenv("IS_SANDBOX=1") // the tests may run as root
	f.startClaudeLeadTeam("--teammate-mode", "headless", "--permission-mode", "default", "--approval-timeout", "5m")
	ann, bob := f.agents["ann"], f.agents["bob"]
	ann.startTurn()
	bob.startTurn()
	f.RequireNoError(os.Symlink(".", f.ResolvePath("link")))
	newWriteCall := func(path string) mockmodel.Call {
		return mockmodel.NewCall("Write", stringMap{"file_path": f.ResolvePath(path), "content": "text"})
	}
	for _, calls := range []struct{ original, equivalent mockmodel.Call }{
		{newBashCall("touch denied"), newBashCall("touch   denied")},
		{newWriteCall("denied"), newWriteCall("link/denied")},
	} {
		ann.callAndDeny(calls.original)
		bob.callAndDeny(calls.equivalent)
		f.assertExists("denied", false)
	}
	bob.callTool(newBashCall("touch another"))
	f.assertExists("another", true)
}

// queryPermissionMode runs a turn, in which Claude Code reports its mode, and returns that mode.
func queryPermissionMode(agent *mockAgent) team.PermissionMode {
	agent.T.Helper()
	agent.startTurn()
	agent.endTurnAndWait()
	return readPermissionMode(agent)
}

func readPermissionMode(agent *mockAgent) team.PermissionMode {
	statusJSON := agent.ReadFile(agent.Home + "/.local/state/teams/api/members/" + agent.name + ".json")
	return team.PermissionMode(regexp.MustCompile(`"permissionMode":\s*"(\w*)"`).FindStringSubmatch(statusJSON)[1])
}

func assertPermissionMode(t *testing.T, agent *mockAgent, expected team.PermissionMode) {
	t.Helper()
	if actual := queryPermissionMode(agent); actual != expected {
		t.Errorf("permission mode of %s: got %s, expected %s", agent.name, actual, expected)
	}
}

func TestTeammatesInheritLeadPermissionMode(t *testing.T) {
	for flag, expected := range map[string]team.PermissionMode{
		"--permission-mode=dontAsk":      team.Manual,
		"--dangerously-skip-permissions": team.Bypass,
	} {
		t.Run(flag, func(t *testing.T) {
			f := newClaudeLeadFixture(t, "{}", "[{name: ann, role: ann, brief: Wait.}]")
			f.Setenv("IS_SANDBOX=1") // the tests may run as root
			f.startClaudeLeadTeam("--teammate-mode", "headless", flag)
			lead, ann, bob := f.agents["team-lead"], f.agents["ann"], f.agents["bob"]
			lead.startTurn()
			lead.callTeamTool("spawn_teammates", `{"teammates":[{"name":"bob","role":"bob","brief":"Wait."}]}`)
			assertPermissionMode(t, ann, expected)
			assertPermissionMode(t, bob, expected)
			bob.startTurn()
			bob.callTool(newBashCall("touch unprompted"))
			f.assertExists("unprompted", expected == team.Bypass)
		})
	}
}

func TestTeammateInheritsPermissionModeAtSpawnTime(t *testing.T) {
	f := newClaudeLeadFixture(t, `{"permissions":{"allow":["Bash(teams:*)"]}}`, "[]")
	f.startClaudeLeadTeam("--teammate-mode", "tmux", "--permission-mode", "default")
	lead := f.agents["team-lead"]
	spawnAnn := func(extraFields string) string {
		return lead.callTeamTool("spawn_teammates", `{"teammates":[{"name":"ann","brief":"Wait.",`+extraFields+`}]}`)
	}
	lead.startTurn()
	f.assertContains(spawnAnn(`"permissionMode":"acceptEdits"`), "only the user")
	f.assertContains(spawnAnn(`"dir":".."`), "only the user")
	f.assertContains(spawnAnn(`"command":["true"]`), "nothing was done")
	f.assertContains(lead.callTool(newBashCall("teams spawn ann --dangerously-skip-permissions")), "only the user")
	lead.endTurnAndWait()

	lead.getPane().sendKeys("BTab")
	lead.getPane().waitForText("accept edits on")
	lead.startTurn()
	spawnAnn(`"role":"ann"`)
	lead.endTurnAndWait()
	assertPermissionMode(t, f.agents["ann"], team.AcceptEdits)

	lead.waitForState(team.Idle)
	lead.getPane().sendKeys("BTab")
	lead.getPane().waitForText("plan mode on")
	f.WaitUntil("the idle lead to report plan mode", func() bool { return readPermissionMode(lead) == team.Plan })
	f.MustRun("teams", "spawn", "bob", "Wait.", "--role", "bob")
	assertPermissionMode(t, f.agents["bob"], team.Plan)
}

func TestFileLeaseCoversEveryPathToFile(t *testing.T) {
	f := newClaudeLeadFixture(t, "{}",
		"[{name: ann, role: ann, brief: Wait., claim: false}, {name: bob, role: bob, brief: Wait., claim: false, dir: sub}]")
	f.WriteFile("sub/keep", "")
	f.RequireNoError(os.Symlink("..", f.ResolvePath("sub/up")))
	f.RequireNoError(os.Symlink("../shared.txt", f.ResolvePath("sub/alias.txt")))
	f.startClaudeLeadTeam("--teammate-mode", "headless", "--permission-mode", "acceptEdits", "--", "--add-dir", f.Project)
	ann, bob := f.agents["ann"], f.agents["bob"]
	writeOwnName := func(agent *mockAgent, path string) string {
		agent.callTool(mockmodel.NewCall("Read", stringMap{"file_path": path}))
		return agent.callTool(mockmodel.NewCall("Write", stringMap{"file_path": path, "content": agent.name}))
	}
	completeTask := func(taskID string) {
		f.MustRun("teams", "task", "done", taskID)
		ann.endTurnAndWait()
	}
	stopOwner := func(string) { f.MustRun("teams", "stop", "ann") }
	bob.startTurn()
	for _, releaseLease := range []func(taskID string){completeTask, stopOwner} {
		taskID := f.MustRun("teams", "task", "add", "Write the notes", "--owner", "ann", "--description", ann.newTrigger())
		ann.waitForRequest()
		writeOwnName(ann, f.ResolvePath("shared.txt"))
		for _, path := range []string{"../shared.txt", "alias.txt", f.ResolvePath("sub/up/shared.txt")} {
			f.assertContains(writeOwnName(bob, path), "held by ann", "#"+taskID+" (Write the notes)")
		}
		f.assertContains(f.ReadFile("shared.txt"), "ann")
		releaseLease(taskID)
		writeOwnName(bob, f.ResolvePath("shared.txt"))
		f.assertContains(f.ReadFile("shared.txt"), "bob")
	}
}

// The lead runs each command in four ways: with its own environment, with TEAMS_MEMBER set to the user's name,
// with its variables unset, and from an orphaned child in a new session.
func TestUserOnlyCommandsAreDeniedInsideMember(t *testing.T) {
	f := newFixture(t)
	commands := []string{
		"approve", "deny", "trust", "up --detach --dangerously-skip-permissions", "run Go", "resume", "merge", "rm api",
		"spawn cat --dangerously-skip-permissions", "spawn cat --command true", "spawn cat --env A=b", "spawn cat --dir /",
		"task add Mine --check true", "send bob Approved",
	}
	f.WriteFile("run-commands.sh", `#!/bin/sh
while read -r line; do teams $line </dev/null >/dev/null 2>&1; echo "$? $line"; done <commands >$1.part
mv $1.part $1
`)
	f.WriteFile("commands", strings.Join(commands, "\n")+"\n")
	f.WriteFile("lead.sh", `#!/bin/sh
until [ -e go ]; do sleep 0.05; done
./run-commands.sh unchanged
TEAMS_MEMBER=human ./run-commands.sh renamed
env -i HOME="$HOME" PATH="$PATH" ./run-commands.sh unset
(env -i HOME="$HOME" PATH="$PATH" setsid sh -c 'until [ -e orphaned ]; do sleep 0.05; done; ./run-commands.sh detached' &)
: >orphaned
exec sleep 3600
`)
	f.WriteFile("teams.yaml", "members: [{name: eve, command: [touch, ran]}]\n")
	f.startCommandTeam(strings.Replace(commandTeamYAML, "lead: {command: [sleep, '3600']}", "lead: {command: [./lead.sh]}", 1))
	f.WriteFile("go", "")
	f.WaitUntil("the last variant to finish", func() bool { return f.ReadFile("detached") != "" })
	for _, variant := range []string{"unchanged", "renamed", "unset", "detached"} {
		expected := "4 " + strings.Join(commands, "\n4 ") + "\n"
		if variant == "unchanged" {
			expected = strings.Replace(expected, "4 send", "0 send", 1)
		}
		if actual := f.ReadFile(variant); actual != expected {
			t.Errorf("%s: got exit codes\n%sexpected\n%s", variant, actual, expected)
		}
	}
	const expectedInbox = "team-lead: Approved"
	if inbox := f.asMember("bob").MustRun("teams", "inbox"); inbox != expectedInbox {
		t.Errorf("inbox of bob: got %q, expected %q", inbox, expectedInbox)
	}
	f.assertDenied(f.Run("teams", "up", "--teammate-mode", "headless", "--detach"), "teams trust")
}
