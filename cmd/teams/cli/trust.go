package cli

import (
	"os"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/launcher"
)

func (a *app) newTrustCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trust",
		Short: "Allow this project's team file and hooks to run commands",
		Long: `Prints the commands that the project's teams.yaml and hooks would run and the
permissions that they would grant, and trusts the current content of those files. A
changed file must be trusted again. To review them first, run "teams up --dry-run".`,
		Example: "  teams trust",
		Args:    rangeArgs(0, 0),
		RunE: func(*cobra.Command, []string) error {
			workingDirectory, err := os.Getwd()
			if err != nil {
				return err
			}
			requests, err := launcher.TrustProject(identity.ResolveWithoutTeam(), workingDirectory)
			if err != nil {
				return err
			}
			if len(requests) == 0 {
				return a.printResult(requests, "This project has no untrusted files.")
			}
			return a.printResult(requests, launcher.DescribeTrustRequests(requests)+"Trusted, until the content changes.")
		},
	}
}
