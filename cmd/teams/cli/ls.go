package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"teams/backends"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// teamSummary is one row of `teams ls`.
type teamSummary struct {
	Name          string          `json:"name"`
	Live          bool            `json:"live"`
	Mode          backends.Mode   `json:"mode"`
	MemberCount   int             `json:"members"`
	FailedCount   int             `json:"failed"` // of a live team's members
	ApprovalCount int             `json:"approvals"`
	IsPaused      bool            `json:"paused,omitzero"`
	Tasks         team.TaskCounts `json:"tasks"`
	Project       string          `json:"project"`
	Goal          string          `json:"goal"`
	StartedAt     time.Time       `json:"started"`

	runningCount int
}

func (a *app) newLsCommand() *cobra.Command {
	var includeEnded bool
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the running teams",
		Long: `Lists the running teams of every project. STATE is "running" or "paused", with the number
of failed members if there are any; "failed" if members have failed and none is running;
or "resumable" for an ended team. TASKS counts the completed, all and the failed tasks.
APPROVALS counts the requests that wait for you.`,
		Example: "  teams ls --all",
		Args:    rangeArgs(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listTeams(cmd.Context(), includeEnded) },
	}
	cmd.Flags().BoolVarP(&includeEnded, "all", "a", false, "include ended teams, which can be resumed")
	return cmd
}

func (a *app) listTeams(ctx context.Context, includeEnded bool) error {
	listStores := store.ListOpen
	if includeEnded {
		listStores = store.ListAll
	}
	teamStores, err := listStores()
	if err != nil {
		return err
	}
	caller := identity.ResolveWithoutTeam()
	var summaries []teamSummary
	rows := []string{"NAME\tSTATE\tMODE\tMEMBERS\tTASKS\tAPPROVALS\tPROJECT\tGOAL"}
	for _, teamStore := range teamStores {
		isLive := teamStore.IsLive(ctx)
		if !isLive && !includeEnded {
			continue
		}
		summary, err := summarizeTeam(ctx, teamStore, caller, isLive)
		if err != nil {
			printWarning(err.Error())
			continue
		}
		summaries = append(summaries, summary)
		rows = append(rows, summary.formatRow())
	}
	if len(summaries) == 0 && !a.jsonOutput {
		printInfo("No team is running. `teams ls --all` lists ended teams, and `teams up` starts one.")
		return nil
	}
	return a.printResult(summaries, formatColumns(rows))
}

// summarizeTeam prints a warning, and leaves Tasks zero, if the tasks cannot be counted.
func summarizeTeam(ctx context.Context, teamStore *store.Store, caller identity.Caller, isLive bool) (teamSummary, error) {
	teamStore.OnWarning = printWarning
	roster, err := teamStore.ReadRoster()
	if err != nil {
		return teamSummary{}, err
	}
	taskCounts, err := service.New(teamStore).CountTasks(ctx, caller)
	if err != nil {
		printWarning(err.Error())
	}
	summary := teamSummary{
		Name: teamStore.Name, Live: isLive, Mode: roster.Run.Mode, MemberCount: len(roster.Members), Tasks: taskCounts,
		Project: roster.Project, Goal: roster.Goal, StartedAt: roster.Run.StartedAt,
	}
	if !isLive {
		return summary, nil
	}
	summary.IsPaused = roster.Run.IsPaused
	summary.ApprovalCount = len(service.New(teamStore).ListApprovals(ctx, caller))
	for _, status := range teamStore.Statuses().ObserveAll(roster) {
		if status.State == team.Failed {
			summary.FailedCount++
		}
		if status.State.IsRunning() {
			summary.runningCount++
		}
	}
	return summary, nil
}

func (s teamSummary) formatState() string {
	state := "running"
	if s.IsPaused {
		state = "paused"
	}
	switch {
	case !s.Live:
		return "resumable"
	case s.FailedCount == 0:
		return state
	case s.runningCount == 0:
		return "failed"
	}
	return fmt.Sprintf("%s (%d failed)", state, s.FailedCount)
}

func (s teamSummary) formatRow() string {
	progress := fmt.Sprintf("%d/%d", s.Tasks.Completed, s.Tasks.Total)
	if s.Tasks.Failed > 0 {
		progress += fmt.Sprintf(" (%d failed)", s.Tasks.Failed)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d\t%s\t%d\t%s\t%s", s.Name, s.formatState(), s.Mode, s.MemberCount,
		progress, s.ApprovalCount, sanitize.Line(s.Project, 4096), sanitize.Line(s.Goal, 40))
}
