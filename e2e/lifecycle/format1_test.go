package lifecycle_test

import (
	"os"
	"strings"
	"testing"

	"teams/team"
)

// The fixture was written by released binaries and must not be updated to match newer code. It has two teams:
// "stored", and "unmerged", whose origin is generate.sh. /PROJECT and /HOME are placeholders for absolute paths.
const format1Dir = "testdata/format1"

// installFormat1Team copies the state and tasks of the fixture's team teamName into f, and returns the team's directory.
func (f fixture) installFormat1Team(teamName string) string {
	f.T.Helper()
	teamDir := f.getStateDir() + "/" + teamName
	f.RequireNoError(os.CopyFS(teamDir, os.DirFS(format1Dir+"/state/"+teamName)))
	f.RequireNoError(os.CopyFS(f.Home+"/.claude/tasks/"+teamName, os.DirFS(format1Dir+"/claude/tasks/"+teamName)))
	f.expandPathPlaceholders(teamDir + "/team.json")
	return teamDir
}

func (f fixture) expandPathPlaceholders(path string) {
	f.WriteFile(path, strings.NewReplacer("/PROJECT", f.Project, "/HOME", f.Home).Replace(f.ReadFile(path)))
}

// installFormat1Repository replaces the project with the repository of the team "unmerged",
// and links the worktree in worktreeDir to it.
func (f fixture) installFormat1Repository(worktreeDir string) {
	f.T.Helper()
	runGitWithInput := func(fixtureFile string, args ...string) {
		f.T.Helper()
		input, err := os.ReadFile(format1Dir + "/git/" + fixtureFile)
		f.RequireNoError(err)
		f.assertSuccess(f.RunWithStdin(string(input), "git", args...))
	}
	f.RequireNoError(os.RemoveAll(f.Project))
	f.RequireNoError(os.Mkdir(f.Project, 0o700))
	f.MustRun("git", "init", "-q", "-b", "main")
	runGitWithInput("branches.fast-export", "fast-import", "--quiet")
	f.MustRun("git", "reset", "-q", "--hard")

	adminDir := f.Project + "/.git/worktrees/bob"
	f.RequireNoError(os.CopyFS(adminDir, os.DirFS(format1Dir+"/git/worktrees/bob")))
	f.expandPathPlaceholders(adminDir + "/gitdir")
	f.WriteFile(worktreeDir+"/.git", "gitdir: "+adminDir+"\n")
	f.MustRun("git", "-C", worktreeDir, "reset", "-q")
	runGitWithInput("staged.patch", "-C", worktreeDir, "apply", "--cached")
}

func TestFormat1TeamResumes(t *testing.T) {
	f := newFixture(t)
	rosterPath := f.installFormat1Team("stored") + "/team.json"
	f.assertContains(f.runTeams("report", "--team", "stored"), "Keep this team", "Found it")
	f.assertContains(f.runTeams("log", "--team", "stored"), "ann completed #1 One")
	f.runTeams("resume", "--team", "stored", "--detach")
	f.assertEqual("state of bob", f.getMember("bob").State, team.Working)
	f.assertEqual("token usage of ann", f.getMember("ann").Tokens, team.Usage{Input: 10, Output: 5, CacheRead: 100, CacheWrite: 20})
	f.assertEqual("messages of bob", f.waitForMessages("bob"), "ann: undelivered")
	f.assertEqual("claimed task ID", f.asMember("bob").runTeams("task", "claim"), "2")
	f.asMember("bob").assertExitCode(4, "test -e done", "task", "done", "2")
	f.runTeams("down")

	f.WriteFile(rosterPath, strings.Replace(f.ReadFile(rosterPath), `"format":1`, `"format":99`, 1))
	f.assertExitCode(1, "upgrade teams", "resume", "--team", "stored")
}

// In the team "unmerged", task 1 is completed and is on the integration branch only. The work on task 2 is in
// bob's worktree: one commit, and a staged, a modified, a deleted and an untracked file.
func TestFormat1UnmergedWorkIsResumedAndMerged(t *testing.T) {
	f := newFixture(t)
	teamDir := f.installFormat1Team("unmerged")
	f.RequireNoError(os.Symlink(f.Home+"/.claude", teamDir+"/claude"))
	worktreeDir := teamDir + "/worktrees/bob"
	f.installFormat1Repository(worktreeDir)
	assertHasAllWork := func(directory string) {
		t.Helper()
		for _, name := range []string{"completed", "committed", "staged", "modified", "untracked"} {
			path := directory + "/" + name + ".txt"
			f.assertEqual("contents of "+path, f.ReadFile(path), name+"\n")
		}
		f.assertExists(directory+"/deleted.txt", false)
	}
	const uncommittedChanges = " D deleted.txt\n M modified.txt\nA  staged.txt\n?? untracked.txt\n"
	readWorktreeStatus := func() string { return f.Run("git", "-C", worktreeDir, "status", "--porcelain").Stdout }
	f.assertEqual("git status of the installed worktree", readWorktreeStatus(), uncommittedChanges)

	f.assertContains(f.runTeams("ls", "--all"), "unmerged", "resumable")
	f.assertContains(f.runTeams("report", "--team", "unmerged"), "Wrote completed.txt", "Unfinished")
	f.assertExitCode(4, worktreeDir, "rm", "unmerged")
	f.assertContains(f.runTeams("diff", "--team", "unmerged", "--stat"), "completed.txt", "1 file changed")
	f.assertContains(f.runTeams("diff", "--team", "unmerged", "1"), "+completed")
	f.assertContains(f.runTeams("diff", "--team", "unmerged", "bob"), "+committed", "+staged", "+modified", "+untracked", "-original")
	f.assertContains(f.runTeams("merge", "--team", "unmerged", "--dry-run"), "Would merge 1 commit")
	f.assertExitCode(4, "/integration", "rm", "unmerged")
	f.assertEqual("git status after the denied rm", readWorktreeStatus(), uncommittedChanges)

	f.runTeams("resume", "--team", "unmerged", "--detach")
	f.assertEqual("working directory of bob", f.getMember("bob").Dir, worktreeDir)
	f.assertEqual("completed.txt in ann's recreated worktree", f.ReadFile(f.getMember("ann").Dir+"/completed.txt"), "completed\n")
	assertHasAllWork(worktreeDir)
	bob := f.asMember("bob")
	f.assertEqual("claimed task ID", bob.runTeams("task", "claim"), "2")
	assertHasAllWork(worktreeDir)
	bob.runTeams("task", "done", "2")
	f.assertContains(f.runTeams("down"), "teams merge")
	f.assertEqual("project files before the merge", f.MustRun("ls"), "deleted.txt\nmodified.txt")

	f.runTeams("merge", "--team", "unmerged")
	assertHasAllWork(f.Project)
	f.assertEqual("git status after the merge", f.MustRun("git", "status", "--porcelain"), "")
	f.assertEqual("commit subjects", f.MustRun("git", "log", "--format=%s"), "Unfinished\nCompleted\nStart")
	f.runTeams("rm", "unmerged")
	f.assertEqual("branches after rm", f.MustRun("git", "branch"), "* main")
	f.assertExists(teamDir, false)
}
