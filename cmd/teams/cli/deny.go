package cli

import (
	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newDenyCommand() *cobra.Command {
	var response team.ApprovalResponse
	cmd := &cobra.Command{
		Use:               "deny [ID]",
		Short:             "Deny a member's request, or reject its plan",
		Example:           `  teams deny 3 --comment "Keep the old API"`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(a.listApprovalIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.answerApproval(cmd.Context(), getOptionalArg(args), response, "Denied")
		},
	}
	cmd.Flags().StringVarP(&response.Comment, "comment", "m", "", "feedback for the member")
	return cmd
}
