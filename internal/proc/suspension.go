package proc

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"teams/internal/logging"
)

// continueDelay is the time between Ctrl+Z and the SIGCONT that undoes it.
const continueDelay = 200 * time.Millisecond

// ContinueAfterSuspension continues the caller's process group after each Ctrl+Z, because a member's
// terminal has no shell in which to run fg. Claude Code waits for SIGCONT even if the kernel did not stop it.
func ContinueAfterSuspension() {
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, syscall.SIGTSTP)
	for range suspensions {
		time.Sleep(continueDelay)
		logging.WarnOnError(syscall.Kill(0, syscall.SIGCONT), "continue process group")
	}
}
