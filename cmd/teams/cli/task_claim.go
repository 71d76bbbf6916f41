package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) newTaskClaimCommand() *cobra.Command {
	var wait waitFlags
	cmd := &cobra.Command{
		Use:   "claim [ID]",
		Short: "Claim a task, and print its ID",
		Long: `Claims the given task, or the claimable task with the highest priority and then the
lowest ID. It exits 5 if there is none, and 4 if the given task is blocked, failed or
owned by another member.`,
		Example:           `  while id=$(teams task claim --wait); do ./work.sh "$id" && teams task done "$id"; done`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel, err := wait.newContext(cmd)
			if err != nil {
				return err
			}
			defer cancel()
			// --timeout bounds only the claim: with --timeout 0, the team must still be found.
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			claimTask := svc.ClaimTask
			if wait.enabled {
				claimTask = svc.WaitAndClaimTask
			}
			assignment, err := claimTask(ctx, caller, getOptionalArg(args))
			if err != nil {
				return err
			}
			if assignment.Note != "" {
				printWarning(assignment.Note)
			}
			return a.printResult(assignment.WithDependencies(), assignment.Task.ID)
		},
	}
	wait.register(cmd, "a task can be claimed")
	return cmd
}
