package testenv

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"teams/internal/logging"
)

// ListProcesses returns the IDs of the running processes that were started with e's HOME.
func (e *Env) ListProcesses() []int {
	entries, err := os.ReadDir("/proc")
	logging.WarnOnError(err, "list processes")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && e.ownsProcess(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ownsProcess is false for a process that has exited or belongs to another user.
func (e *Env) ownsProcess(pid int) bool {
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return err == nil && slices.Contains(strings.Split(string(environ), "\x00"), "HOME="+e.Home)
}

// Signal sends signal to pid, and fails the test if pid is not a process of e: a test
// that read a pid of 0 or 1 from an exiting member must not pass it to kill.
func (e *Env) Signal(pid int, signal syscall.Signal) {
	e.T.Helper()
	if !e.ownsProcess(pid) {
		e.T.Fatalf("process %d does not belong to the test environment %s", pid, e.Root)
	}
	e.RequireNoError(syscall.Kill(pid, signal))
}

// KillAll kills every process of e. It stops them all first, so that none can react to
// the exit of another.
func (e *Env) KillAll() {
	signalProcesses(e.ListProcesses(), syscall.SIGSTOP)
	signalProcesses(e.ListProcesses(), syscall.SIGKILL)
}

func (e *Env) killUntilNoProcesses() {
	const maxAttempts = 100
	for range maxAttempts {
		pids := e.ListProcesses()
		if len(pids) == 0 {
			return
		}
		signalProcesses(pids, syscall.SIGKILL)
		time.Sleep(20 * time.Millisecond)
	}
}

func signalProcesses(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		logging.DebugOnError(syscall.Kill(pid, signal), "signal test process", "target_pid", pid) // it can have exited
	}
}
