package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"teams/backends"
	"teams/internal/demo"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
	"teams/team"
)

// demoMemberFlag is the hidden flag that makes the process a scripted member. Its value is the delay of each step.
const demoMemberFlag = "member-step-delay"

type demoResult struct {
	Kind         string       `json:"kind"`
	Scripted     bool         `json:"scripted"`
	Tasks        []*team.Task `json:"tasks"`
	MessageCount int          `json:"messages"`
}

func (a *app) newDemoCommand() *cobra.Command {
	var modeName string
	var stepDelay time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a scripted team; requires no model, API key or tmux",
		Long: `Runs a scripted lead and three teammates for about 15 seconds. Their work is
simulated; the launcher, the tasks and the messages are real. Without a terminal it
runs headless, at full speed.

Its files are in a temporary directory, which it removes. It does not read your
project or your settings.`,
		Example:           "  teams demo\n  teams demo --teammate-mode tmux",
		Args:              rangeArgs(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stepDelay == 0 {
				return a.runDemo(cmd.Context(), modeName)
			}
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			return demo.RunMember(cmd.Context(), svc, caller, stepDelay)
		},
	}
	addModeFlag(cmd, &modeName, "display mode")
	cmd.Flags().DurationVar(&stepDelay, demoMemberFlag, 0, "run as a scripted member, with this delay for each step")
	cmd.Flags().Lookup(demoMemberFlag).Hidden = true
	return cmd
}

func (a *app) runDemo(ctx context.Context, modeName string) (err error) {
	// Signals stay handled until the workspace is removed, so that a second Ctrl+C leaves no files.
	ctx, stopSignals := withInterrupt(ctx)
	defer stopSignals()
	discardSIGPIPE()
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	stepDelay := demo.InteractiveStepDelay
	if !a.isInteractive() {
		stepDelay = demo.HeadlessStepDelay
		modeName = cmp.Or(modeName, string(backends.Headless))
	}
	workspace, err := demo.NewWorkspace()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	plan, err := workspace.BuildPlan(ctx, identity.User(), modeName, []string{executable, "demo", "--" + demoMemberFlag, stepDelay.String()})
	if err != nil {
		return err
	}
	printModeReason(plan.Selection)
	if !a.jsonOutput {
		printInfo("This demo is scripted: no model runs, and none of your files is read or changed.")
	}
	svc, err := a.runDemoTeam(ctx, plan)
	if err != nil {
		return err
	}
	return a.printDemoSummary(context.WithoutCancel(ctx), svc)
}

// runDemoTeam starts plan, and returns once the team has ended.
func (a *app) runDemoTeam(ctx context.Context, plan *launcher.Plan) (*service.Service, error) {
	stopStreaming := func() {}
	defer func() { stopStreaming() }()
	result, err := plan.Up(ctx, launcher.StartCallbacks{OnTeamOpened: func(svc *service.Service, roster *team.Roster) {
		if !a.isInteractive() || roster.Run.Mode == backends.Headless {
			stopStreaming = a.streamEvents(ctx, svc.Store(), roster)
		}
	}})
	if err != nil {
		return nil, err
	}
	svc := result.Service
	if result.Foreground {
		return svc, nil
	}
	if a.isInteractive() {
		if err := launcher.Attach(ctx, svc, ""); err != nil && ctx.Err() == nil && svc.Store().IsLive(ctx) {
			printWarning(err.Error())
		}
	}
	watchErr := watchWhileLive(ctx, svc.Store(), func() error { return nil })
	_, downErr := launcher.Down(context.WithoutCancel(ctx), svc, identity.User())
	return svc, errors.Join(watchErr, downErr)
}

// printDemoSummary lists the completed tasks, since the team's panes have closed.
func (a *app) printDemoSummary(ctx context.Context, svc *service.Service) error {
	tasks, err := svc.ListTasks(ctx, identity.User())
	if err != nil {
		return err
	}
	var completedRows []string
	for _, task := range tasks {
		if task.Status == team.Completed {
			completedRows = append(completedRows, fmt.Sprintf("  ✓ #%s %s\t%s", task.ID, task.Subject, task.Owner))
		}
	}
	if len(tasks) == 0 || len(completedRows) < len(tasks) {
		return errkind.Failed.Errorf("the demo was stopped with %d task(s) completed; its files were removed", len(completedRows))
	}
	result := demoResult{Kind: "result", Scripted: true, Tasks: tasks}
	for event, err := range svc.Store().Journal().NewReader().Events() {
		if err != nil {
			return err
		}
		if event.Kind == team.MessageSent && event.By != team.System {
			result.MessageCount++
		}
	}
	return a.printResult(result,
		fmt.Sprintf("The scripted team completed %d of %d tasks, and sent %d messages.", len(completedRows), len(tasks), result.MessageCount),
		formatColumns(completedRows), "",
		"To run a team of real agents in one of your projects:",
		"  teams doctor",
		`  teams up "Review the last commit" --preset review`)
}
