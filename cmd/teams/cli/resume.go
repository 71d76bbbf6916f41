package cli

import (
	"context"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
	"teams/team/store"
)

func (a *app) newResumeCommand() *cobra.Command {
	var options launcher.RunOptions
	cmd := &cobra.Command{
		Use:   "resume [TEAM]",
		Short: "Continue a paused team, or restart an ended one with its sessions and tasks",
		Long: `Restarts every member of an ended team, in its previous display mode or another.
Without TEAM, it uses this project's latest ended team. In a running team, it restarts
the members that have failed or whose pane was closed. In both, a turn that failed on an
API error is retried at once. A paused team continues.`,
		Example: `  teams resume
  teams resume api --teammate-mode tmux --detach`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(listTeamNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.setTeamFromArgs(args); err != nil {
				return err
			}
			teamStore, err := a.findTeamToResume(cmd.Context())
			if err != nil {
				return err
			}
			// Not newService: the team may take over the terminal, so warnings are not printed.
			useTeamLog(teamStore)
			if launcher.IsPaused(cmd.Context(), teamStore) {
				return a.continuePausedTeam(cmd.Context(), service.New(teamStore))
			}
			resume := func(ctx context.Context, callbacks launcher.StartCallbacks) (*launcher.StartResult, error) {
				callbacks.OnModeSelected = printModeReason
				return launcher.Resume(ctx, service.New(teamStore), identity.ResolveWithoutTeam(), options, callbacks)
			}
			return a.launchTeam(cmd.Context(), options.Detach, resume)
		},
	}
	bindRunOptions(cmd, &options)
	return cmd
}

// findTeamToResume prefers the named team, then a live team that is paused or has exited members, then the latest ended team.
func (a *app) findTeamToResume(ctx context.Context) (*store.Store, error) {
	teamStore, findErr := a.findTeam(ctx)
	canResumeLive := findErr == nil &&
		(launcher.IsPaused(ctx, teamStore) || launcher.HasExitedMembers(service.New(teamStore)))
	if a.getExplicitTeamName() != "" || canResumeLive {
		return teamStore, findErr
	}
	latest, err := findLatestEndedTeam(ctx, store.ListAll)
	if latest != nil || err != nil {
		return latest, err
	}
	return teamStore, findErr
}
