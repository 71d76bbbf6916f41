package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) newGoalCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "goal met|failed",
		Short: "Report whether the goal is met, as a lead that is a command",
		Long: `Records the lead's verdict, as the report_goal tool does for an agent. "failed" makes
"teams run" exit 1. "met" is required for exit 0 after a call was denied for lack of an approver.`,
		Example:           `  teams goal failed --reason "The migration needs a database"`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(newStaticCompleter("met", "failed")),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			return svc.ReportGoal(cmd.Context(), caller, args[0], reason)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why; required with failed")
	return cmd
}
