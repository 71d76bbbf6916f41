package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/ports"
)

// portsDir has a file for each participant, with the first port of its block. It outlasts
// a run, because a worktree's setup can have written the port to a file.
const portsDir = "ports"

// ReadPort returns the first port of the block that is assigned to the participant name, or 0.
func (s *Store) ReadPort(name string) int { return readVolatileJSON[int](s.getPath(portsDir, name)) }

// ReservePorts reserves the block of the participant name. It assigns a block if name
// has none, or if another open team has taken it.
func (s *Store) ReservePorts(name string) (ports.Reservation, error) {
	previousPort := s.ReadPort(name)
	reservation, err := ports.Reserve(previousPort, func() []int { return s.listPortsOfOthers(name) })
	if err != nil || reservation.FirstPort == previousPort {
		return reservation, err
	}
	err = os.Mkdir(s.getPath(portsDir), 0o700)
	if err == nil || errors.Is(err, os.ErrExist) {
		err = writeJSON(volatile, s.getPath(portsDir, name), reservation.FirstPort)
	}
	if err != nil {
		reservation.Release()
	}
	return reservation, err
}

// listPortsOfOthers includes the blocks of members that have exited, and may restart.
func (s *Store) listPortsOfOthers(name string) (assignedPorts []int) {
	for _, teamStore := range append(s.ListOtherOpenTeams(), s) {
		for _, owner := range listDirectory(teamStore.getPath(portsDir)) {
			if !strings.HasPrefix(owner, ".") && (teamStore != s || owner != name) {
				assignedPorts = append(assignedPorts, teamStore.ReadPort(owner))
			}
		}
	}
	return assignedPorts
}

// ListOtherOpenTeams returns the other open teams in this team's state directory.
func (s *Store) ListOtherOpenTeams() (stores []*Store) {
	for _, name := range listDirectory(filepath.Join(s.stateDir, openMarkerDir)) {
		if name != s.Name {
			stores = append(stores, s.withName(name).withStoredClaudeDir())
		}
	}
	return stores
}
