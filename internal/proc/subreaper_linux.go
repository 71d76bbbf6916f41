package proc

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// SupportsSubreaper reports whether EnableSubreaper has any effect.
const SupportsSubreaper = true

// reapDelay is how long a child is left as a zombie, for the code that started it to wait for it.
const reapDelay = time.Second

// EnableSubreaper makes the caller the parent of every orphan among its descendants, so that
// ListDescendants finds them, and reaps them. Any child is reaped after reapDelay as a zombie,
// so code that starts one must call Wait immediately to get its exit status.
func EnableSubreaper() {
	childExits := make(chan os.Signal, 1)
	signal.Notify(childExits, unix.SIGCHLD)
	logging.WarnOnError(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "become subreaper") // fails only before Linux 3.4
	go func() {
		for range childExits {
			reapZombies()
		}
	}()
}

func reapZombies() {
	zombies := listZombieChildren()
	if len(zombies) == 0 {
		return
	}
	time.Sleep(reapDelay) // the SIGCHLD of an exit during the delay stays in the channel
	for _, zombie := range zombies {
		if current, _ := readProcess(zombie.pid); current == zombie {
			_, err := unix.Wait4(zombie.pid, nil, unix.WNOHANG, nil)
			logging.DebugOnError(err, "reap orphan")
		}
	}
}

func listZombieChildren() []processInfo {
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil || info.Signo == 0 {
		return nil // there is none, which is the usual case and needs no scan
	}
	var zombies []processInfo
	ownPID := os.Getpid()
	for _, process := range listProcesses() {
		if process.isZombie && process.parentPID == ownPID {
			zombies = append(zombies, process)
		}
	}
	return zombies
}
