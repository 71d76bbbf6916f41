package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"teams/launcher"
)

func (a *app) newStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "stop NAME",
		SuggestFor:        []string{"kill"},
		Short:             "Stop a member and its helpers",
		Long:              "Stops a member. Its task is released, and its messages stay queued until it restarts.",
		Example:           "  teams stop docs",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			stoppedNames, keptWorktrees, err := launcher.Stop(cmd.Context(), svc, caller, args[0])
			if err != nil {
				return err
			}
			lines := append([]string{"Stopped " + strings.Join(stoppedNames, ", ") + "."}, keptWorktrees...)
			return a.printResult(struct {
				StoppedNames  []string `json:"stopped"`
				KeptWorktrees []string `json:"kept"`
			}{stoppedNames, keptWorktrees}, lines...)
		},
	}
}
