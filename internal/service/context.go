package service

import (
	"context"
	"slices"
	"time"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

// maxCarriedTasks bounds the earlier tasks whose results a new context receives.
const maxCarriedTasks = 50

func isAgentTeammate(roster *team.Roster, name string) bool {
	return roster.IsAgent(name) && name != roster.Lead
}

// recordHistory adds entries to the history of name, if it is a teammate with a model context.
func (s *Service) recordHistory(roster *team.Roster, name string, entries team.History) {
	if isAgentTeammate(roster, name) {
		logging.WarnOnError(s.store.AppendHistory(name, entries), "record history", "member", name)
	}
}

// RecordReceivedMessages notes that the caller's agent has messages, so that a new context receives them again.
func (s *Service) RecordReceivedMessages(_ context.Context, caller identity.Caller, messages []team.Message) error {
	return s.store.AppendHistory(caller.Name, team.NewReceivedEntries(messages))
}

// readHistory returns the history of name, followed by the messages that wake it and are
// still in its inbox. Its agent may have those already, because the acknowledgement lags.
func (s *Service) readHistory(ctx context.Context, name string) (team.History, error) {
	pending, err := s.store.Inbox(name).ListPending(ctx)
	if err != nil {
		return nil, err
	}
	history, err := s.store.ReadHistory(name)
	pending = slices.DeleteFunc(pending, func(message team.Message) bool { return message.Deferred })
	return append(history, team.NewReceivedEntries(pending)...), err
}

// needsFreshContext applies the context policy of name to the task with nextTaskID. After an error the context is kept.
func (s *Service) needsFreshContext(
	ctx context.Context, list *team.TaskList, roster *team.Roster, name string, status team.Status, nextTaskID int,
) bool {
	member := roster.FindMember(name)
	if member == nil || member.Context == team.ContextKeep || nextTaskID == 0 {
		return false
	}
	history, err := s.readHistory(ctx, name)
	logging.WarnOnError(err, "read history", "member", name)
	boundary := team.TaskBoundary{Member: *member, Status: status, History: history, NextTaskID: nextTaskID, Now: time.Now()}
	return err == nil && boundary.NeedsFreshContext(roster, &list.TaskIndex)
}

// NeedsFreshContext reports whether the caller, with status, is to start the task with taskID in a new context.
func (s *Service) NeedsFreshContext(
	ctx context.Context, caller identity.Caller, roster *team.Roster, status team.Status, taskID string,
) (bool, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (bool, error) {
		return s.needsFreshContext(ctx, list, roster, caller.Name, status, team.ParseID(taskID)), nil
	})
}

// GetCarryOver returns what a new context of the caller receives from the earlier ones.
func (s *Service) GetCarryOver(ctx context.Context, caller identity.Caller) (team.CarryOver, error) {
	history, err := s.store.ReadHistory(caller.Name)
	if err != nil {
		return team.CarryOver{}, err
	}
	return readTasks(ctx, s, func(list *team.TaskList) (team.CarryOver, error) {
		carryOver := team.CarryOver{Messages: history.ListCarriedMessages()}
		for _, summary := range slices.Backward(list.Summaries) {
			switch {
			case summary.Owner != caller.Name || summary.Status != team.Completed:
			case len(carryOver.Tasks) == maxCarriedTasks:
				carryOver.OlderTaskCount++
			default:
				task, err := list.Get(summary.ID)
				if err != nil {
					return carryOver, err
				}
				carryOver.Tasks = slices.Insert(carryOver.Tasks, 0, task)
			}
		}
		return carryOver, nil
	})
}

// GetTaskOutlook returns the work that member can expect once other tasks are completed.
func (s *Service) GetTaskOutlook(ctx context.Context, _ identity.Caller, member team.Member) (team.TaskOutlook, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (team.TaskOutlook, error) { return list.GetOutlook(member), nil })
}

// AcquireCacheWrite is store.RunState.AcquireCacheWrite.
func (s *Service) AcquireCacheWrite(ctx context.Context, _ identity.Caller, key string, maxAge time.Duration) (func(), error) {
	return s.store.RunState().AcquireCacheWrite(ctx, key, maxAge)
}

// CanEndTurn reports whether result leaves the caller's agent with nothing to do or say in its turn.
func (s *Service) CanEndTurn(ctx context.Context, caller identity.Caller, result team.UpdateResult) bool {
	task := result.Task
	if result.Assignment != nil || task.Owner != caller.Name || task.Status != team.Completed && !task.IsFailed() {
		return false
	}
	roster, err := s.store.ReadRoster()
	if err != nil || !isAgentTeammate(roster, caller.Name) {
		logging.WarnOnError(err, "read roster")
		return false
	}
	active, taskErr := s.GetActiveTask(ctx, caller)
	logging.WarnOnError(taskErr, "read active task")
	history, err := s.readHistory(ctx, caller.Name)
	logging.WarnOnError(err, "read history")
	return taskErr == nil && err == nil && active == nil && !history.OwesReply(time.Now())
}
