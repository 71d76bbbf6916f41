package cli

import (
	"bytes"
	"context"
	"os"
	"sync"
	"time"

	"teams/internal/dashboard"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/remotecmd"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// allTeamsDebounce limits the rate at which every team is read again.
const allTeamsDebounce = 200 * time.Millisecond

// runStatusForAllTeams is `status --all`.
func (a *app) runStatusForAllTeams(ctx context.Context, watch bool) error {
	switch {
	case remotecmd.IsForwarded():
		return errkind.Denied.Errorf("--all is not available to a member on another host")
	case a.teamName != "":
		return errkind.Usage.Errorf("--all conflicts with --team")
	case watch && a.isInteractive():
		return runAllTeamsDashboard(ctx)
	}
	var previousStatus []byte
	printIfChanged := func(views []*team.View) error {
		status, err := a.renderAllTeams(views)
		if err != nil || bytes.Equal(status, previousStatus) {
			return err
		}
		previousStatus = status
		_, err = os.Stdout.Write(status)
		return err
	}
	if watch {
		ctx, stopSignals := withInterrupt(ctx)
		defer stopSignals()
		return watchAllTeams(ctx, printIfChanged)
	}
	teamStores, err := store.ListOpen()
	if err != nil {
		return err
	}
	return printIfChanged(readLiveViews(ctx, teamStores))
}

func (a *app) renderAllTeams(views []*team.View) ([]byte, error) {
	var output bytes.Buffer
	var err error
	if a.jsonOutput {
		err = writeJSON(&output, views)
	} else {
		err = dashboard.WriteAllTeams(&output, views, isColorEnabled(), getOutputWidth())
	}
	return output.Bytes(), err
}

// readLiveViews omits a team that cannot be read, so that it does not hide the others.
func readLiveViews(ctx context.Context, teamStores []*store.Store) (views []*team.View) {
	caller := identity.ResolveWithoutTeam()
	for _, teamStore := range teamStores {
		view, err := service.New(teamStore).GetView(ctx, caller)
		logging.WarnOnError(err, "read team", "team", teamStore.Name)
		if view != nil && view.Live {
			views = append(views, view)
		}
	}
	return views
}

// watchAllTeams passes the views of the live teams to onChange, now and after each change, until ctx is done.
func watchAllTeams(ctx context.Context, onChange func([]*team.View) error) error {
	watcher, err := store.WatchOpenTeams()
	if err != nil {
		return err
	}
	defer watcher.Close()
	for ctx.Err() == nil {
		teamStores, err := watcher.List(ctx)
		if err != nil {
			return err
		}
		if err := onChange(readLiveViews(ctx, teamStores)); err != nil {
			return err
		}
		watcher.Wait(ctx)
		sleepUnlessDone(ctx, allTeamsDebounce)
	}
	return nil
}

// runAllTeamsDashboard alternates between the list of teams and the dashboard of the one that the user opens.
func runAllTeamsDashboard(ctx context.Context) error {
	for {
		name, err := selectTeam(ctx)
		if err != nil || name == "" {
			return err
		}
		teamStore, err := store.Open(name)
		if err != nil {
			return err
		}
		if err := runDashboard(ctx, service.New(teamStore), identity.ResolveWithoutTeam()); err != nil {
			return err
		}
	}
}

func selectTeam(ctx context.Context) (string, error) {
	ctx, stopSignals := withInterrupt(ctx)
	defer stopSignals()
	ctx, cancel := context.WithCancel(ctx)
	updates := make(chan []*team.View)
	var watchErr error
	var watching sync.WaitGroup
	watching.Go(func() {
		defer close(updates)
		watchErr = watchAllTeams(ctx, func(views []*team.View) error {
			select {
			case updates <- views:
			case <-ctx.Done():
			}
			return nil
		})
	})
	name, err := dashboard.RunAllTeams(ctx, updates, dashboard.Options{In: os.Stdin, Out: os.Stdout})
	cancel()
	watching.Wait()
	if err != nil {
		return "", err
	}
	return name, watchErr
}
