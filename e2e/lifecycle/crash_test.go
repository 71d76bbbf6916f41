package lifecycle_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"teams/internal/proc"
	"teams/team"
)

var (
	crashKillCount = flag.Int("crash.kills", 60, "number of processes that TestCrashes kills")
	crashSeed      = flag.Uint64("crash.seed", 1, "random seed of TestCrashes")
)

const (
	crashWorkerCount = 4
	// crashMinLoad is the number of completed tasks that TestCrashes must exceed.
	crashMinLoad = 10
)

// crashWorkerScript records each operation that teams has acknowledged. Any of its commands can be killed.
const crashWorkerScript = `#!/bin/sh
while :; do
	text="$TEAMS_MEMBER $(date +%s%N)"
	teams send "$PEER" "$text" >/dev/null && echo "$text" >>"$RECORD_DIR/sent.$PEER"
	if id=$(teams task add "$text"); then echo "$id $text" >>"$RECORD_DIR/added"; fi
	if id=$(teams task claim) && teams task done "$id" --result "$TEAMS_MEMBER"; then echo "$id $TEAMS_MEMBER" >>"$RECORD_DIR/done"; fi
	teams inbox >>"$RECORD_DIR/received.$TEAMS_MEMBER"
done 2>>"$RECORD_DIR/errors"
`

// TestCrashes kills commands, members, supervisors (including the controller) and the tmux server
// at random times, under load. For a long run, add -crash.kills 2000.
func TestCrashes(t *testing.T) {
	f := newFixture(t)
	recordDir := f.Root + "/records"
	f.WriteFile(recordDir+"/done", "")
	f.WriteFile(f.BinDir+"/worker", crashWorkerScript)
	f.Setenv("RECORD_DIR=" + recordDir)
	teamYAML := "lead: {command: [sleep, 100000]}\nmembers:\n"
	for index := range crashWorkerCount {
		teamYAML += fmt.Sprintf("  - {name: w%d, command: [worker], env: {PEER: w%d}}\n", index, (index+1)%crashWorkerCount)
	}
	f.startTeam(teamYAML)

	killRandomProcesses(f, recordDir)
	f.WaitUntil("all members to restart", func() bool {
		f.Run("teams", "resume", "--team", "api", "-d")
		return strings.Count(f.Run("teams", "status", "--json").Stdout, `"state":"working"`) == crashWorkerCount+1
	})
	for _, member := range f.getView().Members {
		f.assertEqual(member.Name+" is alive", proc.IsAlive(member.PID), true)
	}
	f.runTeams("down")
	f.assertCleanedUp()

	assertRecordedMessagesDelivered(f, recordDir)
	assertRecordedTasksStored(f, recordDir)
	assertClaimsAreExclusive(f)
	f.assertEqual("the log reports a damaged file", strings.Contains(f.runTeams("log", "--team", "api"), "damaged"), false)
}

func killRandomProcesses(f fixture, recordDir string) {
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	commandPatterns := []string{"teams send", "teams task", "teams task", "teams inbox", "worker", "teams pane", "teams pane", "tmux"}
	// On a busy machine, the team needs more iterations to exceed crashMinLoad.
	needsMoreLoad := func() bool { return strings.Count(f.ReadFile(recordDir+"/done"), "\n") <= crashMinLoad }
	for killCount := 0; killCount < *crashKillCount || killCount < 2000 && needsMoreLoad(); killCount++ {
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		pattern := commandPatterns[random.IntN(len(commandPatterns))]
		pids := slices.DeleteFunc(f.ListProcesses(), func(pid int) bool { return !strings.Contains(readCommandLine(pid), pattern) })
		if len(pids) > 0 {
			// ESRCH means that the process exited after it was listed.
			if err := syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
				f.RequireNoError(err)
			}
		}
		if random.IntN(3) == 0 {
			f.Run("teams", "resume", "--team", "api", "-d")
		}
	}
}

func readRecordLines(f fixture, path string) []string {
	return strings.Split(strings.TrimSpace(f.ReadFile(path)), "\n")
}

// assertRecordedMessagesDelivered requires that each sent message was received or archived, in order.
func assertRecordedMessagesDelivered(f fixture, recordDir string) {
	for index := range crashWorkerCount {
		member := fmt.Sprint("w", index)
		remaining := f.ReadFile(recordDir+"/received."+member) + f.ReadFile(f.getStateDir()+"/api/kept/"+member+".json")
		for _, text := range readRecordLines(f, recordDir+"/sent."+member) {
			offset := strings.Index(remaining, text)
			f.assertEqual("message "+text+" was delivered in order", offset >= 0, true)
			remaining = remaining[offset:]
		}
	}
}

func assertRecordedTasksStored(f fixture, recordDir string) {
	tasksByID := map[string]team.Task{}
	for _, task := range f.listTasks("--team", "api") {
		tasksByID[task.ID] = task
		f.assertEqual("task "+task.ID+" is in progress after its owner exited", task.Status == team.InProgress, false)
	}
	for _, line := range readRecordLines(f, recordDir+"/added") {
		taskID, subject, _ := strings.Cut(line, " ")
		f.assertEqual("subject of task "+taskID, tasksByID[taskID].Subject, subject)
	}
	for _, line := range readRecordLines(f, recordDir+"/done") {
		taskID, member, _ := strings.Cut(line, " ")
		task := tasksByID[taskID]
		f.assertEqual("status of task "+taskID, string(task.Status), "completed")
		f.assertEqual("owner of task "+taskID, task.Owner, member)
		f.assertEqual("result of task "+taskID, task.Metadata.Result, member)
	}
}

// assertClaimsAreExclusive requires a journal with more than crashMinLoad completions, in which no owned task is claimed.
func assertClaimsAreExclusive(f fixture) {
	ownersByTaskID := map[string]string{}
	completedCount := 0
	for _, event := range f.listEvents("api") {
		switch event.Kind {
		case team.TaskClaimed:
			f.assertEqual("owner of task "+event.Task.ID+" when "+event.By+" claimed it", ownersByTaskID[event.Task.ID], "")
			ownersByTaskID[event.Task.ID] = event.By
		case team.TaskReleased:
			delete(ownersByTaskID, event.Task.ID)
		case team.TaskCompleted:
			completedCount++
		default: // other events do not change ownership
		}
	}
	f.assertEqual(fmt.Sprintf("completed task count %d exceeds %d", completedCount, crashMinLoad), completedCount > crashMinLoad, true)
}
