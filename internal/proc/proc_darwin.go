package proc

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// SupportsSubreaper reports whether EnableSubreaper has any effect.
const SupportsSubreaper = false

const zombieState = 5 // SZOMB in sys/proc.h

// ReadArgs returns the command line of pid, or nil if the process has exited.
func ReadArgs(pid int) []string {
	args, _ := readProcargs(pid)
	return args
}

// IsRunnable reports whether the process is running or in uninterruptible sleep. It runs ps,
// because sysctl reports a sleeping process as runnable too.
func IsRunnable(pid int) bool {
	state, err := exec.Command("/bin/ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	logging.DebugOnError(err, "read process state", "target", pid)
	return bytes.ContainsAny(state, "RU")
}

// EnableSubreaper does nothing: on macOS, launchd adopts every orphan.
func EnableSubreaper() {}

// SetParentDeathSignal does nothing: macOS has no such signal.
func SetParentDeathSignal(*exec.Cmd) {}

func readProcess(pid int) (process processInfo, exists bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return processInfo{}, false
	}
	return convertKinfo(info), true
}

func listProcesses() []processInfo {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	logging.WarnOnError(err, "list processes")
	processes := make([]processInfo, len(infos))
	for index := range infos {
		processes[index] = convertKinfo(&infos[index])
	}
	return processes
}

func convertKinfo(info *unix.KinfoProc) processInfo {
	return processInfo{
		pid:       int(info.Proc.P_pid),
		parentPID: int(info.Eproc.Ppid),
		groupID:   int(info.Eproc.Pgid),
		startTime: info.Proc.P_starttime.Nano(),
		isZombie:  info.Proc.P_stat == zombieState,
	}
}

func isOwnedByCurrentUser(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(info.Eproc.Ucred.Uid) == os.Geteuid()
}

func readEnv(pid int) []string {
	_, env := readProcargs(pid)
	return env
}

func readProcargs(pid int) (args, env []string) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return nil, nil
	}
	return parseProcargs(data)
}
