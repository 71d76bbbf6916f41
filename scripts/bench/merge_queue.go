package main

import (
	"fmt"
	"time"

	"teams/internal/numfmt"
	"teams/internal/testenv"
)

// measureQueueBatches times eight simultaneous completions, in runs of the team's check.
func measureQueueBatches(bench *runner) {
	const checkDuration = 3 * time.Second
	workers := []string{"m1", "m2", "m3", "m4", "m5", "m6", "m7", "m8"}
	env := bench.newEnv()
	check := fmt.Sprintf("sleep %g; test ! -e bad", checkDuration.Seconds())
	env.MustRun("teams", "up", "-f", newSleepingTeam(len(workers)+1).writeFile(env), "--worktrees", "--check", check,
		"--max-members", "9", "--teammate-mode", "headless", "--detach")
	var goodBatches, badBatch series
	for range bench.rounds(3) {
		goodBatches.addValue(timeCompletions(bench, env, workers, "").Seconds() / checkDuration.Seconds())
	}
	badBatch.addValue(timeCompletions(bench, env, workers, "m5").Seconds() / checkDuration.Seconds())
	bench.addNote("The check takes %s. A serial queue needs 8 runs.", checkDuration)
	bench.addRow("Eight simultaneous completions", "all pass", goodBatches, "runs")
	bench.addRow("Eight simultaneous completions", "one is refused", badBatch, "runs")
}

// timeCompletions completes one task for each of workers at once. It requires that only badWorker, which may be "", is refused.
func timeCompletions(bench *runner, env *testenv.Env, workers []string, badWorker string) time.Duration {
	members := readView(env).Members[1:]
	taskIDs := make([]string, len(workers))
	for index, worker := range workers {
		env.MustRun("teams", "task", "add", "Write a file")
		taskIDs[index], _ = timeClaim(withMemberIdentity(env, worker))
		fileName := newMarker()
		if worker == badWorker {
			fileName = "bad"
		}
		env.WriteFile(members[index].Dir+"/"+fileName, "A line.\n")
	}
	startedAt := time.Now()
	runConcurrently(bench, workers, func(index int, worker string) {
		result := withMemberIdentity(env, worker).Run("teams", "task", "done", taskIDs[index])
		if isRefused := result.ExitCode != 0; isRefused != (worker == badWorker) {
			bench.Fatalf("the completion by %s exited with %d: %s", worker, result.ExitCode, result.Stderr)
		}
	})
	return time.Since(startedAt)
}

// measureQueueScaling compares a completion with the git commands that commit a change and check it out elsewhere.
func measureQueueScaling(bench *runner) {
	largeFileCount := 50_000
	if bench.quick {
		largeFileCount = 10_000
	}
	for _, fileCount := range []int{2000, largeFileCount} {
		env := bench.newEnv()
		for index := range fileCount {
			env.WriteFile(fmt.Sprintf("part%d/file%d.txt", index/50, index), fmt.Sprintln(index))
		}
		const prepare = `git add . && git -c gc.auto=0 commit -qm Files && git repack -adq && git worktree add -q --detach "$0/reference"`
		env.MustRun("sh", "-c", prepare, env.Root)
		env.MustRun("teams", "up", "-f", newSleepingTeam(2).writeFile(env), "--worktrees", "--check", "true",
			"--teammate-mode", "headless", "--detach")
		timeCompletions(bench, env, []string{"m1"}, "") // the first check creates its checkout
		var completions, gitCommands series
		for range bench.rounds(6) {
			completions.addDuration(timeCompletions(bench, env, []string{"m1"}, ""))
			env.WriteFile(newMarker(), "A line.\n")
			const script = `git add -A && git -c gc.auto=0 commit -qm File && git -C "$0/reference" checkout -qf --detach main &&
				git -C "$0/reference" clean -fdxq`
			gitCommands.addDuration(timeCommand(env, "sh", "-c", script, env.Root))
		}
		variant := numfmt.Pluralize(fileCount, "file")
		bench.addRow("`task done` with the check `true`", variant, completions, "ms")
		bench.addRow("git add, commit, checkout and clean", variant, gitCommands, "ms")
	}
}
