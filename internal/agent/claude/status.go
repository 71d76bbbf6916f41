package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"teams/internal/logging"
)

// statusDebounce is how long a status must be unchanged before it is acted on. Hook
// events explain most changes, and some arrive just after the change.
const statusDebounce = 250 * time.Millisecond

// processStatus is the file sessions/PID.json in Claude Code's configuration directory.
type processStatus struct {
	State           string `json:"status"` // busy, waiting, or one of several idle states
	WaitingFor      string `json:"waitingFor"`
	UpdatedAtMillis int64  `json:"statusUpdatedAt"`
}

func (p processStatus) isBusy() bool { return p.State == "busy" }

func (p processStatus) isWaiting() bool { return p.State == "waiting" }

func (p processStatus) isIdle() bool { return p.State != "" && !p.isBusy() && !p.isWaiting() }

// watchStatusFile applies each change to the status file of process pid, until ctx is done.
func (s *session) watchStatusFile(ctx context.Context, pid int) {
	directory := filepath.Join(getConfigDirectory(s.config), "sessions")
	path := filepath.Join(directory, fmt.Sprint(pid, ".json"))
	var events <-chan fsnotify.Event
	var watchErrors <-chan error
	var ticks <-chan time.Time
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		defer watcher.Close()
		events = watcher.Events
		watchErrors = watcher.Errors
		err = cmp.Or(os.MkdirAll(directory, 0o700), watcher.Add(directory))
	}
	if err != nil { // Linux allows a user only 128 inotify instances by default
		logging.WarnOnError(err, "watch status file", "fallback", "polling")
		ticks = time.Tick(time.Second)
	}
	s.reloadStatus(path)
	for {
		select {
		case event := <-events:
			if event.Name == path {
				s.reloadStatus(path)
			}
		case err := <-watchErrors:
			logging.DebugOnError(err, "watch status file")
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				s.reloadStatus(path)
			}
		case <-ticks:
			s.reloadStatus(path)
		case <-ctx.Done():
			return
		}
	}
}

// reloadStatus reads and applies the status file at path. The caller must not hold s.mu.
func (s *session) reloadStatus(path string) {
	data, err := os.ReadFile(path)
	if err != nil {
		logging.DebugOnError(err, "read status file")
		return
	}
	var status processStatus
	if decodeEvent("status file", data, &status) {
		s.update(func() { s.handleStatus(status) })
	}
}

func (s *session) handleStatus(status processStatus) {
	if status == s.status {
		return
	}
	s.status = status
	if !status.isBusy() && !s.hasOutputSchema() {
		s.confirmTurnEnd()
	}
	if status.isWaiting() {
		for approval := range s.pendingApprovals {
			approval.dialogShown = true
		}
	} else {
		s.updateBlockedReason()
	}
	s.scheduleScan()
	s.debounceStatus()
}

// debounceStatus acts on the current status if it is unchanged after statusDebounce.
func (s *session) debounceStatus() {
	status := s.status
	s.updateAfter(statusDebounce, func() {
		if s.status != status || s.terminating {
			return
		}
		for approval := range s.pendingApprovals {
			// After "Yes" in the pane the hook keeps running, but the dialog has closed.
			if approval.dialogShown && !status.isWaiting() {
				approval.cancel()
			}
		}
		s.updateBlockedReason()
		awaitsResult := s.pendingTurnEnd != nil && s.hasOutputSchema()
		if status.isIdle() && s.isInTurn() && !awaitsResult && status.UpdatedAtMillis >= s.turnStartedAt.UnixMilli() {
			s.endSilentTurn()
		}
	})
}

// updateBlockedReason reports a condition that the user can resolve only in the pane.
func (s *session) updateBlockedReason() {
	switch {
	case s.config.Headless:
	case s.status.isWaiting() && len(s.pendingApprovals) == 0 && s.status != s.staleDialogStatus:
		s.setBlockedReason("Claude Code is waiting: " + cmp.Or(s.status.WaitingFor, "dialog open"))
	case s.pendingDelivery != nil && s.pendingDelivery.stalled:
		s.setBlockedReason("Claude Code accepts no more messages until you submit a prompt")
	default:
		s.setBlockedReason("")
	}
}
