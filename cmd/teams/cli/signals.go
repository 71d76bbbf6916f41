package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// withInterrupt returns a context that SIGINT, SIGTERM or SIGHUP cancels. It is for commands
// that must clean up; the others keep the default action, which terminates the process.
func withInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// discardSIGPIPE keeps a foreground team running after the reader of stdout exits.
// Unlike signal.Ignore, it is not inherited by child processes.
func discardSIGPIPE() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
