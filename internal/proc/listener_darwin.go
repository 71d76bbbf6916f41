package proc

import (
	"context"
	"os/exec"
	"strconv"
)

// IsListening reports whether the process has a listening TCP socket. lsof exits 1 if it finds none.
func IsListening(ctx context.Context, pid int) bool {
	return exec.CommandContext(ctx, "/usr/sbin/lsof", "-nPt", "-a", "-p", strconv.Itoa(pid), "-iTCP", "-sTCP:LISTEN").Run() == nil
}
