package cli

import (
	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm ID",
		SuggestFor:        []string{"delete", "remove"},
		Short:             "Delete a task, which unblocks its dependents",
		Example:           "  teams task rm 3",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.updateTask(cmd.Context(), args[0], team.TaskPatch{Status: "deleted"})
		},
	}
}
