package supervisor

import (
	"context"

	"teams/internal/logging"
)

// RestartedOnTask names the task that is in progress at a restart, or "".
type RestartedOnTask struct{ TaskID string }

func (RestartedOnTask) isEvent() {}

// recordRestartTask excludes the earlier crashes from the limit if the member has since finished
// the task on which it crashed. The limit is for a crash loop, not for a long run.
func (s *MemberState) recordRestartTask(taskID string) {
	if s.Record.RestartTaskID != "" && s.Record.RestartTaskID != taskID {
		s.Record.ExcludedRestartCount = s.Record.RestartCount - 1
	}
	s.Record.RestartTaskID = taskID
}

// updateCrashLimit applies RestartedOnTask to a member that has crashed in this run.
func (s *session) updateCrashLimit(ctx context.Context) {
	if s.machine.getState().Record.RestartCount == 0 {
		return
	}
	assignment, err := s.service.GetActiveTask(ctx, s.caller)
	switch {
	case err != nil:
		logging.WarnOnError(err, "read active task")
	case assignment == nil:
		s.machine.apply(RestartedOnTask{})
	default:
		s.machine.apply(RestartedOnTask{assignment.Task.ID})
	}
}
