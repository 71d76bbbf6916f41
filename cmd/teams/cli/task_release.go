package cli

import (
	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "release ID",
		Short:             "Release a task, so that any member can claim it",
		Example:           "  teams task release 3",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			reason, err := readTextFlag(cmd, "reason")
			if err != nil {
				return err
			}
			return a.updateTask(cmd.Context(), args[0], team.TaskPatch{Status: string(team.Pending), Result: reason})
		},
	}
	cmd.Flags().String("reason", "", "a note for the next owner; - reads stdin")
	return cmd
}
