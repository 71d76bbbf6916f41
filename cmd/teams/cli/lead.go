package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) newLeadCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "lead NAME",
		Short:             "Make a member the lead",
		Long:              "Transfers the lead role in a running team. The former lead becomes a teammate.",
		Example:           "  teams lead backend",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			leadName, err := svc.TransferLead(cmd.Context(), caller, args[0])
			if err != nil {
				return err
			}
			return a.printResult(struct {
				Lead string `json:"lead"`
			}{leadName}, fmt.Sprintf("%s leads team %s.", leadName, svc.Name()))
		},
	}
}
