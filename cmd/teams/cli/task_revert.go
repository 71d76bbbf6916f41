package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) newTaskRevertCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "revert ID",
		SuggestFor: []string{"undo"},
		Short:      "Take a completed task's change out of the team's work",
		Long: `Adds a commit that undoes the task's change to the integration branch, and names the tasks
that depend on it. If that conflicts or fails the team's check, it changes nothing, and exits 4.`,
		Example:           "  teams task revert 3",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			ctx, stopSignals := withInterrupt(cmd.Context()) // so that the check does not outlive this process
			defer stopSignals()
			result, err := svc.RevertTask(ctx, caller, args[0])
			if err != nil {
				return err
			}
			summary := fmt.Sprintf("Reverted task %s in commit %.12s.", result.TaskID, result.Commit)
			return a.printResult(result, summary+result.DescribeDependents())
		},
	}
}
