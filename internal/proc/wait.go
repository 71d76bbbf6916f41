package proc

import (
	"context"
	"syscall"
	"time"
)

// exitCheckInterval is the interval of WaitForExit. No portable call waits for another process's child.
const exitCheckInterval = time.Second

// WaitForExit reports whether the process exited before ctx was cancelled.
func WaitForExit(ctx context.Context, pid int) bool {
	target := targetSet{}
	target.add([]int{pid})
	for len(target) > 0 {
		select {
		case <-time.After(exitCheckInterval):
			target.sendSignal(0)
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// ContinueTrees sends SIGCONT to pids and their descendants, which resumes those that are stopped.
func ContinueTrees(pids []int) {
	targets := targetSet{}
	targets.add(pids)
	targets.add(collectDescendants(listProcesses(), pids, nil))
	targets.sendSignal(syscall.SIGCONT)
}
