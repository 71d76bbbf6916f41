package proc

import (
	"maps"
	"os"
	"syscall"
	"time"
)

const (
	// killTimeout bounds the wait after SIGKILL, which a process in uninterruptible sleep outlasts.
	killTimeout = 3 * time.Second
	// The interval between checks for exited processes doubles from minPollInterval to maxPollInterval.
	minPollInterval = 500 * time.Microsecond
	maxPollInterval = 10 * time.Millisecond
)

// Terminate ends the processes that find returns, now and on later calls. They get SIGTERM
// and up to gracePeriod to exit, then SIGKILL. A process that was found once is tracked until
// it exits, even if it is orphaned and find no longer returns it. The caller and pid 1 are
// never signalled. It takes no context, because it must finish and its duration is bounded.
func Terminate(find func() []int, gracePeriod time.Duration) {
	targets := targetSet{}
	// New processes are not signalled until the earlier ones have exited, because they may
	// be running those processes' cleanup.
	deadline := time.Now().Add(gracePeriod)
	for {
		if !targets.refresh(find) {
			return
		}
		targets.sendSignal(syscall.SIGTERM)
		targets.sendSignal(syscall.SIGCONT) // a stopped process cannot handle SIGTERM
		if !targets.waitForExit(deadline) {
			break
		}
	}
	deadline = time.Now().Add(killTimeout)
	for time.Now().Before(deadline) && targets.refresh(find) {
		// A stopped process cannot fork, and its children stay in the process tree.
		targets.sendSignal(syscall.SIGSTOP)
		for time.Now().Before(deadline) && targets.add(find()) {
			targets.sendSignal(syscall.SIGSTOP)
		}
		targets.sendSignal(syscall.SIGKILL)
		targets.waitForExit(deadline)
	}
}

// targetSet maps a pid to the start time of its process.
type targetSet map[int]int64

// add reports whether any of pids is a live process that was not in the set.
func (t targetSet) add(pids []int) (hasNew bool) {
	for _, pid := range pids {
		process, exists := readProcess(pid)
		if !exists || process.isZombie || pid <= 1 || pid == os.Getpid() {
			continue
		}
		startTime, isKnown := t[pid]
		hasNew = hasNew || !isKnown || startTime != process.startTime
		t[pid] = process.startTime
	}
	return hasNew
}

// refresh adds the result of find, and reports whether the set is non-empty. It scans twice
// before it returns false, because one scan misses a process that forks and exits during it.
func (t targetSet) refresh(find func() []int) bool {
	return t.add(find()) || len(t) > 0 || t.add(find())
}

// sendSignal also removes the processes that have exited, or that the caller may not signal.
func (t targetSet) sendSignal(signal syscall.Signal) {
	maps.DeleteFunc(t, func(pid int, startTime int64) bool {
		process, exists := readProcess(pid)
		return !exists || process.isZombie || process.startTime != startTime || syscall.Kill(pid, signal) != nil
	})
}

// waitForExit reports whether every process exited before deadline.
func (t targetSet) waitForExit(deadline time.Time) bool {
	for interval := minPollInterval; time.Now().Before(deadline); interval = min(2*interval, maxPollInterval) {
		t.sendSignal(0)
		if len(t) == 0 {
			return true
		}
		time.Sleep(interval)
	}
	return false
}
