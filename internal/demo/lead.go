package demo

import (
	"context"
	"os"
	"sync"

	"teams/internal/dashboard"
	"teams/internal/logging"
	"teams/team"
)

// runLead creates the tasks and waits for their completion. The lead's pane shows the
// dashboard, and the lead's exit ends the team.
func (m *scriptedMember) runLead(ctx context.Context) error {
	var dashboardDone sync.WaitGroup
	defer dashboardDone.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if m.printer.isTerminal {
		dashboardDone.Go(func() {
			defer cancel()
			m.runDashboard(ctx)
		})
	}
	if err := m.coordinateTasks(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// runDashboard returns when the user quits. Selecting a member closes the dashboard too, so it is reopened then.
func (m *scriptedMember) runDashboard(ctx context.Context) {
	for ctx.Err() == nil {
		selectedMember, err := dashboard.Run(ctx, m.service, m.caller, dashboard.Options{In: os.Stdin, Out: os.Stdout})
		logging.WarnOnError(err, "run the dashboard")
		if selectedMember == "" {
			return
		}
	}
}

func (m *scriptedMember) coordinateTasks(ctx context.Context) error {
	if _, err := m.service.SendMessage(ctx, m.caller, team.Everyone, "Claim tasks as they become ready."); err != nil {
		return err
	}
	if err := m.sleepSteps(ctx, 2); err != nil {
		return err
	}
	var specs []team.TaskSpec
	for _, task := range buildScript() {
		specs = append(specs, task.TaskSpec)
	}
	if _, err := m.service.CreateTasks(ctx, m.caller, specs); err != nil {
		return err
	}
	for {
		if err := m.service.WaitForMessages(ctx, m.caller, func([]team.Message) error { return nil }); err != nil {
			return err
		}
		view, err := m.service.GetView(ctx, m.caller)
		if err != nil {
			return err
		}
		runningTeammates := map[string]bool{}
		for _, member := range view.Members {
			if member.Name != m.caller.Name && member.State.IsRunning() {
				runningTeammates[member.Name] = true
			}
		}
		if view.Tasks.Completed == view.Tasks.Total || len(runningTeammates) == 0 {
			return m.sleepSteps(ctx, 3)
		}
		if err := m.unassignOrphanedTasks(ctx, runningTeammates); err != nil {
			return err
		}
	}
}

// unassignOrphanedTasks lets other teammates claim the pending tasks of one that the user has stopped.
func (m *scriptedMember) unassignOrphanedTasks(ctx context.Context, runningTeammates map[string]bool) error {
	tasks, err := m.service.ListTasks(ctx, m.caller)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if task.Status != team.Pending || task.Owner == "" || runningTeammates[task.Owner] {
			continue
		}
		if _, err := m.service.UpdateTask(ctx, m.caller, task.ID, team.TaskPatch{Owner: new("")}); err != nil {
			return err
		}
	}
	return nil
}
