package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) newUpCommand() *cobra.Command {
	var options startFlags
	cmd := &cobra.Command{
		Use:   "up [GOAL] [-- AGENT-ARGS]",
		Short: "Start a team and attach to it",
		Long: `Starts a lead and its teammates. Given only a goal, the lead spawns the teammates
that the goal needs. A GOAL of - is read from stdin.`,
		Example: `  teams up "Find why the export hangs; test three competing hypotheses"
  teams up "Review the last commit" --preset review --teammate-mode tmux
  teams up "Add rate limiting" --member api="Own the handlers" --member docs --worktrees`,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.buildStartRequest(cmd, args, options.request)
			if err != nil {
				return err
			}
			return a.startTeam(cmd.Context(), request, options.dryRun)
		},
	}
	options.register(cmd)
	return cmd
}
