package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/report"
	"teams/team/store"
)

func (a *app) newReportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Print a report of the team's work",
		Long: `Prints each member's timeline, the tasks and their results, and token usage: as
Markdown for a pull request, or as one self-contained HTML page. If no team is
running, it uses this project's latest.`,
		Example: "  teams report > report.md\n  teams report --format html > report.html",
		Args:    rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.jsonOutput && cmd.Flags().Changed("format") {
				return errkind.Usage.Errorf("--json conflicts with --format %.40s; give one of them", format)
			}
			writeReport := (*report.Report).WriteMarkdown
			switch strings.ToLower(format) {
			case "markdown", "md":
			case "html":
				writeReport = (*report.Report).WriteHTML
			default:
				return errkind.Usage.Errorf("unknown format %q; use markdown or html", format)
			}
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			teamReport, err := report.Build(cmd.Context(), svc, identity.ResolveWithoutTeam())
			if err != nil {
				return err
			}
			if a.jsonOutput {
				writeReport = (*report.Report).WriteJSON
			}
			return writeReport(teamReport, cmd.Context(), os.Stdout)
		},
	}
	cmd.Flags().StringVar(&format, "format", "markdown", "markdown or html")
	registerFlagCompletion(cmd, "format", newStaticCompleter("markdown", "html"))
	return cmd
}
