package launcher

import (
	"context"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/controller"
	"teams/launcher/pane"
	"teams/launcher/supervisor"
	"teams/team"
	"teams/team/store"
)

// livenessCheckInterval is how often a start checks for killed processes. A killed supervisor
// publishes no change, and there may be no controller yet.
const livenessCheckInterval = time.Second

// WaitForStart returns once members are ready, or one of them has failed to start.
func WaitForStart(ctx context.Context, svc *service.Service, members []team.Member) error {
	if err := waitUntilReady(ctx, svc.Store(), nil, members, nil); err != nil {
		return err
	}
	return svc.WriteClaudeConfig(ctx, identity.System())
}

// waitUntilReady returns a *supervisor.StartError for the first of members that fails. panes,
// which supplies the output of a member whose status has none, and onProgress may be nil.
func waitUntilReady(
	ctx context.Context, teamStore *store.Store, panes *pane.Manager, members []team.Member, onProgress func([]string, int),
) error {
	subscription, err := teamStore.Subscribe(store.TopicStatus, store.TopicRoster)
	if err != nil {
		return err
	}
	defer subscription.Close()
	total := len(members)
	paneDeadline := time.Now().Add(controller.PaneStartTimeout)
	livenessTicker := time.NewTicker(livenessCheckInterval)
	defer livenessTicker.Stop()
	for {
		var waiting []team.Member
		var waitingNames []string
		for _, member := range members {
			status := teamStore.Statuses().Read(member.Name)
			isCurrent := status.Generation >= member.Generation && (status.Exited || status.RestartRequestCount >= member.RestartRequestCount)
			switch {
			case isCurrent && (status.Ready || status.State == team.Stopped):
			case isCurrent && status.State == team.Failed:
				if status.Output == "" && panes != nil {
					status.Output = panes.CaptureOutput(ctx, status.Pane)
				}
				return &supervisor.StartError{Member: member.Name, Reason: status.Detail, Output: status.Output}
			case time.Now().After(paneDeadline) && !teamStore.Leases().IsSupervisorRunning(member.Name):
				return &supervisor.StartError{Member: member.Name, Reason: controller.PaneStartTimeoutReason}
			default:
				waiting = append(waiting, member)
				waitingNames = append(waitingNames, member.Name)
			}
		}
		members = waiting
		if onProgress != nil {
			onProgress(waitingNames, total)
		}
		if len(waiting) == 0 {
			return nil
		}
		select {
		case <-subscription.C:
		case <-livenessTicker.C:
			if !teamStore.IsLive(ctx) && ctx.Err() == nil { // so no process is left to open their panes
				return errkind.NotFound.Errorf("team %s ended before %s had started", teamStore.Name, strings.Join(waitingNames, ", "))
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
