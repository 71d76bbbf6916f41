package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskAddCommand() *cobra.Command {
	var spec team.TaskSpec
	cmd := &cobra.Command{
		Use:               "add SUBJECT",
		Aliases:           []string{"create"},
		Short:             "Add a task, and print its ID",
		Example:           `  teams task add "Document the limiter" --after 1,2 --owner docs`,
		Args:              rangeArgs(1, unlimitedArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			spec.Subject = strings.Join(args, " ")
			spec.After = splitTaskIDs(spec.After)
			spec.Description, err = readTextArg("the description", spec.Description)
			if err != nil {
				return err
			}
			ctx, stopSignals := withInterrupt(cmd.Context()) // so that a hook does not outlive this process
			defer stopSignals()
			tasks, err := svc.CreateTasks(ctx, caller, []team.TaskSpec{spec})
			if err != nil {
				return err
			}
			return a.printResult(tasks[0], tasks[0].ID)
		},
	}
	a.addTaskFlags(cmd, &spec)
	return cmd
}
