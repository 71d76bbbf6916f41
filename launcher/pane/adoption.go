package pane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"teams/backends"
	"teams/backends/headless"
	"teams/internal/logging"
	"teams/team"
)

// CreateAdoptionDir creates a team.Adoption.RuntimeDir, which ReleaseAdoption deletes.
func CreateAdoptionDir() (string, error) { return os.MkdirTemp(getSocketTempDir(), "teams-lead-") }

// AdoptPane makes the pane of the adopted process, if it has one, the lead's. It must precede Open.
func (m *Manager) AdoptPane(ctx context.Context, roster *team.Roster) error {
	adoption := m.run.Adoption
	if adoption.Pane == "" {
		return nil
	}
	adopter, canAdopt := m.getBackend().(backends.PaneAdopter)
	if !canAdopt {
		return fmt.Errorf("teammate mode %s cannot open panes beside the pane %s", m.run.Mode, adoption.Pane)
	}
	if err := adopter.AdoptPane(ctx, adoption.Pane, buildStartLabel(*roster.FindMember(adoption.Member))); err != nil {
		return err
	}
	return m.SaveSessionRef(ctx)
}

// ReleaseAdoption returns the adopted process, if there is one, and its pane to the user.
func (m *Manager) ReleaseAdoption(ctx context.Context) {
	adoption := m.run.Adoption
	if adoption.PID == 0 {
		return
	}
	logging.WarnOnError(m.store.RemoveAdoption(adoption.PID), "remove adoption record")
	logging.WarnOnError(os.RemoveAll(adoption.RuntimeDir), "remove runtime directory")
	if adopter, canAdopt := m.getBackend().(backends.PaneAdopter); canAdopt && adoption.Pane != "" {
		logging.DebugOnError(adopter.ReleasePane(ctx, adoption.Pane), "release pane")
	}
}

// openPanes opens panes in the backend. The supervisor of a process in an adopted pane runs in the background instead.
func (m *Manager) openPanes(ctx context.Context, panes []backends.PaneSpec) error {
	var backgroundErr error
	index := slices.IndexFunc(panes, func(pane backends.PaneSpec) bool { return m.run.Adoption.Includes(pane.Label.Name) })
	if index >= 0 && m.run.Adoption.Pane != "" {
		_, backgroundErr = headless.New(m.store.LogDir()).Open(ctx, panes[index:index+1])
		panes = slices.Delete(panes, index, index+1)
	}
	_, err := m.getBackend().Open(ctx, panes)
	return errors.Join(backgroundErr, err)
}

func buildStartLabel(member team.Member) backends.Label {
	return backends.Label{Name: member.Name, Color: member.Color, State: string(team.Starting)}
}
