package cli

import (
	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskDoneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "done ID",
		SuggestFor:        []string{"complete", "finish"},
		Short:             "Complete a task",
		Long:              "Completes a task. It exits 4 if the task's check or a TaskCompleted hook rejects it.",
		Example:           `  teams task done 3 --result "The limiter is in internal/limit"`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := readTextFlag(cmd, "result")
			if err != nil {
				return err
			}
			return a.updateTask(cmd.Context(), args[0], team.TaskPatch{Status: string(team.Completed), Result: result})
		},
	}
	cmd.Flags().String("result", "", "the task's result, for the lead and dependent tasks; - reads stdin")
	return cmd
}
