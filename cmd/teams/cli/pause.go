package cli

import (
	"context"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
)

// pauseResult is the JSON output of `pause`, and of `resume` in a paused team.
type pauseResult struct {
	Name     string `json:"name"`
	IsPaused bool   `json:"paused"`
}

func (a *app) newPauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause [TEAM]",
		Short: "Hold every member at its next tool call",
		Long: `Holds every agent at its next tool call, and every command member at its next task claim.
A command that is already running continues. Messages and tasks wait until ` + "`teams resume`.",
		Example:           "  teams pause\n  teams resume",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(listTeamNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.setTeamFromArgs(args); err != nil {
				return err
			}
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			if _, err := svc.SetPaused(cmd.Context(), caller, true); err != nil {
				return err
			}
			return a.printResult(pauseResult{svc.Name(), true}, "Team "+svc.Name()+" is paused. Continue with `teams resume`.")
		},
	}
}

// continuePausedTeam is `resume` in a running team that is paused.
func (a *app) continuePausedTeam(ctx context.Context, svc *service.Service) error {
	if err := launcher.ContinuePausedTeam(ctx, svc, identity.ResolveWithoutTeam()); err != nil {
		return err
	}
	return a.printResult(pauseResult{svc.Name(), false}, "Team "+svc.Name()+" continues.")
}
