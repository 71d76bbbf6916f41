package store

import (
	"errors"
	"io/fs"

	"teams/internal/logging"
	"teams/team"
)

// backupSuffix names a durable copy of a status, written when its session ID
// changes. The status itself changes too often to be synced.
const backupSuffix = ".spare"

// StatusFiles are the statuses that the members' supervisors publish.
type StatusFiles struct{ store *Store }

// Statuses returns the team's status files.
func (s *Store) Statuses() StatusFiles { return StatusFiles{s} }

func (f StatusFiles) getPath(member string) string { return f.store.getPath("members", member+".json") }

// Read returns the last status written for member, which is out of date if its supervisor was killed.
func (f StatusFiles) Read(member string) team.Status {
	status, err := readJSON[team.Status](f.getPath(member))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return status
	}
	logging.WarnOnError(err, "read status", "member", member)
	return readVolatileJSON[team.Status](f.getPath(member) + backupSuffix)
}

// Write stores next, and appends a StateChanged event if its State or Detail
// differs from previous. The caller must hold the member's lease, or be the
// controller after the member's supervisor has exited.
func (f StatusFiles) Write(member string, previous, next team.Status) error {
	if err := writeJSON(volatile, f.getPath(member), next); err != nil {
		return err
	}
	f.store.PublishChange(TopicStatus)
	if next.State != previous.State || next.Detail != previous.Detail {
		f.store.Journal().Append(team.Event{Kind: team.StateChanged, By: member, Member: member, State: next.State, Text: next.Detail})
	}
	if !next.LastSwitch.At.Equal(previous.LastSwitch.At) && !next.LastSwitch.At.IsZero() {
		logging.WarnOnError(f.recordSwitch(member, next.LastSwitch), "record agent switch", "member", member)
	}
	if next.SessionID == previous.SessionID {
		return nil
	}
	return writeJSON(durable, f.getPath(member)+backupSuffix, next)
}

// Observe returns member's status, checked against its lease.
func (f StatusFiles) Observe(member team.Member) team.ObservedStatus {
	running := f.store.Leases().IsSupervisorRunning(member.Name)
	status := f.Read(member.Name)
	if !running && !status.Exited && status.Generation == member.Generation {
		running = f.store.Leases().IsSupervisorRunning(member.Name) // it may have started between the two reads
	}
	return team.ObserveStatus(member, status, running)
}

// ObserveAll returns the observed status of each member, in the order of roster.Members.
func (f StatusFiles) ObserveAll(roster *team.Roster) []team.ObservedStatus {
	statuses := make([]team.ObservedStatus, len(roster.Members))
	for index, member := range roster.Members {
		statuses[index] = f.Observe(member)
	}
	return statuses
}

// ObserveByName is ObserveAll keyed by member name.
func (f StatusFiles) ObserveByName(roster *team.Roster) team.Statuses {
	statuses := make(team.Statuses, len(roster.Members))
	for _, member := range roster.Members {
		statuses[member.Name] = f.Observe(member)
	}
	return statuses
}
