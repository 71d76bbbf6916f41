package launcher

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/numfmt"
	"teams/internal/service"
	"teams/team"
)

// Resume starts a new run of an ended team, and returns as Up does. In a running team it
// restarts the members that exited without a stop request, and retries failed turns. Only the user may call it.
func Resume(
	ctx context.Context, svc *service.Service, caller identity.Caller, options RunOptions, callbacks StartCallbacks,
) (*StartResult, error) {
	if err := caller.RequireUser("resume a team"); err != nil {
		return nil, err
	}
	teamStore := svc.Store()
	roster, err := teamStore.ReadRoster()
	if err != nil {
		return nil, err
	}
	if teamStore.IsLive(ctx) && roster.Run.Outcome == nil {
		err := restartExitedMembers(ctx, svc, caller, roster)
		if err == nil || ctx.Err() != nil || teamStore.IsLive(ctx) {
			return &StartResult{Service: svc}, err
		}
		return Resume(ctx, svc, caller, options, callbacks) // its last process was exiting
	}
	l, run, err := planResume(ctx, svc, roster, options, callbacks)
	if err != nil {
		return nil, err
	}
	if roster.Run.ClosedAt.IsZero() || teamStore.IsOpen() { // its processes were killed, or are still exiting
		if _, err := Down(ctx, svc, caller); err != nil {
			return nil, err
		}
	}
	l.roster, l.teamLease, err = svc.ReopenTeam(ctx, caller, run)
	if err != nil {
		return nil, err
	}
	releaseAbandonedTasks(ctx, svc, l.roster) // in case the task list was locked when the team was closed
	if callbacks.OnModeSelected != nil {
		callbacks.OnModeSelected(l.selection)
	}
	return l.start(ctx, slices.DeleteFunc(slices.Clone(l.roster.Members), func(member team.Member) bool { return member.StopRequested }))
}

// planResume validates the new run, and writes nothing.
func planResume(
	ctx context.Context, svc *service.Service, roster *team.Roster, options RunOptions, callbacks StartCallbacks,
) (*launch, team.Run, error) {
	if _, err := os.Stat(roster.Project); err != nil {
		return nil, team.Run{}, errkind.Failed.Errorf(
			"the project directory of team %s is missing (%w); move it back, or create a link to it there", svc.Name(), err)
	}
	staysHeadless := options.Mode == "" || strings.EqualFold(options.Mode, string(backends.Headless))
	options.ExitWhenDone = roster.Run.ExitWhenDone && !options.Detach && staysHeadless
	_, selection, err := options.resolveMode(ctx, roster.Project, roster.Run.Mode)
	if err != nil {
		return nil, team.Run{}, err
	}
	if err := options.inheritBudgets(roster.Run, svc.GetTotalUsage(ctx, identity.System(), roster)); err != nil {
		return nil, team.Run{}, err
	}
	options.Notify = cmp.Or(options.Notify, roster.Run.Notify)
	resumed := *roster
	resumed.Run.Mode = selection.Mode
	resumed.Run.MaxCostUSD = options.MaxCostUSD
	for _, member := range resumed.Members {
		if member.StopRequested || member.Agent == team.Command && member.Name != resumed.Lead {
			continue
		}
		if err := validateMember(&resumed, &member); err != nil {
			return nil, team.Run{}, err
		}
	}
	l, err := newLaunch(selection, options, callbacks)
	if err != nil {
		return nil, team.Run{}, err
	}
	l.service = svc
	l.isResume = true
	return l, options.buildRun(selection), nil
}

// inheritBudgets sets the budgets of a run that resumes previous, whose team has used used.
func (o *RunOptions) inheritBudgets(previous team.Run, used team.Usage) error {
	switch {
	case o.MaxTokens > 0 && o.MaxTokens <= used.Total():
		return errkind.Limit.Errorf("the team has used %d tokens already; give a larger --max-tokens", used.Total())
	case o.MaxCostUSD > 0 && o.MaxCostUSD <= used.CostUSD:
		return errkind.Limit.Errorf("the team has used %s already; give a larger --max-cost", numfmt.FormatExactUSD(used.CostUSD))
	}
	o.MaxTokens = computeBudget(previous.MaxTokens, o.MaxTokens, used.Total())
	o.MaxCostUSD = computeBudget(previous.MaxCostUSD, o.MaxCostUSD, used.CostUSD)
	return nil
}

// computeBudget returns a budget of a resumed run: requested if that is not 0, or else
// the previous budget. A previous budget that is spent is granted again, on top of used.
func computeBudget[Amount int64 | float64](previous, requested, used Amount) Amount {
	switch {
	case requested > 0 || previous == 0:
		return requested
	case used < previous:
		return previous
	}
	return used + previous
}

// HasExitedMembers reports whether Resume would restart members of a running team.
func HasExitedMembers(svc *service.Service) bool {
	roster, err := svc.Store().ReadRoster()
	logging.DebugOnError(err, "read roster")
	return err == nil && len(listExitedMembers(svc, roster))+len(listMembersToRetry(svc, roster)) > 0
}

func listExitedMembers(svc *service.Service, roster *team.Roster) (requests []SpawnRequest) {
	for index, status := range svc.Store().Statuses().ObserveAll(roster) {
		member := roster.Members[index]
		if !status.SupervisorRunning && !status.StartPending && (!member.StopRequested || member.Name == roster.Lead) {
			requests = append(requests, SpawnRequest{Member: team.Member{Name: member.Name}})
		}
	}
	return requests
}

func restartExitedMembers(ctx context.Context, svc *service.Service, caller identity.Caller, roster *team.Roster) error {
	requests := listExitedMembers(svc, roster)
	retryNames := listMembersToRetry(svc, roster)
	if len(requests)+len(retryNames) == 0 {
		return errkind.Denied.Errorf("team %s is already running; use `teams attach`", svc.Name())
	}
	members, err := Spawn(ctx, svc, caller, requests)
	if err != nil {
		return err
	}
	for _, name := range retryNames {
		member, err := svc.RestartAgent(ctx, caller, name, team.RestartOptions{}, validateMember)
		if err != nil {
			return err
		}
		members = append(members, member)
	}
	return WaitForStart(ctx, svc, members)
}
