package launcher

import (
	"context"
	"errors"
	"sync"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/launcher/controller"
	"teams/team"
)

// runInForeground runs a headless team that lasts only as long as this process, which is its
// controller. If this process is killed, the supervisor that is elected next ends the run.
func (l *launch) runInForeground(ctx context.Context, members []team.Member) (*StartResult, error) {
	teamStore := l.service.Store()
	logging.UseDirectory(teamStore.LogDir(), "launcher")
	controllerLease, err := teamStore.Leases().AcquireController(ctx)
	if err != nil {
		return nil, l.abort(ctx, err)
	}
	defer controllerLease.Release()
	if err := l.openPanes(ctx, members); err != nil {
		return nil, l.abort(ctx, err)
	}

	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	var workers sync.WaitGroup
	var controllerErr error
	var controllerOutcome *team.Outcome
	config := controller.Config{Roster: l.roster, Store: storeAdapter{teamStore}, Service: l.service, Panes: l.panes}
	config.RunMergeQueue = (&queueHost{service: l.service}).run
	config.Notify = notifier{l.service}.send
	workers.Go(func() {
		defer stop()
		controllerOutcome, controllerErr = controller.Run(runCtx, config)
	})
	startErr := l.waitForMembers(runCtx, members, l.callbacks.OnProgress)
	if errors.Is(startErr, context.Canceled) { // a start failure may be what ended the run, so read the statuses once more
		startErr = l.waitForMembers(runCtx, members, nil)
	}
	if startErr != nil && !errors.Is(startErr, context.Canceled) {
		stop()
		workers.Wait()
		return nil, l.abort(ctx, startErr)
	}
	workers.Wait()

	outcome := team.Outcome{Reason: "interrupted; `teams resume` continues the run", Code: errkind.Failed}
	switch {
	case controllerOutcome != nil:
		outcome = *controllerOutcome
	case controllerErr != nil:
		outcome = team.Outcome{Reason: controllerErr.Error(), Code: errkind.Failed}
	}
	result, err := l.end(ctx, outcome)
	if err == nil && l.roster.Run.ExitWhenDone {
		result.Outcome = result.verifySuccess(l.service)
	}
	var notifyErr error
	if err == nil {
		notifyErr = notifier{l.service}.sendEnd(context.WithoutCancel(ctx), result.Outcome)
	}
	return &StartResult{Service: l.service, Foreground: true, ShutdownResult: result, NotifyErr: notifyErr}, err
}
