package cli

import (
	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
	"teams/team/store"
)

func (a *app) newRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm TEAM",
		Short:             "Delete an ended team, with its tasks and journal",
		Long:              "Deletes an ended team. It exits 4 if the team has uncommitted or unmerged work.",
		Example:           "  teams rm api",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(listTeamNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.setTeamFromArgs(args); err != nil {
				return err
			}
			if a.teamName == "" {
				return errkind.Usage.Errorf("name the team to delete; `teams ls --all` lists them")
			}
			teamStore, err := store.Open(a.teamName)
			if err != nil {
				return err
			}
			// Not newService: a log record would recreate the deleted directory.
			teamStore.OnWarning = printWarning
			if err := launcher.Remove(cmd.Context(), service.New(teamStore), identity.ResolveWithoutTeam()); err != nil {
				return err
			}
			return a.printResult(struct {
				Removed string `json:"removed"`
			}{teamStore.Name}, "Deleted team "+teamStore.Name+".")
		},
	}
}
