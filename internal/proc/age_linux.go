package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// clockTick is the unit of the times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

func getAge(process processInfo) time.Duration {
	var uptime unix.Timespec
	logging.WarnOnError(unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime), "read uptime")
	return time.Duration(uptime.Nano()) - time.Duration(process.startTime)*clockTick
}
