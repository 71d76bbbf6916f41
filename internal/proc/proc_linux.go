package proc

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// Column indexes in /proc/PID/stat, counted from the column after the program's name.
const (
	stateColumn       = 0
	parentPIDColumn   = 1
	groupIDColumn     = 2
	threadCountColumn = 17
	startTimeColumn   = 19
)

// ReadArgs returns the command line of pid, or nil if the process has exited.
func ReadArgs(pid int) []string { return readNULTerminated(getProcessDir(pid) + "/cmdline") }

// IsRunnable reports whether any thread of the process is running or in uninterruptible sleep.
func IsRunnable(pid int) bool {
	taskDir := getProcessDir(pid) + "/task/"
	threadIDs, err := listDirectory(taskDir)
	if err != nil {
		return false
	}
	for _, threadID := range threadIDs {
		if columns := readStat(taskDir + threadID); columns != nil && strings.ContainsAny(columns[stateColumn], "RD") {
			return true
		}
	}
	return false
}

// SetParentDeathSignal makes the kernel kill command's process when the caller exits. Call it
// after any other change to command.SysProcAttr. Linux binds the signal to the starting thread,
// so do not start command from a goroutine that exits while it is locked to its thread.
func SetParentDeathSignal(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

func readProcess(pid int) (process processInfo, exists bool) {
	columns := readStat(getProcessDir(pid))
	if columns == nil {
		return processInfo{}, false
	}
	parentPID, parentErr := strconv.Atoi(columns[parentPIDColumn])
	groupID, groupErr := strconv.Atoi(columns[groupIDColumn])
	startTime, startTimeErr := strconv.ParseInt(columns[startTimeColumn], 10, 64)
	logging.WarnOnError(cmp.Or(parentErr, groupErr, startTimeErr), "parse process status")
	// The main thread is shown as a zombie while other threads still hold files and locks.
	isZombie := columns[stateColumn] == "X" || columns[stateColumn] == "Z" && columns[threadCountColumn] == "1"
	return processInfo{pid: pid, parentPID: parentPID, groupID: groupID, startTime: startTime, isZombie: isZombie}, true
}

func listProcesses() []processInfo {
	names, err := listDirectory("/proc")
	logging.WarnOnError(err, "list processes")
	var processes []processInfo
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if process, exists := readProcess(pid); exists {
			processes = append(processes, process)
		}
	}
	return processes
}

func isOwnedByCurrentUser(pid int) bool {
	var info unix.Stat_t
	return unix.Stat(getProcessDir(pid), &info) == nil && int(info.Uid) == os.Geteuid()
}

func readEnv(pid int) []string { return readNULTerminated(getProcessDir(pid) + "/environ") }

func getProcessDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

// readStat returns the stat columns of the process or thread in directory, or nil. It
// bypasses package os, which would double the system calls of a scan.
func readStat(directory string) []string {
	fd, err := unix.Open(directory+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var buffer [1024]byte
	length, err := unix.Read(fd, buffer[:])
	if err != nil {
		return nil
	}
	// The program's name is in parentheses, and may itself contain parentheses and spaces.
	columns := strings.Fields(string(buffer[bytes.LastIndexByte(buffer[:length], ')')+1 : length]))
	if len(columns) <= startTimeColumn {
		return nil
	}
	return columns
}

// listDirectory returns the names in path, unsorted.
func listDirectory(path string) ([]string, error) {
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	return directory.Readdirnames(0)
}

// readNULTerminated returns the NUL-terminated strings in the file at path, or nil.
func readNULTerminated(path string) []string {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
