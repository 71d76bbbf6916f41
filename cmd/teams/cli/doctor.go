package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"teams/internal/doctor"
	"teams/internal/identity"
	"teams/team"
)

func (a *app) newDoctorCommand() *cobra.Command {
	var modeName string
	var hosts []string
	var defaults team.Placement
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that a team can start here, and suggest fixes",
		Long: `Checks the terminal, the display mode, tmux, it2, git, each agent's version, the
team file, untrusted files, and the state that crashed teams have left. It lists the
effective settings and the source of each. It changes nothing, and does not check
that an agent is logged in.

It exits 1 only for a problem that prevents "teams up" from working here.

With --host it checks that host instead: the connection, git and each agent. That
uploads teams to the host, and creates and deletes a pod or container.`,
		Example:           "  teams doctor\n  teams doctor --teammate-mode tmux --json",
		Args:              rangeArgs(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			workingDirectory, err := os.Getwd()
			if err != nil {
				return err
			}
			var diagnosis *doctor.Report
			if len(hosts) == 0 && defaults == (team.Placement{}) {
				diagnosis = doctor.RunChecks(cmd.Context(), identity.ResolveWithoutTeam(), workingDirectory, modeName)
			} else {
				diagnosis, err = checkHosts(cmd.Context(), hosts, defaults)
			}
			if err != nil {
				return err
			}
			diagnosis.Version = cmd.Root().Version
			if a.jsonOutput {
				err = writeJSON(os.Stdout, diagnosis)
			} else {
				_, err = fmt.Print(diagnosis.FormatText(isColorEnabled()))
			}
			if err == nil && !diagnosis.OK {
				return fmt.Errorf("found %d problem(s)", diagnosis.CountProblems())
			}
			return err
		},
	}
	addModeFlag(cmd, &modeName, "display mode to check")
	cmd.Flags().StringArrayVar(&hosts, "host", nil, "`HOST` to check; repeatable")
	bindImageFlags(cmd.Flags(), &defaults.Image, &defaults.PodTemplate)
	return cmd
}
