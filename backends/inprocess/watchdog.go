package inprocess

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"

	"teams/internal/logging"
)

// watchdogScript waits for a crash report or EOF on stdin. The shell may have taken
// the terminal back by then, so the settings are restored only if it is still in raw
// mode. The report is printed again, since the first copy was on the alternate screen.
const watchdogScript = `trap '' TTOU INT TERM
read -r first
printf %s "$1"
case $(stty -a <&3) in *-opost*) stty "$2" <&3;; esac
[ -z "$first" ] || printf '%s\n%s\n' "$first" "$(cat)" >&2`

// startWatchdog starts a process that restores the terminal if this process dies without
// running deferred calls: from SIGKILL, or a panic on another package's goroutine.
func (h *hostTerminal) startWatchdog(ctx context.Context) (stop func(), err error) {
	stty := exec.CommandContext(ctx, "stty", "-g")
	stty.Stdin = h.input
	settings, err := stty.Output()
	if err != nil {
		return nil, fmt.Errorf("stty -g: %w", err)
	}
	crashReader, crashWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer crashReader.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "teams-watchdog", resetMemberModes+leaveScreen, strings.TrimSpace(string(settings)))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = crashReader, h.output, h.output
	cmd.ExtraFiles = []*os.File{h.input}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, crashWriter.Close())
	}
	// Without the crash output, EOF still triggers the watchdog.
	logging.WarnOnError(debug.SetCrashOutput(crashWriter, debug.CrashOptions{}), "set crash output")
	return func() {
		killAndReap(cmd)
		logging.WarnOnError(debug.SetCrashOutput(nil, debug.CrashOptions{}), "reset crash output")
		logging.WarnOnError(crashWriter.Close(), "close watchdog pipe")
	}, nil
}

// killAndReap kills cmd's process and waits for it.
func killAndReap(cmd *exec.Cmd) {
	logging.DebugOnError(cmd.Process.Kill(), "kill process", "target_pid", cmd.Process.Pid)
	err := cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		logging.DebugOnError(err, "reap process", "target_pid", cmd.Process.Pid)
	}
}
