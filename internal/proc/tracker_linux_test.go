package proc

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// The test process is no subreaper, so orphans leave the tree as they do on macOS.
func TestTrackerFindsOrphansWithNoEnvironment(t *testing.T) {
	// The inner shell leads its own group. It starts one orphan before the first scan, and one after it.
	const innerScript = `setsid env -i sleep 300 & echo $!; read line; env -i sleep 300 & echo $!`
	root := exec.Command("sh", "-c", `setsid sh -c "$0"; echo 0; read line`, innerScript)
	input, inputErr := root.StdinPipe()
	output, outputErr := root.StdoutPipe()
	if err := root.Start(); err != nil || inputErr != nil || outputErr != nil {
		t.Fatal(err, inputErr, outputErr)
	}
	t.Cleanup(func() { t.Log("stop root:", input.Close(), root.Wait()) })
	reader := bufio.NewReader(output)
	readPID := func() (pid int) {
		if _, err := fmt.Fscanln(reader, &pid); err != nil {
			t.Fatal(err)
		}
		if pid > 0 {
			t.Cleanup(func() { t.Log("kill orphan:", syscall.Kill(pid, syscall.SIGKILL)) })
		}
		return pid
	}
	prunedPID := 0
	tracker := NewTracker(root.Process.Pid, func(pid int) bool { return pid == prunedPID })
	seenOrphan := readPID()
	tracker.Scan()
	if _, err := fmt.Fprintln(input); err != nil {
		t.Fatal(err)
	}
	unseenOrphan := readPID()
	readPID() // the inner shell has exited

	if descendants := ListDescendants(root.Process.Pid, nil); len(descendants) > 0 {
		t.Fatalf("the root has the descendants %v, expected none", descendants)
	}
	if actual := tracker.Scan(); len(actual) != 2 || !slices.Contains(actual, seenOrphan) || !slices.Contains(actual, unseenOrphan) {
		t.Errorf("got %v, expected %d and %d", actual, seenOrphan, unseenOrphan)
	}
	prunedPID = seenOrphan
	if actual := tracker.Scan(); !slices.Equal(actual, []int{unseenOrphan}) {
		t.Errorf("after pruning %d: got %v, expected %d", seenOrphan, actual, unseenOrphan)
	}
}
