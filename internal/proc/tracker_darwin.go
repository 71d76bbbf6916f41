package proc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// minScanInterval bounds the cost of tracking a build, which forks continuously.
const minScanInterval = 20 * time.Millisecond

// Watch calls Scan whenever a recorded process forks, executes a program or exits, until ctx is done.
func (t *Tracker) Watch(ctx context.Context) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return fmt.Errorf("create kqueue: %w", err)
	}
	defer unix.Close(queue)
	register := func(event unix.Kevent_t) error {
		_, err := unix.Kevent(queue, []unix.Kevent_t{event}, nil, nil)
		return err
	}
	if err := register(unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD}); err != nil {
		return fmt.Errorf("register the cancellation event: %w", err)
	}
	stopWaking := context.AfterFunc(ctx, func() {
		logging.DebugOnError(register(unix.Kevent_t{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}), "wake process tracker")
	})
	defer stopWaking()
	watchedPIDs := map[int]bool{}
	events := make([]unix.Kevent_t, 256)
	for ctx.Err() == nil {
		hasNewProcess := false
		for _, pid := range append(t.Scan(), t.rootPID) {
			if watchedPIDs[pid] {
				continue
			}
			hasNewProcess = true
			err := register(unix.Kevent_t{
				Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_CLEAR,
				Fflags: unix.NOTE_FORK | unix.NOTE_EXEC | unix.NOTE_EXIT,
			})
			logging.DebugOnError(err, "watch process", "target", pid)
			if !errors.Is(err, unix.ESRCH) {
				watchedPIDs[pid] = true
			}
		}
		time.Sleep(minScanInterval)
		var timeout *unix.Timespec
		if hasNewProcess { // it may have forked before it was watched
			timeout = &unix.Timespec{}
		}
		count, err := unix.Kevent(queue, nil, events, timeout)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("wait for process events: %w", err)
		}
		for _, event := range events[:max(count, 0)] {
			if event.Filter == unix.EVFILT_PROC && event.Fflags&unix.NOTE_EXIT != 0 {
				delete(watchedPIDs, int(event.Ident))
			}
		}
	}
	return nil
}
