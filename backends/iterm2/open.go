package iterm2

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"teams/backends"
	"teams/internal/logging"
)

// Open implements backends.Backend. It returns once every pane's process has
// deleted its spec file.
func (b *Backend) Open(ctx context.Context, panes []backends.PaneSpec) ([]backends.PaneID, error) {
	select {
	case b.openSemaphore <- struct{}{}:
		defer func() { <-b.openSemaphore }()
	case <-ctx.Done():
		return nil, fmt.Errorf("open panes: %w", ctx.Err())
	}
	ids := make([]backends.PaneID, len(panes))
	if err := b.openPanes(ctx, panes, ids); err != nil {
		logging.WarnOnError(b.Close(context.WithoutCancel(ctx), ids), "close iTerm2 panes after a failed open")
		return nil, fmt.Errorf("open panes: %w", err)
	}
	b.isNewRun = false
	return ids, nil
}

// openPanes stores the ID of each session that it creates in ids, even on error.
func (b *Backend) openPanes(ctx context.Context, panes []backends.PaneSpec, ids []backends.PaneID) error {
	focusID, err := b.createSessions(ctx, panes, ids)
	if err != nil {
		return err
	}
	if err := b.startPanes(ctx, panes, ids); err != nil {
		return err
	}
	if focusID == "" {
		return nil
	}
	_, err = runSessionCommand(ctx, focusID, "focus")
	return ignoreNotFound(err)
}

// createSessions creates a session for each of panes and stores its ID in ids. If a
// new tab took the focus, it returns the lead's session, which should get it back.
func (b *Backend) createSessions(ctx context.Context, panes []backends.PaneSpec, ids []backends.PaneID) (backends.PaneID, error) {
	allSessions, err := listSessions(ctx)
	if err != nil {
		return "", err
	}
	var teamSessions []session
	if !b.isNewRun {
		teamSessions, err = b.filterTeamSessions(ctx, allSessions)
		if err != nil {
			return "", err
		}
	}
	windowID := b.selectWindow(allSessions, teamSessions)
	// A cancelled call would leave a session whose ID is unknown.
	uncancellableCtx := context.WithoutCancel(ctx)
	createdTab := false
	for _, currentRole := range []role{roleLead, roleTeammate} {
		for index, pane := range panes {
			if getRole(pane) != currentRole {
				continue
			}
			if err := ctx.Err(); err != nil {
				return "", err
			}
			var created session
			if targetIndex, sideBySide := findSplitTarget(teamSessions); targetIndex >= 0 && !pane.Lead {
				created, err = splitSession(uncancellableCtx, &teamSessions[targetIndex], sideBySide)
			} else {
				created, err = createTab(uncancellableCtx, windowID)
				createdTab = true
			}
			if err != nil {
				return "", err
			}
			created.role = currentRole
			teamSessions = append(teamSessions, created)
			ids[index] = created.ID
		}
	}
	if leadIndex := findLeadIndex(teamSessions); createdTab && leadIndex >= 0 {
		return teamSessions[leadIndex].ID, nil
	}
	return "", nil
}

// selectWindow returns the window for new tabs: the team's, else the one in which the
// team was started, else "" for the current window.
func (b *Backend) selectWindow(allSessions, teamSessions []session) string {
	if len(teamSessions) > 0 {
		return teamSessions[0].WindowID
	}
	for _, candidate := range allSessions {
		if string(candidate.ID) == b.sessionRef.Session {
			return candidate.WindowID
		}
	}
	return ""
}

// splitSession splits target, updates target.RowCount, and returns the new session.
func splitSession(ctx context.Context, target *session, sideBySide bool) (session, error) {
	var flags []string
	if sideBySide {
		flags = []string{"-v"}
	} else {
		target.RowCount /= 2
	}
	output, err := runSessionCommand(ctx, target.ID, "split", flags...)
	created := *target
	created.ID = backends.PaneID(parseCreatedID(output))
	return created, err
}

// createTab creates a tab in the window windowID and returns its session.
func createTab(ctx context.Context, windowID string) (session, error) {
	args := []string{"tab", "new"}
	if windowID != "" {
		args = append(args, "-w", windowID)
	}
	output, err := runIt2(ctx, args...)
	if err != nil {
		return session{}, err
	}
	tabID := parseCreatedID(output)
	sessions, err := listSessions(ctx)
	if index := slices.IndexFunc(sessions, func(candidate session) bool { return candidate.TabID == tabID }); index >= 0 {
		return sessions[index], nil
	}
	if err == nil {
		err = fmt.Errorf("it2 printed %q, but lists no such tab", output)
	}
	_, closeErr := runIt2(ctx, "tab", "close", "-f", "--", cmp.Or(tabID, "unknown")) // an empty ID closes the current tab
	logging.WarnOnError(closeErr, "close iTerm2 tab", "tab", tabID)
	return session{}, err
}

// startPanes starts each of panes in its session. The first failure cancels the rest.
func (b *Backend) startPanes(ctx context.Context, panes []backends.PaneSpec, ids []backends.PaneID) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	runConcurrently(len(panes), func(index int) {
		if err := b.startPane(ctx, ids[index], panes[index]); err != nil {
			cancel(fmt.Errorf("start %s: %w", panes[index].Label.Name, err))
		}
	})
	return context.Cause(ctx)
}

func (b *Backend) startPane(ctx context.Context, id backends.PaneID, pane backends.PaneSpec) error {
	if _, err := runSessionCommand(ctx, id, "set-var", b.getRoleVariable(), string(getRole(pane))); err != nil {
		return err
	}
	if err := b.SetLabel(ctx, id, pane.Label); err != nil {
		return err
	}
	return launchProcess(ctx, id, pane.Argv)
}
