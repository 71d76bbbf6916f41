package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"teams/backends"
	"teams/internal/dashboard"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/launcher"
	"teams/launcher/mode"
	"teams/settings"
	"teams/team"
)

// clearLine erases the progress line on a terminal.
const clearLine = "\r\x1b[K"

// startFunc starts or resumes a team.
type startFunc func(context.Context, launcher.StartCallbacks) (*launcher.StartResult, error)

// runResult is the last line that a foreground run prints with --json.
type runResult struct {
	Kind     string `json:"kind"`
	Team     string `json:"team"`
	ExitCode int    `json:"exitCode"`
	launcher.RunSummary
	launcher.ShutdownResult
}

func addModeFlag(cmd *cobra.Command, modeName *string, usage string) {
	cmd.Flags().StringVar(modeName, "teammate-mode", "", usage+": "+strings.Join(settings.ListModes(), ", "))
	registerFlagCompletion(cmd, "teammate-mode", newStaticCompleter(settings.ListModes()...))
}

// bindRunOptions binds options to the flags that up, run and resume share.
func bindRunOptions(cmd *cobra.Command, options *launcher.RunOptions) {
	flags := cmd.Flags()
	flags.SortFlags = false
	addModeFlag(cmd, &options.Mode, "display mode")
	flags.BoolVarP(&options.Detach, "detach", "d", false, "return once every member has started")
	flags.Int64Var(&options.MaxTokens, "max-tokens", 0, "stop the team, resumably, once it has used this many tokens")
	flags.Float64Var(&options.MaxCostUSD, "max-cost", 0, "stop the team, resumably, once its agents report this cost in `USD`")
	flags.DurationVar(&options.Timeout, "timeout", 0, "stop the team, resumably, after this duration, such as 30m")
	flags.DurationVar(&options.ApprovalTimeout, "approval-timeout", 0,
		"deny an approval request after this duration (default: immediately if headless, else never)")
	flags.DurationVar(&options.RetryTimeout, "retry-timeout", 0,
		"fail a member whose model's API is unavailable for this duration (default: 30m for run, else never)")
	flags.DurationVar(&options.StallTimeout, "stall-timeout", 0,
		"restart a member with no event and no running tool for this duration (default: 10m)")
	options.SuspendAfter = flags.Duration("suspend-after", team.DefaultSuspendAfter,
		"suspend a teammate that has been idle for this duration; 0 disables it")
	flags.StringVar(&options.Notify, "notify", "", "shell command that receives each notification as JSON (default: $TEAMS_NOTIFY)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		return rejectZeroFlags(cmd, "max-tokens", "max-cost", "timeout", "approval-timeout", "retry-timeout", "stall-timeout")
	}
}

// RunTaskView runs the dashboard inside the in-process backend, whose input comes from the user's terminal.
func RunTaskView(ctx context.Context, svc *service.Service, input io.Reader, output io.Writer, sizes <-chan backends.Size) (string, error) {
	return dashboard.Run(ctx, svc, identity.User(), dashboard.Options{In: input, Out: output, Size: sizes})
}

func printModeReason(selection mode.Selection) {
	if selection.PrintReason {
		printInfo("Using %s, because %s.", selection.Mode, selection.Reason)
	}
}

// launchTeam calls start, attaches to the team unless detach is set, and prints the result.
func (a *app) launchTeam(ctx context.Context, detach bool, start startFunc) error {
	startCtx, stopSignals := withInterrupt(ctx)
	defer stopSignals()
	discardSIGPIPE()
	result, openedRoster, err := a.startWithProgress(startCtx, start)
	if err != nil {
		return err
	}
	svc := result.Service
	if result.NotifyErr != nil {
		printWarning(result.NotifyErr.Error())
	}
	if result.Foreground {
		return a.printRunResult(ctx, svc, result.ShutdownResult)
	}
	if openedRoster != nil && openedRoster.Check != "" {
		printBaseCheckWarning(startCtx, svc)
	}
	if openedRoster != nil && !detach {
		stopSignals()
		err := launcher.Attach(ctx, svc, "")
		if errkind.KindOf(err) == errkind.Unavailable {
			printWarning(err.Error())
		} else if err != nil && svc.Store().IsLive(ctx) {
			return err
		}
	}
	caller := identity.ResolveWithoutTeam()
	view, err := svc.GetView(ctx, caller)
	if err != nil {
		return err
	}
	if !view.Live && view.Outcome != nil && !detach {
		unmergedWork := svc.ListUnmergedWork(ctx, caller)
		return a.printRunResult(ctx, svc, launcher.ShutdownResult{Outcome: *view.Outcome, Tasks: view.Tasks, UnmergedWork: unmergedWork})
	}
	if openedRoster != nil {
		printFailures(svc, openedRoster)
	}
	return a.printResult(view, describeStartedTeam(view)...)
}

