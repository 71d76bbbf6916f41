// Package cli defines the command tree of teams. Each command parses its flags, calls
// the service or the launcher with the caller's identity, and prints the result.
// Authorization is the responsibility of those packages.
package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/logging"
)

// app holds the global flags.
type app struct {
	teamName   string
	jsonOutput bool
	// commandLineAccepted is set once cobra has validated the command line. An earlier error is a usage error.
	commandLineAccepted bool
}

// Execute runs the command that args names. The kind of the returned error is the exit code.
func Execute(ctx context.Context, version string, args []string) error {
	application := new(app)
	root := application.newRootCommand(version) //nolint:contextcheck // ExecuteContextC passes ctx to each command as cmd.Context()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !application.commandLineAccepted && errkind.KindOf(err) == errkind.Failed {
		return errkind.Usage.Errorf("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return err
}

// NewRootCommand returns the command tree, for generating documentation.
func NewRootCommand(version string) *cobra.Command { return new(app).newRootCommand(version) }

func (a *app) newRootCommand(version string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "teams",
		Short: "Run a team of coding agents",
		Long: `teams starts a lead and its teammates, each a coding agent in its own process.
Members exchange messages and claim tasks from a shared list, and you can interact
with any of them.

Exit codes: 0 success, 1 failure, 2 invalid usage or input, 3 mode unavailable,
4 denied, 5 not found or timed out, 6 token or time limit reached.

With TEAMS_LOG_LEVEL=debug, diagnostics are written to the team's logs/debug.jsonl.`,
		Example: `  teams demo
  teams up "Review the last commit" --preset review
  teams send security "Look at the token refresh too"`,
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.validateGlobalOptions,
	}
	root.PersistentFlags().StringVar(&a.teamName, "team", "", "team name (default: $TEAMS_TEAM, else this project's only running team)")
	root.PersistentFlags().BoolVar(&a.jsonOutput, "json", false, "print JSON")
	registerFlagCompletion(root, "team", listTeamNames)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetUsageFunc(hideBoolFlagValues(root.UsageFunc()))
	root.SetHelpCommand(newHelpCommand())
	addGroup(root, "Lifecycle",
		a.newDemoCommand(), a.newUpCommand(), a.newRunCommand(), a.newPauseCommand(), a.newResumeCommand(),
		a.newDownCommand(), a.newRmCommand())
	addGroup(root, "Monitoring",
		a.newAttachCommand(), a.newLsCommand(), a.newStatusCommand(), a.newPeekCommand(), a.newLogCommand(), a.newReportCommand(),
		a.newWaitCommand())
	addGroup(root, "Messages, tasks and approvals",
		a.newSendCommand(), a.newInboxCommand(), a.newTaskCommand(), a.newGoalCommand(),
		a.newApproveCommand(), a.newDenyCommand(),
		a.newRulesCommand())
	addGroup(root, "Members", a.newSpawnCommand(), a.newInterruptCommand(), a.newRestartCommand(), a.newStopCommand(), a.newLeadCommand())
	addGroup(root, "Project", a.newInitCommand(), a.newTrustCommand(), a.newDiffCommand(), a.newMergeCommand(),
		a.newPluginCommand(), a.newDoctorCommand())
	root.AddCommand(newCompletionCommand())
	return root
}

func (a *app) validateGlobalOptions(cmd *cobra.Command, args []string) error {
	if err := checkForwardedCommand(cmd, args); err != nil {
		return err
	}
	if err := rejectEmptyFlags(cmd, "team"); err != nil {
		return err
	}
	a.commandLineAccepted = true
	_, err := logging.ReadLevel()
	return err
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
