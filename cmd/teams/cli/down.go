package cli

import (
	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/launcher"
	"teams/team/store"
)

func (a *app) newDownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down [TEAM]",
		Short: "Shut down the team, and keep its tasks",
		Long: `Asks every member to exit, then signals and finally kills the remaining processes.
Tasks, agent sessions and undelivered messages are kept for "teams resume".`,
		Example:           "  teams down",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(listTeamNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.setTeamFromArgs(args); err != nil {
				return err
			}
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListOpen)
			if err != nil {
				return err
			}
			if !svc.Store().IsOpen() {
				return errkind.NotFound.Errorf("team %s has already ended", svc.Name())
			}
			caller, err := identity.Resolve(svc.Name())
			if err != nil {
				return err
			}
			shutdown, err := launcher.Down(cmd.Context(), svc, caller)
			if err != nil {
				return err
			}
			return a.printResult(shutdown, describeShutdown(svc.Name(), shutdown)...)
		},
	}
}
