package proc

import (
	"context"
	"os"
	"strings"
)

// The columns of /proc/PID/net/tcp, and the state of a listening socket.
const (
	socketStateColumn = 3
	socketInodeColumn = 9
	listenState       = "0A"
)

// IsListening reports whether the process has a listening TCP socket.
func IsListening(_ context.Context, pid int) bool {
	directory := getProcessDir(pid)
	descriptors, err := listDirectory(directory + "/fd")
	if err != nil {
		return false
	}
	openFiles := map[string]bool{}
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(directory + "/fd/" + descriptor); err == nil {
			openFiles[target] = true
		}
	}
	for _, table := range []string{"/net/tcp", "/net/tcp6"} {
		data, err := os.ReadFile(directory + table)
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(data)) {
			columns := strings.Fields(line)
			isListener := len(columns) > socketInodeColumn && columns[socketStateColumn] == listenState
			if isListener && openFiles["socket:["+columns[socketInodeColumn]+"]"] {
				return true
			}
		}
	}
	return false
}
