package lifecycle_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"teams/team"
)

// blockingCheckYAML is a team check that waits while the tree has the file "code" and the project has no file "../proceed".
const blockingCheckYAML = `check: 'until test ! -e code -o -e "$CLAUDE_PROJECT_DIR/../proceed"; do sleep 0.05; done'
tasks: [{subject: Write it, owner: ann}]
`

// startCodeCompletion makes ann complete task 1 with a new file, and returns once the task has state in the queue.
func (f fixture) startCodeCompletion(state team.QueueState) (*exec.Cmd, *strings.Builder) {
	ann := f.asMember("ann")
	ann.runTeams("task", "claim", "1")
	f.WriteFile(f.getMember("ann").Dir+"/code", "written")
	command, output := ann.startInBackground("task", "done", "1")
	f.WaitUntil("task 1 to be "+string(state), func() bool {
		queue := f.getView().Queue
		return len(queue) == 1 && queue[0].State == state
	})
	return command, output
}

func TestQueueSurvivesKilledTeam(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML+blockingCheckYAML, "--worktrees")
	command, _ := f.startCodeCompletion(team.Checking)
	f.assertContains(f.runTeams("status"), "Merge queue:\n  #1 checking (ann): Write it")
	f.KillAll()
	f.assertEqual("the killed call failed", command.Wait() != nil, true)
	f.WriteFile(f.Project+"/../proceed", "")
	f.runTeams("resume", "api", "-d")
	f.WaitUntil("task 1 to be completed", func() bool { return f.listTasks()[0].Status == team.Completed })
	f.assertEqual("commits", f.MustRun("git", "log", "--format=%s", "HEAD.."+f.getView().Branch), "Write it")
}

func TestQueueContinuesUnderNextController(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML+blockingCheckYAML, "--worktrees")
	command, _ := f.startCodeCompletion(team.Checking)
	f.runTeams("spawn", "cid", "--", "sleep", "1000")
	for _, member := range []string{"team-lead", "bob", "ann"} { // one of them is the controller
		f.killProcess(f.getSupervisorPID(member))
	}
	f.WriteFile(f.Project+"/../proceed", "")
	f.RequireNoError(command.Wait())
	f.assertEqual("commits", f.MustRun("git", "log", "--format=%s", "HEAD.."+f.getView().Branch), "Write it")
}

func TestCheckDoesNotUseCallersEnvironment(t *testing.T) {
	f := newFixture(t)
	f.WriteFile(f.Root+"/fake/false", "#!/bin/sh\n")
	teamFile := f.writeTeamFile(sleepingTeamYAML + "tasks: [One]")
	const check = `teams send human "from a check"; test -n "$SKIP" || env false`
	f.assertExitCode(0, "", "up", "-f", teamFile, "--teammate-mode", "tmux", "-d", "--check", check)
	f.WaitUntil("the warning", func() bool { return strings.Contains(f.runTeams("log"), "already fails on the base commit") })
	f.asMember("bob").runTeams("task", "claim")
	result := f.asMember("bob").Run("sh", "-c", `SKIP=1 PATH="$0/fake:$PATH" teams task done 1`, f.Root)
	f.assertEqual("exit code", result.ExitCode, 4)
	f.assertContains(f.runTeams("log"), "bob → human: from a check")
}

func TestSimultaneousCompletionsRefuseOnlyBadChange(t *testing.T) {
	f := newFixture(t)
	teamYAML := `check: 'mkdir "$CLAUDE_PROJECT_DIR/../running" || exit 9; sleep 0.1; rmdir "$CLAUDE_PROJECT_DIR/../running"; test ! -e m2'
checkJobs: 1
members:
`
	const memberCount = 4
	for index := range memberCount {
		teamYAML += fmt.Sprintf(`  - {name: m%d, command: 'id=$(teams task claim); touch $TEAMS_MEMBER; teams task done $id'}`+"\n", index)
	}
	result := f.Run("teams", "run", "-f", f.writeTeamFile(teamYAML+"tasks: [A, B, C, D]"), "--worktrees")
	f.assertContains(result.Stderr, "3 of 4 task(s) completed")
	f.runTeams("merge")
	f.assertEqual("merged files", f.MustRun("git", "ls-files", "m?"), "m0\nm1\nm3")
}

func TestExitedReviewerLosesNoWork(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML+"tasks: [{subject: Write it, reviewer: bob}]", "--worktrees")
	command, output := f.startCodeCompletion(team.InReview)
	f.assertContains(f.waitForMessages("bob"), "+written", "teams task done 1")
	f.asMember("ann").assertExitCode(4, "only the user", "task", "update", "1", "--reviewer", "")
	f.runTeams("stop", "bob")
	f.assertEqual("the call failed", command.Wait() != nil, true)
	f.assertContains(output.String(), "its reviewer bob gave no verdict")

	f.runTeams("task", "update", "1", "--reviewer", "human")
	command, _ = f.startCodeCompletion(team.InReview)
	f.WaitUntil("the approval request", func() bool { return len(f.getView().Approvals) == 1 })
	f.runTeams("approve")
	f.RequireNoError(command.Wait())
	f.runTeams("merge")
	f.assertEqual("code after merge", f.ReadFile("code"), "written")
}

func TestIgnoredOutputIsKeptUntilRemoval(t *testing.T) {
	f := newFixture(t)
	f.MustRun("sh", "-c", "echo out/ >.gitignore && git add . && git commit -qm Ignore")
	f.startTeam(sleepingTeamYAML+"tasks: [One, Two]", "--worktrees", "--setup", "mkdir out && touch out/installed")
	ann := f.asMember("ann")
	annDir, bobDir := f.getMember("ann").Dir, f.getMember("bob").Dir
	ann.runTeams("task", "claim", "1")
	f.WriteFile(annDir+"/out/report", "findings")
	ann.runTeams("task", "done", "1")
	f.assertContains(f.runTeams("down"), annDir+" (ignored files: out/report;")
	f.assertEqual("the report", f.ReadFile(annDir+"/out/report"), "findings")
	f.assertExists(bobDir, false)
	f.runTeams("rm", "api")
	f.assertExists(annDir, false)
	f.assertEqual("branches after rm", f.MustRun("git", "branch"), "* main")
}

func TestOtherTaskCannotCarryRefusedWork(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML+"tasks: [{subject: Bad, check: 'false'}, {subject: Other, owner: ann}]", "--worktrees")
	ann := f.asMember("ann")
	ann.runTeams("task", "claim", "1")
	f.WriteFile(f.getMember("ann").Dir+"/bad", "refused")
	ann.assertExitCode(4, "false", "task", "done", "1")
	ann.assertExitCode(4, "work on task 1", "task", "done", "2")
	ann.assertExitCode(4, "another owner", "task", "update", "1", "--owner", "bob", "--status", "completed")
	ann.runTeams("task", "release", "1")
	ann.assertExitCode(4, "/aside/task-1-", "task", "done", "2")
	ann.runTeams("task", "done", "2")
	f.assertEqual("merged files", f.MustRun("git", "diff", "--name-only", "HEAD", f.getView().Branch), "")
}
