package team

import (
	"slices"
	"time"
)

// maxTaskIntervals bounds a TaskAttribution. Usage is reported within seconds, so older intervals are not needed.
const maxTaskIntervals = 256

// MaxTaskUsageSubjects is the number of tasks whose usage `status` shows as text, with their subjects.
const MaxTaskUsageSubjects = 50

// TaskUsage is the tokens that members used while they had one task in progress.
type TaskUsage struct {
	ID      string `json:"id"`
	Subject string `json:"subject,omitzero"`
	Tokens  Usage  `json:"tokens"`
	// CacheHitRate is Tokens.GetCacheHitRate().
	CacheHitRate float64 `json:"cacheHitRate"`
}

// taskInterval is the time for which a member had a task in progress. endedAt is zero while it has.
type taskInterval struct {
	taskID             string
	startedAt, endedAt time.Time
}

// TaskAttribution finds the task to which a model request of one member belongs.
type TaskAttribution struct {
	Member    string
	intervals []taskInterval // in the order of their starts
}

// Apply records event, if it gives the member a task or takes one away.
func (a *TaskAttribution) Apply(event Event) {
	if event.Task == nil {
		return
	}
	isActive := event.Task.Owner == a.Member && event.Task.Status == InProgress && event.Kind != TaskRemoved
	index := slices.IndexFunc(a.intervals, func(interval taskInterval) bool {
		return interval.taskID == event.Task.ID && interval.endedAt.IsZero()
	})
	switch {
	case isActive && index < 0:
		a.intervals = append(a.intervals[max(0, len(a.intervals)+1-maxTaskIntervals):], taskInterval{taskID: event.Task.ID, startedAt: event.At})
	case !isActive && index >= 0:
		a.intervals[index].endedAt = event.At
	}
}

// FindTaskID returns the latest task that was in progress at requestedAt. If none was, the request
// belongs to a task that ended earlier in the same turn, which began at turnStartedAt. Otherwise it returns "".
func (a *TaskAttribution) FindTaskID(requestedAt, turnStartedAt time.Time) string {
	for _, notEndedBy := range []time.Time{requestedAt, turnStartedAt} {
		for _, interval := range slices.Backward(a.intervals) {
			if !interval.startedAt.After(requestedAt) && (interval.endedAt.IsZero() || interval.endedAt.After(notEndedBy)) {
				return interval.taskID
			}
		}
	}
	return ""
}
