package service

import (
	"context"
	"iter"

	"teams/internal/identity"
	"teams/team"
)

// Every caller may read every task, in a live or an ended team.

// readTasks returns what query computes from the task list.
func readTasks[T any](ctx context.Context, s *Service, query func(*team.TaskList) (T, error)) (result T, err error) {
	err = s.store.Tasks().Read(ctx, func(list *team.TaskList) error {
		result, err = query(list)
		return err
	})
	return result, err
}

// GetTask returns the task with taskID, and its prerequisites.
func (s *Service) GetTask(ctx context.Context, _ identity.Caller, taskID string) (*team.Assignment, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (*team.Assignment, error) {
		task, err := list.Resolve(taskID)
		if err != nil {
			return nil, err
		}
		return list.BuildAssignment(task)
	})
}

// GetActiveTask returns the task that the caller has in progress, or nil.
func (s *Service) GetActiveTask(ctx context.Context, caller identity.Caller) (*team.Assignment, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (*team.Assignment, error) { return list.GetActiveAssignment(caller.Name) })
}

// CountTasks counts the tasks by status.
func (s *Service) CountTasks(ctx context.Context, _ identity.Caller) (team.TaskCounts, error) {
	return readTasks(ctx, s, func(list *team.TaskList) (team.TaskCounts, error) { return list.Count(), nil })
}

// ListTasksUpTo returns at most limit tasks, sorted by ID. It prefers tasks in progress, then pending ones.
func (s *Service) ListTasksUpTo(ctx context.Context, _ identity.Caller, limit int) ([]*team.Task, error) {
	return readTasks(ctx, s, func(list *team.TaskList) ([]*team.Task, error) { return list.ListUpTo(limit) })
}

// ListTasks returns every task, sorted by ID.
func (s *Service) ListTasks(ctx context.Context, _ identity.Caller) ([]*team.Task, error) {
	return s.store.Tasks().List(ctx)
}

// IterateTasks yields every task in order of ID, with one in memory at a time.
func (s *Service) IterateTasks(ctx context.Context, _ identity.Caller) iter.Seq2[*team.Task, error] {
	return s.store.Tasks().Iterate(ctx)
}
