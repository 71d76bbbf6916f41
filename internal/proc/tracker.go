package proc

import (
	"maps"
	"slices"
	"sync"
)

// Tracker records the descendants of one process while they are in its process tree, so that they are
// still found once they are orphans. It replaces a subreaper on macOS, which has none, and which hides
// the environment of Apple's own programs from FindByEnv.
type Tracker struct {
	rootPID int
	prune   func(pid int) bool

	mutex sync.Mutex
	// processes maps the pid of each recorded process to its start time.
	processes map[int]int64
	// groups has the same for the leader of each recorded process group, which may have exited. An
	// orphan that no scan has seen is still in the group of its parent.
	groups map[int]int64
}

// NewTracker returns a Tracker of the descendants of rootPID. A process for which prune returns true
// is omitted with its descendants.
func NewTracker(rootPID int, prune func(pid int) bool) *Tracker {
	return &Tracker{rootPID: rootPID, prune: prune, processes: map[int]int64{}, groups: map[int]int64{}}
}

// Scan records the root's current descendants, and returns every recorded process that is alive.
func (t *Tracker) Scan() []int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	processes := listProcesses()
	processesByPID := make(map[int]processInfo, len(processes))
	occupiedGroups := map[int]bool{}
	for _, process := range processes {
		processesByPID[process.pid] = process
		occupiedGroups[process.groupID] = true
	}
	// The ID of an empty group can be reused, and a recorded process can have become one to prune by exec.
	maps.DeleteFunc(t.groups, func(groupID int, startTime int64) bool {
		leader, exists := processesByPID[groupID]
		return !occupiedGroups[groupID] || exists && (leader.startTime != startTime || groupID != t.rootPID && t.prune(groupID))
	})
	t.recordGroup(processesByPID[t.rootPID])
	roots := []int{t.rootPID}
	for _, process := range processes {
		startTime, isRecorded := t.processes[process.pid]
		_, isInGroup := t.groups[process.groupID]
		isKnown := isRecorded && startTime == process.startTime || isInGroup
		if isKnown && !process.isZombie && process.pid != t.rootPID && !t.isPruned(process, processesByPID) {
			roots = append(roots, process.pid)
		}
	}
	pids := slices.Concat(roots[1:], collectDescendants(processes, roots, t.prune))
	clear(t.processes)
	for _, pid := range pids {
		t.processes[pid] = processesByPID[pid].startTime
		t.recordGroup(processesByPID[pid])
	}
	return pids
}

// recordGroup records the group of process if process leads it. Any other group can contain unrelated processes.
func (t *Tracker) recordGroup(process processInfo) {
	if process.pid > 1 && process.groupID == process.pid {
		t.groups[process.groupID] = process.startTime
	}
}

// isPruned reports whether t.prune accepts process, or one of its ancestors below the root.
func (t *Tracker) isPruned(process processInfo, processesByPID map[int]processInfo) bool {
	for range len(processesByPID) { // the list is not read atomically, so a reused pid could form a cycle
		if process.pid <= 1 || process.pid == t.rootPID {
			break
		}
		if t.prune(process.pid) {
			return true
		}
		process = processesByPID[process.parentPID]
	}
	return false
}
