package store

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// describeLockHolder returns the process that holds the flock at path, or "".
func describeLockHolder(path string) string {
	var stat unix.Stat_t
	table, err := os.ReadFile("/proc/locks")
	if err == nil {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		logging.DebugOnError(err, "find lock holder")
		return ""
	}
	// A holder's line is "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF". The
	// device is ignored, since overlayfs and btrfs report another one to stat.
	inodeSuffix := fmt.Sprintf(":%d", stat.Ino)
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || !strings.HasSuffix(fields[5], inodeSuffix) {
			continue
		}
		program, err := os.ReadFile("/proc/" + fields[4] + "/comm")
		if err != nil {
			return "a child of process " + fields[4] // which inherited the descriptor
		}
		return fmt.Sprintf("process %s (%s)", fields[4], sanitize.Line(strings.TrimSpace(string(program)), 40))
	}
	return ""
}
