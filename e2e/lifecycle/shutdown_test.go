package lifecycle_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"teams/team"
)

func TestDownKillsMemberThatIgnoresSignals(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML + `  - name: unresponsive
    command: trap '' TERM HUP INT; sleep 1001 & (setsid env -i HOME=$HOME sleep 1002 &); touch ready; while :; do sleep 1; done
tasks: [{subject: Preserved}]`)
	f.WaitUntil("the member's children to start", func() bool { return f.pathExists("ready") })
	f.runTeams("down")
	f.assertCleanedUp()
	f.assertEqual("task subject after down", f.listTasks("--team", "api")[0].Subject, "Preserved")
	f.assertExitCode(5, "no team is running", "status")
	f.assertExitCode(5, "has ended", "send", "ann", "hello", "--team", "api")
}

func TestCleanLeadExitEndsTeam(t *testing.T) {
	f := newFixture(t)
	f.startTeam(strings.Replace(sleepingTeamYAML, "[sleep, 1000]", "teams inbox --wait", 1))
	f.runTeams("send", "lead", "exit")
	f.WaitUntil("the team to end", func() bool { return len(f.listCommandLines()) == 0 && f.Run("tmux", "list-panes", "-a").Stdout == "" })
	f.assertCleanedUp()
}

func TestKilledMemberTaskIsReleased(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML + "  - {name: cat, command: 'sleep 1001 & sleep 1002'}\ntasks: [{subject: One}]")
	for _, testCase := range []struct {
		member, expectedNotice string
		killMember             func(member string)
	}{
		{"ann", "ann has failed: signal: killed", func(member string) { f.killProcess(f.getMember(member).PID) }},
		{"cat", "cat has failed: its supervisor was killed", func(member string) { f.killProcess(f.getSupervisorPID(member)) }},
		{"bob", "bob has stopped", func(member string) { f.MustRun("tmux", "kill-pane", "-t", string(f.getMember(member).Pane)) }},
	} {
		owner := f.asMember(testCase.member)
		owner.runTeams("task", "claim")
		testCase.killMember(testCase.member)
		f.assertContains(f.waitForMessages("lead"), testCase.expectedNotice, "pending again: task #1")
		task := f.listTasks()[0]
		f.assertEqual("task status", string(task.Status), "pending")
		f.assertEqual("task owner", task.Owner, "")
		owner.assertExitCode(4, "have been released", "task", "done", "1")
		f.assertContains(f.runTeams("send", testCase.member, "hello"), "waits in its inbox")
	}
	f.assertEqual("process count (the lead and its supervisor)", len(f.listCommandLines()), 2)
	f.runTeams("resume", "-d")
	f.assertEqual("state of bob after resume", f.getMember("bob").State, team.Working)
}

func TestResumeRestoresMessagesAndTasks(t *testing.T) {
	for name, endTeam := range map[string]func(fixture){
		"down":             func(f fixture) { f.runTeams("down") },
		"tmux kill-server": func(f fixture) { f.MustRun("tmux", "kill-server") },
		"SIGKILL to tmux": func(f fixture) {
			pid, err := strconv.Atoi(f.MustRun("tmux", "display", "-p", "#{pid}"))
			f.RequireNoError(err)
			f.killProcess(pid)
		},
		"SIGKILL to all processes": fixture.KillAll,
		"down and deleted task directory": func(f fixture) {
			f.runTeams("down")
			f.RequireNoError(os.RemoveAll(f.Home + "/.claude/tasks"))
		},
		"SIGKILL to all processes and deleted config directory": func(f fixture) {
			f.KillAll()
			f.RequireNoError(os.RemoveAll(f.Home + "/.claude"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.startTeam(sleepingTeamYAML + "tasks: [{subject: One}, {subject: Two, after: 1}, {subject: Three}]")
			f.runTeams("send", "ann", "delivered")
			f.waitForMessages("ann")
			f.runTeams("send", "ann", "undelivered")
			f.runTeams("task", "done", "1", "--result", "Found it")
			f.runTeams("task", "rm", "3")
			f.asMember("bob").runTeams("task", "claim")
			endTeam(f)
			f.WaitUntil("the processes to exit", func() bool { return len(f.listCommandLines()) == 0 })
			f.WaitUntil("no team to be live", func() bool { return f.runTeams("ls", "--json") == "[]" })
			f.assertContains(f.runTeams("ls", "--all"), "api", "resumable")

			f.runTeams("resume", "--teammate-mode", "headless", "--detach")
			f.assertEqual("state of ann", f.getMember("ann").State, team.Working)
			f.assertEqual("messages of ann", f.waitForMessages("ann"), "human: undelivered")
			f.assertEqual("task count", len(f.listTasks()), 2)
			f.assertContains(f.asMember("ann").runTeams("task", "claim", "--json"), `"id":"2"`, "Found it")
			f.assertEqual("new task ID", f.runTeams("task", "add", "Four"), "4")
			f.assertExitCode(4, "is running", "rm", "api")
			f.runTeams("down")
			f.assertCleanedUp()
			f.runTeams("rm", "api")
			f.assertExists(f.getStateDir()+"/api", false)
			f.assertExists(f.Home+"/.claude/tasks/api", false)
		})
	}
}

func TestMemberStartFailureDoesNotBlockSpawnOrResume(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML)
	f.assertExitCode(1, "typo", "spawn", "cat", "--command", "./typo.sh")
	f.runTeams("spawn", "cat", "--env", `TEXT=a="1",b`, "--env", "HOME=/elsewhere", "--command", `teams send human "$TEXT"; exec sleep 1000`)
	f.assertEqual("message with the value of TEXT", f.waitForMessages("human"), `cat: a="1",b`)
	f.assertExitCode(1, "THE-CAUSE", "spawn", "dan", "--command", "echo THE-CAUSE; exit 7")
	f.runTeams("down")
	result := f.Run("teams", "resume", "-d")
	f.assertSuccess(result)
	f.assertContains(result.Stdout+result.Stderr, "dan has failed", "THE-CAUSE", "running with 4 member(s)")
	f.runTeams("down")
}

func TestEndedTeamRemainsReadable(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML)
	f.asMember("ann").runTeams("send", "human", "Final message")
	f.assertExitCode(2, "empty", "down", "")
	f.assertExitCode(2, "empty", "down", "--team", "")
	f.runTeams("down")
	f.assertEqual("the user's inbox", f.runTeams("inbox"), "ann: Final message")
	f.assertExitCode(5, "no messages", "inbox", "--team", "api")

	failingTeamFile := f.writeTeamFile("lead: {command: exit 1}")
	f.assertExitCode(1, "did not start", "up", "-f", failingTeamFile, "--name", "api", "--teammate-mode", "tmux", "-d")
	f.assertContains(f.runTeams("log", "--team", "api"), "Final message")

	moved := f.withVars()
	moved.Project += ".moved"
	f.RequireNoError(os.Rename(f.Project, moved.Project))
	moved.assertExitCode(1, "is missing", "resume", "api", "-d")
	f.assertExists(f.Project, false)
}
