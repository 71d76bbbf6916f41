package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"teams/internal/dashboard"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
)

func (a *app) newStatusCommand() *cobra.Command {
	var watch, allTeams bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the members, the tasks and pending approval requests",
		Long: `Shows the team's current state. With --watch it is a live dashboard, in which you can
message a member, answer an approval request, add a task or attach to a pane. When
piped, or with --json, --watch prints the status after each change until the team ends.
With --all it covers the running teams of every project.`,
		Example: `  teams status
  teams status --watch
  teams status --all --watch`,
		Args: rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if allTeams {
				return a.runStatusForAllTeams(ctx, watch)
			}
			svc, err := a.resolveTeam(ctx)
			if err != nil {
				return err
			}
			caller := identity.ResolveWithoutTeam()
			switch {
			case watch && a.isInteractive():
				return runDashboard(ctx, svc, caller)
			case watch:
				return a.streamStatus(ctx, svc, caller)
			}
			return a.printStatus(ctx, svc, caller)
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "update the status continuously")
	cmd.Flags().BoolVarP(&allTeams, "all", "a", false, "show the running teams of every project")
	return cmd
}

func (a *app) renderStatus(ctx context.Context, svc *service.Service, caller identity.Caller) ([]byte, error) {
	view, err := svc.GetView(ctx, caller)
	if err != nil {
		return nil, err
	}
	if err := svc.AddTaskUsageToView(ctx, caller, view); err != nil {
		return nil, err
	}
	var output bytes.Buffer
	if a.jsonOutput {
		err = writeJSON(&output, view)
		return output.Bytes(), err
	}
	err = dashboard.WriteStatus(&output, view, isColorEnabled(), getOutputWidth())
	return output.Bytes(), err
}

// getOutputWidth returns 0 if stdout is not a terminal.
func getOutputWidth() int {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func (a *app) printStatus(ctx context.Context, svc *service.Service, caller identity.Caller) error {
	status, err := a.renderStatus(ctx, svc, caller)
	if err != nil {
		return err
	}
	if _, err := os.Stdout.Write(status); err != nil {
		return err
	}
	if !svc.Store().IsOpen() {
		return errkind.NotFound.Errorf("team %s has ended; see `teams report --team %[1]s` or `teams resume --team %[1]s`", svc.Name())
	}
	return nil
}

// streamStatus prints the status each time that it changes.
func (a *app) streamStatus(ctx context.Context, svc *service.Service, caller identity.Caller) error {
	var previousStatus []byte
	return watchWhileLive(ctx, svc.Store(), func() error {
		status, err := a.renderStatus(ctx, svc, caller)
		if err != nil || bytes.Equal(status, previousStatus) {
			return err
		}
		previousStatus = status
		_, err = os.Stdout.Write(status)
		return err
	})
}

// runDashboard runs the dashboard, and then attaches to the member that the user selected, if any.
func runDashboard(ctx context.Context, svc *service.Service, caller identity.Caller) error {
	dashboardCtx, stopSignals := withInterrupt(ctx)
	selectedMember, err := dashboard.Run(dashboardCtx, svc, caller, dashboard.Options{In: os.Stdin, Out: os.Stdout})
	stopSignals()
	if err != nil || selectedMember == "" {
		return err
	}
	return launcher.Attach(ctx, svc, selectedMember)
}
