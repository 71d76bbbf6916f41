package proc

import (
	"slices"
	"time"
)

// startTimeResolution is the precision of a process's start time.
const startTimeResolution = 20 * time.Millisecond

// HasStartedAfter reports whether the process exists and started after instant.
func HasStartedAfter(pid int, instant time.Time) bool {
	process, exists := readProcess(pid)
	return exists && getAge(process) < time.Since(instant)+startTimeResolution
}

// KillTrees kills pids, their descendants, and the members of the process groups that they lead.
func KillTrees(pids []int) {
	if len(pids) == 0 {
		return
	}
	Terminate(func() (found []int) {
		for _, process := range listProcesses() {
			if !process.isZombie && (slices.Contains(pids, process.pid) || slices.Contains(pids, process.groupID)) {
				found = append(append(found, process.pid), ListDescendants(process.pid, nil)...)
			}
		}
		return found
	}, 0)
}
