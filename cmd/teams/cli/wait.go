package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/team/store"
)

// waitResult is the output of `wait --json`.
type waitResult struct {
	Team      string            `json:"team"`
	Milestone service.Milestone `json:"for"`
	Text      string            `json:"text"`
}

func (a *app) newWaitCommand() *cobra.Command {
	milestones := []string{string(service.MilestoneDone), string(service.MilestoneQuestion), string(service.MilestoneIdle)}
	var milestone string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Block until the work is done, a member needs you, or the team is idle",
		Long: `Blocks until the team reaches the state that --for names, and returns at once if it has.

  done      Every task is completed and the lead is idle. It exits 1 if the work
            failed or cannot continue, and 6 if a limit ended the run.
  question  A member waits for you. It exits 5 if the team ends first.
  idle      No member can continue, whatever the result.

It exits 5 after --timeout.`,
		Example: "  teams wait --for done --timeout 2h && teams merge\n  teams wait --for question",
		Args:    rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(milestones, milestone) {
				return errkind.Usage.Errorf("--for takes one of %s, not %q", strings.Join(milestones, ", "), milestone)
			}
			if timeout < 0 {
				return errkind.Usage.Errorf("--timeout cannot be negative")
			}
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if cmd.Flags().Changed("timeout") {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			text, err := waitForMilestone(ctx, svc, service.Milestone(milestone))
			if err != nil {
				return err
			}
			return a.printResult(waitResult{Team: svc.Name(), Milestone: service.Milestone(milestone), Text: text}, text)
		},
	}
	cmd.Flags().StringVar(&milestone, "for", string(service.MilestoneDone), "the state to wait for: "+strings.Join(milestones, ", "))
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "maximum wait, such as 30m (default: no limit)")
	registerFlagCompletion(cmd, "for", newStaticCompleter(milestones...))
	return cmd
}

func waitForMilestone(ctx context.Context, svc *service.Service, milestone service.Milestone) (text string, err error) {
	caller := identity.ResolveWithoutTeam()
	errReached := errors.New("milestone reached")
	checkMilestone := func() (err error) {
		// The check after the timeout must still be able to take a lock.
		checkCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		if text, err = svc.CheckMilestone(checkCtx, caller, milestone); err == nil && text != "" {
			return errReached
		}
		return err
	}
	for ctx.Err() == nil && err == nil { // the watch also returns when the team ends, which the next check reports
		err = watchWhileLive(ctx, svc.Store(), checkMilestone)
	}
	if err == nil {
		err = checkMilestone()
	}
	switch {
	case errors.Is(err, errReached):
		return text, nil
	case err == nil:
		return "", errkind.Timeout.Errorf("timed out waiting for team %s to reach the state %q", svc.Name(), milestone)
	}
	return "", err
}
