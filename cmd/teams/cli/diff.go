package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/worktree"
	"teams/team/store"
)

func (a *app) newDiffCommand() *cobra.Command {
	var options worktree.DiffOptions
	cmd := &cobra.Command{
		Use:   "diff [MEMBER|ID]",
		Short: "Show the team's, a member's or a task's changes",
		Long: `Shows the changes that a team with worktrees has completed since its base commit, through
git's pager and colors. For a member or a task it also shows the work in progress.
If no team is running, it uses this project's latest.`,
		Example: `  teams diff --stat
  teams diff api
  teams diff 3`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			target := strings.Join(args, "")
			options.Plain = a.jsonOutput
			if !a.jsonOutput {
				_, stopSignals := withInterrupt(cmd.Context()) // Ctrl+C is for the pager, which must not outlive this process
				defer stopSignals()
				return svc.WriteDiff(cmd.Context(), identity.ResolveWithoutTeam(), os.Stdout, target, options)
			}
			var diff strings.Builder
			if err := svc.WriteDiff(cmd.Context(), identity.ResolveWithoutTeam(), &diff, target, options); err != nil {
				return err
			}
			return a.printResult(struct {
				Diff string `json:"diff"`
			}{diff.String()})
		},
	}
	cmd.Flags().BoolVar(&options.Stat, "stat", false, "show only the number of changed lines in each file")
	return cmd
}
