package cli

import (
	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskFailCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fail ID --reason TEXT",
		Short: "Mark a task as failed",
		Long: `Marks a task as failed. It is not assigned again and its dependents stay blocked,
while independent tasks continue. "teams task retry" reopens it.`,
		Example:           `  teams task fail 3 --reason "The API has no such endpoint"`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			reason, err := readTextFlag(cmd, "reason")
			if err != nil {
				return err
			}
			return a.updateTask(cmd.Context(), args[0], team.TaskPatch{Status: string(team.TaskFailed), Result: reason})
		},
	}
	cmd.Flags().String("reason", "", "why the task cannot be done (required); - reads stdin")
	return cmd
}

func (a *app) newTaskRetryCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "retry ID",
		Short:             "Reopen a failed task",
		Long:              "Reopens a failed task. Its next owner receives the reason of the failure. Only the lead or the user may retry.",
		Example:           "  teams task retry 3",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			task, err := svc.RetryTask(cmd.Context(), caller, args[0])
			if err != nil {
				return err
			}
			return a.printResult(task)
		},
	}
}
