package main

import (
	"context"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"teams/internal/numfmt"
	"teams/internal/testenv"
)

func measureClaims(bench *runner) {
	bench.runScoped(measureClaimScaling)
	bench.runScoped(measureGates)
	bench.runScoped(measureTaskChain)
}

// measureClaimScaling runs three teams at once, and interleaves their claims.
func measureClaimScaling(bench *runner) {
	taskCounts := []int{30, 300, 3000}
	var workerEnvs []*testenv.Env
	for _, taskCount := range taskCounts {
		workerEnvs = append(workerEnvs, withMemberIdentity(newFixture(bench, teamSize{memberCount: 5, taskCount: taskCount}, nil).Env, "m2"))
	}
	claims := make([]series, len(taskCounts))
	for range bench.rounds(50) {
		for index, env := range workerEnvs {
			taskID, elapsed := timeClaim(env)
			claims[index].addDuration(elapsed)
			env.MustRun("teams", "task", "release", taskID)
		}
	}
	for index, taskCount := range taskCounts {
		bench.addRow("`task claim`", numfmt.Pluralize(taskCount, "task"), claims[index], "ms")
	}
}

func measureGates(bench *runner) {
	env := newFixture(bench, teamSize{memberCount: 5}, map[string][]string{"TaskCreated": {"true"}, "TaskCompleted": {"true"}}).Env
	var additions, completions series
	for round := range bench.rounds(30) {
		additions.addDuration(timeCommand(env, "teams", "task", "add", "Gated", "--check", "true"))
		completions.addDuration(timeCommand(env, "teams", "task", "done", strconv.Itoa(round+1)))
	}
	bench.addRow("`task add`", "a no-op `TaskCreated` hook", additions, "ms")
	bench.addRow("`task done`", "a no-op `TaskCompleted` hook and check", completions, "ms")
}

func measureTaskChain(bench *runner) {
	const chainLength = 200
	var file teamFile
	workerLoop := buildShellArgv(`while id=$(teams task claim --wait); do teams task done "$id"; done`)
	for index := range 4 {
		file.Members = append(file.Members, memberSpec{Name: fmt.Sprint("m", index), Command: workerLoop})
	}
	for index := range chainLength {
		task := taskSpec{Key: strconv.Itoa(index), Subject: "Chained task"}
		if index > 0 {
			task.After = []string{strconv.Itoa(index - 1)}
		}
		file.Tasks = append(file.Tasks, task)
	}
	env := bench.newEnv()
	teamPath := file.writeFile(env)
	var perTask series
	for range bench.rounds(3) {
		perTask.addDuration(timeCommand(env, "teams", "run", "-f", teamPath) / chainLength)
	}
	bench.addRow(fmt.Sprintf("`run` of a chain of %d tasks, per task", chainLength), "four `command` members", perTask, "ms")
}

// measureWorktrees has a member add one file for each task, and the user merge it.
func measureWorktrees(bench *runner) {
	for _, fileCount := range []int{200, 2000} {
		env := bench.newEnv()
		random := bench.newRandom(fileCount)
		for index := range fileCount {
			env.WriteFile(fmt.Sprintf("part%d/file%d.txt", index/20, index), generateText(random, 2000))
		}
		env.MustRun("sh", "-c", "git add . && git commit -qm Files")
		env.MustRun("teams", "up", "-f", newSleepingTeam(2).writeFile(env), "--worktrees", "--teammate-mode", "headless", "--detach")
		worktreeDir := readView(env).Members[1].Dir
		workerEnv := withMemberIdentity(env, "m1")
		var claims, completions, merges series
		for range bench.rounds(10) {
			env.MustRun("teams", "task", "add", "Write a file")
			taskID, elapsed := timeClaim(workerEnv)
			claims.addDuration(elapsed)
			fileName := newMarker()
			env.WriteFile(worktreeDir+"/"+fileName, "A line.\n")
			completions.addDuration(timeCommand(workerEnv, "teams", "task", "done", taskID))
			merges.addDuration(timeCommand(env, "teams", "merge"))
			if env.ReadFile(fileName) == "" {
				bench.Fatalf("file %s is missing from the project after teams merge", fileName)
			}
		}
		variant := numfmt.Pluralize(fileCount, "file")
		bench.addRow("`task claim`", variant, claims, "ms")
		bench.addRow("`task done`", variant, completions, "ms")
		bench.addRow("`merge`", variant, merges, "ms")
	}
}

func measureCrashRecovery(bench *runner) {
	env := bench.newEnv()
	env.MustRun("teams", "up", "-f", newSleepingTeam(2).writeFile(env), "--teammate-mode", "tmux", "--detach")
	var programKills, supervisorKills series
	for range bench.rounds(10) {
		programKills.addDuration(timeReassignment(env, false))
		supervisorKills.addDuration(timeReassignment(env, true))
	}
	const measurement = "From SIGKILL until another member owns the task"
	bench.addRow(measurement, "program killed", programKills, "ms")
	bench.addRow(measurement, "supervisor killed", supervisorKills, "ms")
}

// timeReassignment kills the program or the supervisor of a task's owner while m1 waits to claim a task.
func timeReassignment(env *testenv.Env, killSupervisor bool) time.Duration {
	const owner = "owner"
	taskID := env.MustRun("teams", "task", "add", "Interrupted task")
	env.MustRun("teams", "spawn", owner, "--", "sleep", "3600")
	withMemberIdentity(env, owner).MustRun("teams", "task", "claim", taskID)
	ctx, cancel := context.WithTimeout(context.Background(), testenv.DefaultTimeout)
	defer cancel()
	waiterEnv := withMemberIdentity(env, "m1")
	waitingClaim := waiterEnv.Command(ctx, "teams", "task", "claim", "--wait")
	env.RequireNoError(waitingClaim.Start())
	time.Sleep(100 * time.Millisecond) // for the claim to block
	status := readStatus(env, owner)
	pid := status.PID
	if killSupervisor {
		pid = status.SupervisorPID
	}
	killedAt := time.Now()
	env.Signal(pid, syscall.SIGKILL)
	env.RequireNoError(waitingClaim.Wait())
	elapsed := time.Since(killedAt)
	waiterEnv.MustRun("teams", "task", "done", taskID)
	env.WaitUntil("the controller to handle the exit", func() bool { return readStatus(env, owner).ExitHandled })
	return elapsed
}
