package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"teams/backends"
	"teams/internal/logging"
	"teams/team"
)

// updateRunFile changes the volatile file run/NAME.json under a lock of the same name.
func updateRunFile[T any](ctx context.Context, s *Store, name string, update func(*T)) error {
	return s.withLock(ctx, name, func() error {
		path := s.getPath("run", name+".json")
		value := readVolatileJSON[T](path)
		update(&value)
		return writeJSON(volatile, path, value)
	})
}

// ReadSessionRef returns the terminal session of the run's panes.
func (s *Store) ReadSessionRef() backends.SessionRef {
	return readVolatileJSON[backends.SessionRef](s.getPath("run", "place.json"))
}

// WriteSessionRef records the terminal session of the run's panes.
func (s *Store) WriteSessionRef(ctx context.Context, ref backends.SessionRef) error {
	defer s.PublishChange(TopicStatus)
	return updateRunFile(ctx, s, "place", func(stored *backends.SessionRef) { *stored = ref })
}

// ReadNotificationState returns the notices that have been sent to the lead.
func (s *Store) ReadNotificationState() team.NotificationState {
	return readVolatileJSON[team.NotificationState](s.getPath("told.json"))
}

// WriteNotificationState replaces that record. The caller must be the controller.
func (s *Store) WriteNotificationState(state team.NotificationState) error {
	defer s.PublishChange(TopicJournal) // for `teams wait`
	return writeJSON(volatile, s.getPath("told.json"), state)
}

// RunState is the bookkeeping that lasts for one run.
type RunState struct{ store *Store }

// RunState returns the bookkeeping of the current run.
func (s *Store) RunState() RunState { return RunState{s} }

const replyCountersFile = "chatter"

// UpdateReplyCounters calls update with the reply counters under their lock.
func (r RunState) UpdateReplyCounters(ctx context.Context, update func(team.ReplyCounters)) error {
	return updateRunFile(ctx, r.store, replyCountersFile, func(counters *team.ReplyCounters) {
		if *counters == nil {
			*counters = team.ReplyCounters{}
		}
		update(*counters)
	})
}

// ResetReplyCounters lifts the reply limit for every agent.
func (r RunState) ResetReplyCounters() { removeFile(r.store.getPath("run", replyCountersFile+".json")) }

// IncrementIdleHookBlocks counts a TeammateIdle hook that blocked member, and returns the consecutive count.
func (r RunState) IncrementIdleHookBlocks(ctx context.Context, member string) (count int, err error) {
	err = updateRunFile(ctx, r.store, "idle@"+member, func(stored *int) {
		*stored++
		count = *stored
	})
	return count, err
}

// ResetIdleHookBlocks sets that count to zero.
func (r RunState) ResetIdleHookBlocks(member string) {
	removeFile(r.store.getPath("run", "idle@"+member+".json"))
}

func (r RunState) getTurnReportPath(member string) string {
	return r.store.getPath("run", member+".said")
}

// RecordTurnReport stores the text that member has reported during its turn.
func (r RunState) RecordTurnReport(member, text string) {
	logging.WarnOnError(os.WriteFile(r.getTurnReportPath(member), []byte(text), 0o600), "record turn report")
}

// ConsumeTurnReport returns and deletes member's turn report.
func (r RunState) ConsumeTurnReport(member string) team.TurnReport {
	text, err := os.ReadFile(r.getTurnReportPath(member))
	if errors.Is(err, fs.ErrNotExist) {
		return team.TurnReport{}
	}
	logging.WarnOnError(err, "read turn report")
	removeFile(r.getTurnReportPath(member))
	return team.TurnReport{Reported: err == nil, Text: string(text)}
}
