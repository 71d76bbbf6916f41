package service

import (
	"context"
	"strings"
	"time"

	"teams/internal/identity"
	"teams/team"
)

// taskEndTailBytes is how much of the journal GetLastTaskEnd reads. It holds at least one event of any size.
const taskEndTailBytes = 4 * team.MaxTextBytes

// GetLastTaskEnd returns when the caller last completed, failed or released a task. It returns
// the zero time if the recent journal has no such event.
func (s *Service) GetLastTaskEnd(_ context.Context, caller identity.Caller) (endedAt time.Time, err error) {
	for event, err := range s.store.Journal().NewTailReader(taskEndTailBytes).Events() {
		if err != nil {
			return endedAt, err
		}
		isEnd := event.Kind == team.TaskCompleted || event.Kind == team.TaskFailedEvent || event.Kind == team.TaskReleased
		if isEnd && event.Task != nil && (event.Task.Owner == caller.Name || event.Task.Owner == "" && event.By == caller.Name) {
			endedAt = event.At
		}
	}
	return endedAt, nil
}

// addActivityToView sets the current activity, and the model that the agent reports. The
// configured name stays if it is an alias of that model.
func addActivityToView(view *team.MemberView, status team.ObservedStatus) {
	if status.Model != "" && (view.Model == "" || !strings.Contains(status.Model, view.Model)) {
		view.Model = status.Model
	}
	if status.SupervisorRunning && (view.State == team.Working || view.State == team.Paused) {
		view.Activity = status.Activity
	}
}
