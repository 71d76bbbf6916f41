package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"teams/internal/logging"
	"teams/team"
)

// GetAdoptionDir returns the index of adopted processes. Each entry is a symbolic link, named by
// the process's ID, whose target is the name of its team.
func GetAdoptionDir(stateDir string) string { return filepath.Join(stateDir, ".adopted") }

func getAdoptionPath(stateDir string, pid int) string {
	return filepath.Join(GetAdoptionDir(stateDir), strconv.Itoa(pid))
}

// RecordAdoption records that the process pid is a member of this team.
func (s *Store) RecordAdoption(pid int) error {
	if ReadAdoption(s.stateDir, pid) == s.Name {
		return nil
	}
	if err := os.MkdirAll(GetAdoptionDir(s.stateDir), 0o700); err != nil {
		return err
	}
	path := getAdoptionPath(s.stateDir, pid)
	return errors.Join(os.RemoveAll(path), os.Symlink(s.Name, path))
}

// RemoveAdoption undoes RecordAdoption, unless the process has joined another team since.
func (s *Store) RemoveAdoption(pid int) error {
	if ReadAdoption(s.stateDir, pid) != s.Name {
		return nil
	}
	return os.Remove(getAdoptionPath(s.stateDir, pid))
}

// ReadAdoption returns the name of the team that was last recorded for the process pid, or "".
func ReadAdoption(stateDir string, pid int) string {
	teamName, err := os.Readlink(getAdoptionPath(stateDir, pid))
	if !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "read adoption record")
	}
	return teamName
}

// FindAdoptedMember returns the member of a running team that the process pid is, or empty strings.
func FindAdoptedMember(stateDir string, pid int) (teamName, member string) {
	teamName = ReadAdoption(stateDir, pid)
	if teamName == "" {
		return "", ""
	}
	store := New(Location{Name: teamName, StateDir: stateDir})
	roster, err := store.ReadRoster()
	if err != nil {
		logging.DebugOnError(err, "read roster", "team", teamName)
		return "", ""
	}
	// A team whose processes were all killed leaves its record, and the ID can be reused.
	isRunning := slices.ContainsFunc(roster.Members, func(member team.Member) bool { return store.Leases().IsSupervisorRunning(member.Name) })
	if !isRunning || roster.Run.Adoption.PID != pid {
		return "", ""
	}
	return teamName, roster.Run.Adoption.Member
}
