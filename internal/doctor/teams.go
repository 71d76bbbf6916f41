package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"teams/team/store"
)

// checkWritableDirectory checks that the result of getDirectory is writable or can be created.
// variable is the environment variable that overrides it.
func checkWritableDirectory(name string, getDirectory func() (string, error), variable string) Check {
	directory, err := getDirectory()
	if err != nil {
		return newFailedCheck(name, Problem, err, "set "+variable)
	}
	ancestor := directory
	info, err := os.Stat(ancestor)
	for errors.Is(err, fs.ErrNotExist) {
		ancestor = filepath.Dir(ancestor)
		info, err = os.Stat(ancestor)
	}
	if err == nil && !info.IsDir() {
		err = unix.ENOTDIR
	} else if err == nil {
		err = unix.Access(ancestor, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		detail := fmt.Sprintf("cannot write in %s: %v", ancestor, err)
		return Check{Name: name, Status: Problem, Detail: detail, Fix: "make it a writable directory, or set " + variable}
	}
	return newPassedCheck(name, directory)
}

// checkTeams counts the teams, and warns of the processes and worktrees that ended teams may have left.
func checkTeams(ctx context.Context) []Check {
	stores, err := store.ListAll()
	if err != nil {
		return []Check{newFailedCheck("teams", Problem, err, "make that directory readable")}
	}
	var checks []Check
	var runningCount, endedCount int
	for _, teamStore := range stores {
		name := teamStore.Name
		if _, err := teamStore.ReadRoster(); err != nil {
			checks = append(checks, newFailedCheck(name, Warning, err, "move "+teamStore.Dir()+" elsewhere"))
			continue
		}
		if teamStore.IsLive(ctx) {
			runningCount++
			continue
		}
		endedCount++
		switch {
		case teamStore.IsOpen():
			checks = append(checks, Check{
				Name: name, Status: Warning, Detail: "exited without cleanup, and may have left processes running",
				Fix: fmt.Sprintf("`teams down %[1]s` cleans up, and `teams resume %[1]s` restarts it", name),
			})
		case teamStore.HasWorktreeDirectories():
			checks = append(checks, Check{
				Name: name, Status: Warning, Detail: "has ended, and has worktrees with unmerged work",
				Fix: fmt.Sprintf("`teams resume %[1]s` restarts it, and `teams rm %[1]s` reports where the work is", name),
			})
		}
	}
	return append(checks, newPassedCheck("teams", fmt.Sprintf("%d running, %d ended", runningCount, endedCount)))
}
