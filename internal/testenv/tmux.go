package testenv

import (
	"fmt"
	"strings"
	"time"
)

const pollInterval = 25 * time.Millisecond

// CapturePane returns the visible text of a tmux pane.
func (e *Env) CapturePane(paneID string) string {
	e.T.Helper()
	return e.Run("tmux", "capture-pane", "-p", "-J", "-t", paneID).Stdout
}

// CapturePanes returns the visible text of all tmux panes.
func (e *Env) CapturePanes() string {
	var text strings.Builder
	for paneID := range strings.FieldsSeq(e.Run("tmux", "list-panes", "-a", "-F", "#{pane_id}").Stdout) {
		fmt.Fprintf(&text, "--- pane %s\n%s\n", paneID, strings.TrimSpace(e.CapturePane(paneID)))
	}
	return text.String()
}

// WaitUntil polls condition until it is true. After DefaultTimeout it fails the test
// with description and the contents of every pane.
func (e *Env) WaitUntil(description string, condition func() bool) {
	e.T.Helper()
	deadline := time.Now().Add(DefaultTimeout)
	for !condition() {
		if time.Now().After(deadline) {
			e.T.Fatalf("timed out waiting for %s\n%s", description, e.CapturePanes())
		}
		time.Sleep(pollInterval)
	}
}

// SendKeyUntil sends key to a pane repeatedly until condition is true. An agent drops a key
// that arrives immediately after a dialog opens, or treats it as part of a paste. The interval
// backs off exponentially, so that a slow agent receives few duplicate keys.
func (e *Env) SendKeyUntil(paneID, key, description string, condition func() bool) {
	e.T.Helper()
	nextSendAt := time.Now()
	interval := time.Second
	e.WaitUntil(description, func() bool {
		if condition() {
			return true
		}
		if !time.Now().Before(nextSendAt) {
			e.Run("tmux", "send-keys", "-t", paneID, key) // fails if an earlier key closed the pane
			nextSendAt = time.Now().Add(interval)
			interval *= 2
		}
		return false
	})
}