// startWithProgress calls start, and meanwhile prints the events of a headless foreground run,
// or else a progress line. openedRoster is nil if start only restarted members of a live team.
func (a *app) startWithProgress(ctx context.Context, start startFunc) (result *launcher.StartResult, openedRoster *team.Roster, err error) {
	stopStreaming := func() {}
	showProgress := false
	result, err = start(ctx, launcher.StartCallbacks{
		OnTeamOpened: func(svc *service.Service, roster *team.Roster) {
			useTeamLog(svc.Store())
			openedRoster = roster
			if roster.Run.Mode == backends.Headless && roster.Run.Foreground {
				stopStreaming = a.streamEvents(ctx, svc.Store(), roster)
			} else {
				showProgress = isTerminal(os.Stderr)
			}
		},
		OnProgress: func(pendingMembers []string, memberCount int) {
			if showProgress {
				fmt.Fprintf(os.Stderr, clearLine+"Started %d of %d; waiting for %s",
					memberCount-len(pendingMembers), memberCount, sanitize.Line(strings.Join(pendingMembers, ", "), 45))
			}
		},
	})
	stopStreaming()
	if showProgress {
		fmt.Fprint(os.Stderr, clearLine)
	}
	return result, openedRoster, err
}

func describeStartedTeam(view *team.View) []string {
	if !view.Live {
		return []string{fmt.Sprintf("Team %s started, and all its members have exited.", view.Name)}
	}
	runningMembers := slices.DeleteFunc(slices.Clone(view.Members), func(member team.MemberView) bool { return !member.State.IsRunning() })
	lines := []string{fmt.Sprintf("Team %s is running with %d member(s), in %s.", view.Name, len(runningMembers), view.Mode)}
	for _, member := range runningMembers {
		if member.State == team.Waiting && member.Detail != "" {
			lines = append(lines, fmt.Sprintf("%s is waiting for you in its pane %s: %s", member.Name, member.Pane, member.Detail))
		}
	}
	return lines
}

func printFailures(svc *service.Service, roster *team.Roster) {
	for _, failure := range launcher.DescribeFailures(svc, roster) {
		printWarning(failure)
	}
}

// printRunResult reports on a team that ended during this command, and returns its outcome as an error.
func (a *app) printRunResult(ctx context.Context, svc *service.Service, shutdown launcher.ShutdownResult) error {
	roster, err := svc.Store().ReadRoster()
	if err != nil {
		return err
	}
	printFailures(svc, roster)
	result := runResult{
		Kind: "result", Team: svc.Name(), RunSummary: launcher.SummarizeRun(ctx, svc, roster, shutdown.Tasks),
		ExitCode: int(shutdown.Outcome.Code), ShutdownResult: shutdown,
	}
	var lines []string
	isValid := roster.Acceptance.OutputSchema == nil || shutdown.Outcome.Code == 0
	if roster.Run.Mode == backends.Headless && result.Answer != "" && isValid {
		lines = append(lines, strings.TrimRight(result.Answer, "\n"))
	}
	err = a.printResult(result, lines...)
	if !a.jsonOutput {
		printInfo("%s", strings.Join(describeShutdown(svc.Name(), shutdown), "\n"))
	}
	if roster.Run.ExitWhenDone {
		printInfo("%s", strings.Join(describeRunSummary(result.RunSummary), "\n"))
	}
	if err != nil {
		return err
	}
	return shutdown.Outcome.Err()
}

func describeShutdown(teamName string, shutdown launcher.ShutdownResult) []string {
	counts := shutdown.Tasks
	summary := fmt.Sprintf("Team %s has ended.", teamName)
	if counts.Total > 0 {
		summary = fmt.Sprintf("Team %s has ended, with %d of %d task(s) completed.", teamName, counts.Completed, counts.Total)
	}
	if counts.Completed < counts.Total {
		summary += fmt.Sprintf(" Continue with `teams resume --team %s`.", teamName)
	}
	return append([]string{summary}, shutdown.UnmergedWork...)
}
