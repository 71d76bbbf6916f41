package lifecycle_test

import "testing"

func TestWorktreeIntegrationAndMerge(t *testing.T) {
	f := newFixture(t)
	f.WriteFile("dirty.txt", "the user's change")
	const tasksYAML = "tasks: [{subject: Write it, owner: ann, check: test -e limit.go}, {subject: Use it, after: 1}, {subject: Conflict}]"
	f.startTeam(sleepingTeamYAML+tasksYAML, "--worktrees")
	ann, bob := f.asMember("ann"), f.asMember("bob")
	annDir, bobDir := f.getMember("ann").Dir, f.getMember("bob").Dir
	f.assertEqual("working directory of the lead", f.getMember("team-lead").Dir, f.Project)
	ann.runTeams("task", "claim")
	ann.assertExitCode(4, "test -e limit.go", "task", "done", "1")
	f.WriteFile(annDir+"/limit.go", "first\n")
	ann.runTeams("task", "done", "1")
	bob.runTeams("task", "claim", "2")
	f.assertEqual("limit.go at the start of the dependent task", f.ReadFile(bobDir+"/limit.go"), "first\n")

	ann.runTeams("task", "claim", "3")
	f.WriteFile(annDir+"/limit.go", "ann's\n")
	f.WriteFile(bobDir+"/limit.go", "bob's\n")
	ann.runTeams("task", "done", "3")
	bob.assertExitCode(4, "limit.go", "task", "done", "2")
	f.WriteFile(bobDir+"/limit.go", "both\n")
	bob.runTeams("task", "done", "2")
	f.assertExists("limit.go", false) // the user's checkout is unchanged

	f.WriteFile(bobDir+"/draft.txt", "uncommitted")
	f.assertContains(f.runTeams("stop", "bob"), bobDir)
	f.assertContains(f.runTeams("down"), bobDir, "teams merge")
	f.assertExists(annDir, false) // a clean worktree is removed
	f.assertExitCode(4, "not merged", "rm", "api")
	f.runTeams("resume", "-d")
	f.assertEqual("limit.go in ann's worktree after resume", f.ReadFile(annDir+"/limit.go"), "both\n")
	f.runTeams("down")
	f.runTeams("merge")
	f.assertEqual("limit.go after merge", f.ReadFile("limit.go"), "both\n")
	f.assertEqual("dirty.txt after merge", f.ReadFile("dirty.txt"), "the user's change")
	f.assertEqual("draft.txt after merge", f.ReadFile(bobDir+"/draft.txt"), "uncommitted")
	f.MustRun("rm", bobDir+"/draft.txt")
	f.runTeams("rm", "api")
	f.assertEqual("branches after rm", f.MustRun("git", "branch"), "* main")
}

func TestWorktreesRequireCommit(t *testing.T) {
	f := newFixture(t)
	f.MustRun("sh", "-c", "rm -rf .git && git init -q")
	f.assertExitCode(2, "commit", "up", "-f", f.writeTeamFile(sleepingTeamYAML), "--worktrees", "--teammate-mode", "tmux", "-d")
	f.assertExists(f.getStateDir(), false)
}

func TestUncheckedWorkIsNotMerged(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML+"tasks: [{subject: Bad, check: 'false'}, Good]", "--worktrees")
	ann := f.asMember("ann")
	worktreeDir := f.getMember("ann").Dir
	ann.runTeams("task", "claim", "1")
	f.WriteFile(worktreeDir+"/bad.txt", "rejected")
	ann.assertExitCode(4, "false", "task", "done", "1")
	ann.assertExitCode(4, "complete or release", "task", "claim")
	ann.runTeams("task", "release", "1")
	ann.runTeams("task", "claim", "1")
	f.assertEqual("bad.txt after reclaiming the same task", f.ReadFile(worktreeDir+"/bad.txt"), "rejected")
	ann.runTeams("task", "release", "1")
	f.assertContains(ann.Run("teams", "task", "claim", "2").Stderr, "/aside/task-1-")

	f.WriteFile(worktreeDir+"/lib/good.txt", "passed")
	const initNestedRepository = `cd "$0/lib" && git init -q && git add . && git -c user.name=a -c user.email=a@localhost commit -qm lib`
	f.MustRun("sh", "-c", initNestedRepository, worktreeDir)
	ann.assertExitCode(4, "repository of its own", "task", "done", "2")
	f.MustRun("rm", "-rf", worktreeDir+"/lib/.git")
	ann.runTeams("task", "done", "2")
	f.assertContains(f.runTeams("down"), "/aside/task-1-")
	f.runTeams("merge")
	f.assertEqual("lib/good.txt after merge", f.ReadFile("lib/good.txt"), "passed")
	f.assertExists("bad.txt", false)
	backupBranch := f.MustRun("git", "branch", "--list", "*/aside/*", "--format=%(refname)")
	f.assertEqual("bad.txt on the backup branch", f.MustRun("git", "show", backupBranch+":bad.txt"), "rejected")
	f.assertExitCode(4, "/aside/", "rm", "api")
}

func TestRelativeHookPathResolvesFromEveryWorkingDirectory(t *testing.T) {
	f := newFixture(t)
	f.WriteFile("api/keep", "")
	f.WriteFile("scripts/lint.sh", "#!/bin/sh\necho \"$1 in $PWD\" >&2; exit 2")
	f.startTeam(`
lead: {command: [sleep, 1000]}
members:
  - {name: ann, command: [sleep, 1000], dir: api}
  - {name: bob, command: [sleep, 1000], dir: api, worktree: true}
tasks: [One, Two]
hooks: {TaskCompleted: [./scripts/lint.sh REJECTED]}
`)
	for _, name := range []string{"ann", "bob"} {
		member := f.asMember(name)
		workingDir := f.getMember(name).Dir
		if name == "bob" { // its gates run in a clean checkout
			workingDir = f.getStateDir() + "/api/checks/0/api"
		}
		taskID := member.runTeams("task", "claim")
		member.assertExitCode(4, "REJECTED in "+workingDir, "task", "done", taskID)
	}
}
