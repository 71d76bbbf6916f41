package cli

import (
	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/team/store"
)

func (a *app) newMergeCommand() *cobra.Command {
	request := service.MergeRequest{OnCheckStart: printCheckStart}
	cmd := &cobra.Command{
		Use:   "merge",
		Short: "Merge the team's completed work into your branch",
		Long: `Applies the changes that a team with worktrees has completed to your current branch.
The result must pass the team's check first. On a conflict or a failed check it changes
nothing, and exits 4. If no team is running, it uses this project's latest.`,
		Example: `  teams merge
  teams merge --squash --branch rate-limit`,
		Args: rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := rejectEmptyFlags(cmd, "branch"); err != nil {
				return err
			}
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			ctx, stopSignals := withInterrupt(cmd.Context()) // so that the check does not outlive this process
			defer stopSignals()
			result, err := svc.MergeIntegrationBranch(ctx, identity.ResolveWithoutTeam(), request)
			if err != nil {
				return err
			}
			return a.printResult(result, result.Summary)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&request.Squash, "squash", false, "apply the changes as one commit")
	flags.StringVar(&request.Branch, "branch", "", "merge into the branch `NAME`, created at HEAD if necessary, and not into your checkout")
	flags.BoolVar(&request.DryRun, "dry-run", false, "test the merge and run the check, but change no branch")
	return cmd
}

func printCheckStart(check string) { printInfo("Running the team's check: %s", check) }
