package cli

import (
	"github.com/spf13/cobra"

	"teams/launcher"
)

func (a *app) newAttachCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "attach [MEMBER]",
		Short:             "Attach to the team's panes",
		Example:           "  teams attach\n  teams attach security",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, err := a.resolveTeam(cmd.Context())
			if err != nil {
				return err
			}
			return launcher.Attach(cmd.Context(), svc, getOptionalArg(args))
		},
	}
}
