// Package iterm2 displays a team in native iTerm2 panes, in new tabs, through the
// it2 program: either the Python package or the one bundled with iTerm2 3.7.
package iterm2

import (
	"context"
	"errors"
	"strings"
	"sync"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/sanitize"
)

const (
	maxTitleLength = 160
	// maxConcurrentCalls is low because each call of the Python it2 starts an interpreter.
	maxConcurrentCalls = 8
)

// Options configure a Backend.
type Options struct {
	Team string
	// SessionRef has only RunID set for a new team.
	SessionRef backends.SessionRef
}

// Backend implements backends.Backend. It is safe for concurrent use.
type Backend struct {
	teamName   string
	sessionRef backends.SessionRef

	openSemaphore chan struct{} // serializes Open and guards isNewRun
	isNewRun      bool          // no session is tagged with sessionRef.RunID yet
}

var _ backends.Backend = (*Backend)(nil)

// New returns a Backend. It does not call it2.
func New(options Options) *Backend {
	backend := &Backend{
		teamName:      options.Team,
		sessionRef:    options.SessionRef,
		openSemaphore: make(chan struct{}, 1),
		isNewRun:      options.SessionRef.Session == "",
	}
	if backend.isNewRun {
		backend.sessionRef.Session = string(getCallerSessionID())
	}
	return backend
}

// GetSessionRef implements backends.Backend.
func (b *Backend) GetSessionRef() backends.SessionRef { return b.sessionRef }

// SetLabel implements backends.Backend. A pane that no longer exists is not an error.
func (b *Backend) SetLabel(ctx context.Context, id backends.PaneID, label backends.Label) error {
	_, err := runSessionCommand(ctx, id, "set-name", "--", formatTitle(label))
	return ignoreNotFound(err)
}

func formatTitle(label backends.Label) string {
	parts := []string{label.Name}
	if label.Alert {
		parts = append(parts, "NEEDS YOU")
	}
	for _, part := range []string{label.State, label.Task} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	// iTerm2 evaluates \(…) in a session's name.
	return strings.ReplaceAll(sanitize.Line(strings.Join(parts, " · "), maxTitleLength), `\(`, `\ (`)
}

// CapturePane implements backends.Backend.
func (b *Backend) CapturePane(ctx context.Context, id backends.PaneID) (string, error) {
	return runSessionCommand(ctx, id, "read")
}

// Attach implements backends.Backend. It moves the focus and returns.
func (b *Backend) Attach(ctx context.Context, id backends.PaneID) error {
	if id == "" {
		allSessions, err := listSessions(ctx)
		if err != nil {
			return err
		}
		teamSessions, err := b.filterTeamSessions(ctx, allSessions)
		if err != nil {
			return err
		}
		if len(teamSessions) == 0 {
			return errkind.NotFound.Errorf("team %s has no pane in iTerm2; see `teams status`", b.teamName)
		}
		id = teamSessions[max(findLeadIndex(teamSessions), 0)].ID
	}
	_, err := runSessionCommand(ctx, id, "focus")
	return err
}

// Close implements backends.Backend. iTerm2 never reuses a session ID, so a stored
// ID cannot refer to one of the user's own panes.
func (b *Backend) Close(ctx context.Context, ids []backends.PaneID) error {
	errs := make([]error, len(ids))
	runConcurrently(len(ids), func(index int) {
		_, err := runSessionCommand(ctx, ids[index], "close", "-f")
		errs[index] = ignoreNotFound(err)
	})
	return errors.Join(errs...)
}

// runConcurrently calls job for each index below count, at most maxConcurrentCalls at a time.
func runConcurrently(count int, job func(index int)) {
	var group sync.WaitGroup
	semaphore := make(chan struct{}, maxConcurrentCalls)
	for index := range count {
		semaphore <- struct{}{}
		group.Go(func() {
			job(index)
			<-semaphore
		})
	}
	group.Wait()
}
