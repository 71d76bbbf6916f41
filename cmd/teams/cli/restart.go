package cli

import (
	"github.com/spf13/cobra"

	"teams/launcher"
	"teams/team"
)

func (a *app) newRestartCommand() *cobra.Command {
	var options team.RestartOptions
	cmd := &cobra.Command{
		Use:   "restart MEMBER",
		Short: "Restart a member's agent, optionally with another model",
		Long: `Restarts a member in its pane, and returns once it is ready. It keeps its task and its
session, and continues an unfinished turn. With --fresh it starts a new session, with
its brief and its task. A member that has stopped or failed is started again.`,
		Example: `  teams restart docs --model opus
  teams restart docs --fresh`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectEmptyFlags(cmd, "model"); err != nil {
				return err
			}
			ctx := cmd.Context()
			svc, caller, err := a.resolveTeamAndCaller(ctx)
			if err != nil {
				return err
			}
			member, err := launcher.RestartAndWait(ctx, svc, caller, args[0], options)
			if err != nil {
				return err
			}
			return a.printMember(ctx, svc, caller, member.Name, "has restarted.")
		},
	}
	cmd.Flags().StringVar(&options.Choice.Model, "model", "", "model name (default: the member's)")
	cmd.Flags().BoolVar(&options.Fresh, "fresh", false, "discard the agent's session")
	return cmd
}
