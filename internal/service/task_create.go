package service

import (
	"context"
	"errors"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/team"
)

// CreateTasks creates a task for each of specs, all or none, if the TaskCreated hooks allow
// each. It skips a spec whose ImportID is in the list already.
func (s *Service) CreateTasks(ctx context.Context, caller identity.Caller, specs []team.TaskSpec) (tasks []*team.Task, err error) {
	roster, err := s.readRosterForEditor(caller)
	if err != nil {
		return nil, err
	}
	var reservedID, reservedCount int
	if len(roster.GetHooks(caller.Name).TaskCreated) > 0 {
		reservedID, reservedCount, err = s.runTaskCreatedHooks(ctx, roster, caller.Name, specs)
		if err != nil {
			return nil, err
		}
	}
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		return withNewSpecs(list, specs, func(newSpecs []team.TaskSpec) error {
			firstID := reservedID
			if firstID == 0 || len(newSpecs) > reservedCount { // an imported task was deleted while the hooks ran
				firstID = list.ReserveIDs(len(newSpecs))
			}
			tasks, err = list.Create(roster, caller.Name, newSpecs, firstID)
			return err
		})
	})
	return tasks, err
}

// withNewSpecs calls build with the specs that have not been imported. A
// team.TaskSpecError that it returns has the index in specs.
func withNewSpecs(list *team.TaskList, specs []team.TaskSpec, build func([]team.TaskSpec) error) error {
	newSpecs, indexes, err := list.ExcludeImported(specs)
	if err != nil {
		return err
	}
	err = build(newSpecs)
	if specErr, ok := errors.AsType[*team.TaskSpecError](err); ok {
		specErr.Index = indexes[specErr.Index]
	}
	return err
}

// runTaskCreatedHooks reserves IDs for specs, because the hooks receive the IDs and run under no lock.
func (s *Service) runTaskCreatedHooks(
	ctx context.Context, roster *team.Roster, actor string, specs []team.TaskSpec,
) (firstID, count int, err error) {
	var tasks []*team.Task
	err = s.store.Tasks().Update(ctx, func(list *team.TaskList) error {
		return withNewSpecs(list, specs, func(newSpecs []team.TaskSpec) error {
			firstID = list.ReserveIDs(len(newSpecs))
			tasks, err = list.BuildTasks(roster, actor, newSpecs, firstID)
			return err
		})
	})
	if err != nil {
		return 0, 0, err
	}
	for _, task := range tasks {
		reason := s.runHooks(ctx, roster, hookEvent{name: "TaskCreated", hooks: roster.GetHooks(actor).TaskCreated, member: actor, task: task})
		if reason != "" {
			s.store.Journal().Append(team.Event{Kind: team.GateFailed, By: actor, Text: reason})
			return 0, 0, errkind.Denied.Errorf("a TaskCreated hook refused %q, so no task was created: %s",
				sanitize.Line(task.Subject, 60), reason)
		}
	}
	return firstID, len(tasks), ctx.Err()
}
