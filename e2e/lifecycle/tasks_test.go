package lifecycle_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"teams/team"
)

func TestTaskCommands(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML)
	ann, bob := f.asMember("ann"), f.asMember("bob")
	f.assertEqual("new task ID", f.runTeams("task", "add", "Write it"), "1")
	f.assertEqual("new task ID", f.runTeams("task", "add", "Document it", "--after", "1", "--owner", "Bob"), "2")
	f.assertExitCode(2, `"9"`, "task", "add", "Other", "--after", "9")
	f.assertExitCode(2, "1 -> 2 -> 1", "task", "update", "1", "--after", "2")
	bob.assertExitCode(4, "task 2 waits for task 1", "task", "claim", "2")
	f.assertEqual("claimed task ID", ann.runTeams("task", "claim"), "1")
	f.assertEqual("active task of ann", f.getMember("ann").Task, "1")
	bob.assertExitCode(5, "no task", "task", "claim")
	for _, subcommand := range []string{"claim", "done", "release", "rm"} {
		bob.assertExitCode(4, "belongs to ann", "task", subcommand, "1")
	}
	claimCommand, output := bob.startInBackground("task", "claim", "--wait", "--json")
	f.waitForState("bob", team.Idle)
	ann.runTeams("task", "done", "1", "--result", "It is in limit.go")
	f.RequireNoError(claimCommand.Wait())
	f.assertContains(output.String(), `"id":"2"`, `"status":"in_progress"`, "It is in limit.go")
	bob.runTeams("task", "release", "2")
	bob.assertExitCode(4, "not yours", "task", "done", "2")
	f.runTeams("task", "rm", "2")
	f.assertEqual("new task ID after a deletion", f.runTeams("task", "add", "Three"), "3")
	const expectedJSON = `{"id":"1","subject":"Write it","description":"","owner":"ann","status":"completed",` +
		`"blocks":[],"blockedBy":[],"metadata":{"result":"It is in limit.go"}}` + "\n"
	f.assertEqual("file of task 1", f.ReadFile(f.Home+"/.claude/tasks/api/1.json"), expectedJSON)
}

func TestConcurrentClaimsGetDistinctTasks(t *testing.T) {
	f := newFixture(t)
	const taskCount, claimCount = 10, 16
	f.startTeam(sleepingTeamYAML + "tasks:\n" + strings.Repeat("  - {subject: One of ten}\n", taskCount))
	var mutex sync.Mutex
	var waitGroup sync.WaitGroup
	outcomeCounts := map[string]int{} // keyed by exit code and stdout
	for index := range claimCount {
		waitGroup.Go(func() {
			result := f.asMember([]string{"ann", "bob"}[index%2]).Run("teams", "task", "claim")
			mutex.Lock()
			defer mutex.Unlock()
			outcomeCounts[fmt.Sprint(result.ExitCode, " ", result.Stdout)]++
		})
	}
	waitGroup.Wait()
	f.assertEqual("count of claims that found no task", outcomeCounts["5 "], claimCount-taskCount)
	f.assertEqual("count of distinct outcomes", len(outcomeCounts), taskCount+1)
}

func TestLeadIsNotifiedOfDeadlockOnce(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML + "tasks: [{subject: Build it, owner: ann}, {subject: Ship it, after: 1}]")
	f.runTeams("stop", "ann")
	f.assertContains(f.waitForMessages("lead"), "Deadlock", "#1 (Build it) is assigned to ann, who is stopped", "1 wait for")
	f.runTeams("send", "bob", "another change")
	f.asMember("lead").assertExitCode(5, "timed out waiting", "inbox", "--wait", "--timeout", "300ms")
}
