package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/team"
)

func (a *app) newApproveCommand() *cobra.Command {
	response := team.ApprovalResponse{Allow: true}
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "Approve a member's request or plan",
		Long: `Approves a pending request. "teams status" shows each pending request in full.
ID is optional if only one request is pending.`,
		Example:           "  teams approve 3\n  teams approve 3 --always\n  teams approve 4 --answer PostgreSQL",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(a.listApprovalIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.answerApproval(cmd.Context(), getOptionalArg(args), response, "Approved")
		},
	}
	cmd.Flags().StringArrayVar(&response.Replies, "answer", nil, "your answer, if the request is a question; repeat it for each question")
	cmd.Flags().BoolVar(&response.Always, "always", false, "also allow such calls for every member, by the rules that \"teams status\" shows")
	return cmd
}

// answerApproval sends response, and prints a confirmation that starts with decision.
func (a *app) answerApproval(ctx context.Context, requestID string, response team.ApprovalResponse, decision string) error {
	svc, err := a.resolveTeam(ctx)
	if err != nil {
		return err
	}
	request, err := svc.AnswerApproval(ctx, identity.ResolveWithoutTeam(), requestID, response)
	if err != nil {
		return err
	}
	confirmation := fmt.Sprintf("%s for %s: %s", decision, request.Member, indentContinuationLines(request.Text))
	return a.printResult(request, append([]string{confirmation}, describeAddedRules(request)...)...)
}
