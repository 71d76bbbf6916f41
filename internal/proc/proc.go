// Package proc inspects and terminates processes, on Linux and macOS. A process can exit at
// any moment, so one that cannot be read is treated as absent, and that is not an error.
package proc

import (
	"os"
	"slices"
)

// processInfo is the kernel's record of one process.
type processInfo struct {
	pid, parentPID int
	groupID        int
	startTime      int64 // distinguishes it from a later process with the same pid
	isZombie       bool
}

// IsAlive reports whether the process exists and is not a zombie.
func IsAlive(pid int) bool {
	process, exists := readProcess(pid)
	return exists && !process.isZombie
}

// ListAncestors returns the ancestors of pid, its parent first.
func ListAncestors(pid int) []int {
	var ancestors []int
	for current := pid; ; {
		process, exists := readProcess(current)
		// The chain is not read atomically, so a reused pid could form a cycle.
		if !exists || process.parentPID <= 0 || process.parentPID == pid || slices.Contains(ancestors, process.parentPID) {
			return ancestors
		}
		current = process.parentPID
		ancestors = append(ancestors, current)
	}
}

// ListDescendants returns the live descendants of pid, parents first. A process for which
// prune returns true is omitted with its descendants. prune may be nil.
func ListDescendants(pid int, prune func(pid int) bool) []int {
	if pid <= 0 {
		return nil
	}
	return collectDescendants(listProcesses(), []int{pid}, prune)
}

// FindByEnv returns the current user's live processes that were started with exactly the
// KEY=value pair in their environment, and their descendants, but never the caller.
func FindByEnv(pair string) []int {
	if pair == "" {
		return nil
	}
	processes := listProcesses()
	var matches []int
	for _, process := range processes {
		if !process.isZombie && isOwnedByCurrentUser(process.pid) && slices.Contains(readEnv(process.pid), pair) {
			matches = append(matches, process.pid)
		}
	}
	ownPID := os.Getpid()
	return slices.DeleteFunc(append(matches, collectDescendants(processes, matches, nil)...), func(pid int) bool { return pid == ownPID })
}

// collectDescendants returns the live descendants of roots that are not in roots.
func collectDescendants(processes []processInfo, roots []int, prune func(pid int) bool) []int {
	children := map[int][]int{}
	for _, process := range processes {
		if !process.isZombie && !slices.Contains(roots, process.pid) {
			children[process.parentPID] = append(children[process.parentPID], process.pid)
		}
	}
	queue := slices.Clone(roots)
	for index := 0; index < len(queue); index++ {
		for _, child := range children[queue[index]] {
			if prune == nil || !prune(child) {
				queue = append(queue, child)
			}
		}
	}
	return queue[len(roots):]
}
