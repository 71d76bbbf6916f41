package launcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"teams/backends"
	"teams/backends/inprocess"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/mode"
	"teams/launcher/pane"
	"teams/launcher/supervisor"
	"teams/team"
	"teams/team/store"
)

// StartCallbacks reports the progress of a start. Any of its functions may be nil.
type StartCallbacks struct {
	// OnModeSelected receives the mode of a team that is resumed.
	OnModeSelected func(mode.Selection)
	// OnTeamOpened is called once the team's files exist.
	OnTeamOpened func(*service.Service, *team.Roster)
	// OnProgress receives the members that are not ready yet.
	OnProgress func(waiting []string, total int)
}

// StartResult describes a team that was started.
type StartResult struct {
	Service *service.Service
	// Foreground means that the run has also ended, and that ShutdownResult is set.
	Foreground bool
	ShutdownResult
	// NotifyErr is the failure to notify the user of the end, which does not change the outcome.
	NotifyErr error
}

// launch is one run, in the process that starts it.
type launch struct {
	selection mode.Selection
	callbacks StartCallbacks
	isResume  bool
	detach    bool

	service   *service.Service
	roster    *team.Roster
	teamLease *store.Lease
	panes     *pane.Manager
}

// newLaunch fails if selection needs a terminal and there is none. It writes nothing.
func newLaunch(selection mode.Selection, options RunOptions, callbacks StartCallbacks) (*launch, error) {
	l := &launch{selection: selection, callbacks: callbacks, detach: options.Detach}
	if selection.Mode != backends.InProcess || options.Detach {
		return l, nil
	}
	return l, inprocess.CheckTerminal()
}

// Up starts the planned team. It returns once every member is ready or, for a foreground
// run, once the run has ended. A failed start leaves nothing but unmerged work.
func (p *Plan) Up(ctx context.Context, callbacks StartCallbacks) (*StartResult, error) {
	if err := p.caller.RequireUser("start a team"); err != nil {
		return nil, err
	}
	l, err := newLaunch(p.Selection, p.Options, callbacks)
	if err != nil {
		return nil, err
	}
	creation, err := service.CreateTeam(ctx, p.caller, &p.Spec)
	if err != nil {
		return nil, err
	}
	l.service = creation.Service
	l.teamLease = creation.Lease
	l.roster = &p.Spec.Roster
	result, err := l.start(ctx, l.roster.Members)
	if result != nil {
		return result, err
	}
	ctx = context.WithoutCancel(ctx)
	if unmerged := l.service.ListUnmergedWork(ctx, p.caller); len(unmerged) > 0 {
		return nil, fmt.Errorf("%w\n%s", err, strings.Join(unmerged, "\n"))
	}
	return nil, errors.Join(err, Remove(ctx, l.service, p.caller), creation.RestoreArchivedName(ctx))
}

// start opens the panes of members. If it returns no result, it has ended the run.
func (l *launch) start(ctx context.Context, members []team.Member) (*StartResult, error) {
	if l.callbacks.OnTeamOpened != nil {
		l.callbacks.OnTeamOpened(l.service, l.roster)
	}
	teamStore := l.service.Store()
	if l.selection.Mode == backends.InProcess {
		var err error
		if l.panes, err = pane.NewInProcessManager(teamStore, l.roster.Run, !l.detach); err != nil {
			return nil, l.abort(ctx, err)
		}
	} else {
		l.panes = pane.NewManager(teamStore, l.roster.Run, l.selection.NewBackend(teamStore, l.roster.Run.ID))
	}
	if l.roster.Run.Foreground {
		return l.runInForeground(ctx, members)
	}
	if err := l.openPanes(ctx, members); err != nil {
		return nil, l.abort(ctx, err)
	}
	if err := l.waitForMembers(ctx, members, l.callbacks.OnProgress); err != nil {
		return nil, l.abort(ctx, err)
	}
	ctx = context.WithoutCancel(ctx) // the team has started, whatever happens to this command
	configErr := l.service.WriteClaudeConfig(ctx, identity.System())
	l.teamLease.Release()
	// If every member has already exited, none could close the team while this process held its lease.
	_, closeErr := closeIfDead(ctx, l.service)
	return &StartResult{Service: l.service}, errors.Join(configErr, closeErr)
}

func (l *launch) openPanes(ctx context.Context, members []team.Member) error {
	if err := l.panes.PinExecutable(); err != nil {
		return fmt.Errorf("pin the teams executable: %w", err)
	}
	if err := l.service.PinHookScripts(ctx, identity.System(), l.roster); err != nil {
		return fmt.Errorf("copy the hook scripts: %w", err)
	}
	if err := l.panes.AdoptPane(ctx, l.roster); err != nil {
		return err
	}
	synced := make(chan error, 1)
	go func() { synced <- l.service.Store().Sync() }()
	if err := errors.Join(l.panes.Open(ctx, l.roster, members), <-synced); err != nil {
		return err
	}
	return l.panes.SaveSessionRef(ctx)
}

// waitForMembers waits until members are ready. A resumed team continues without a teammate
// that fails to start, which would otherwise keep the others from their work permanently.
func (l *launch) waitForMembers(ctx context.Context, members []team.Member, onProgress func([]string, int)) error {
	for {
		err := waitUntilReady(ctx, l.service.Store(), l.panes, members, onProgress)
		startErr, isStartError := errors.AsType[*supervisor.StartError](err)
		if !isStartError || !l.isResume || startErr.Member == l.roster.Lead || len(members) == 1 {
			return err
		}
		members = slices.DeleteFunc(slices.Clone(members), func(member team.Member) bool { return member.Name == startErr.Member })
	}
}

// abort ends a run that failed to start, and returns cause with any error of the shutdown.
func (l *launch) abort(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		cause = errors.New("interrupted while starting")
	}
	_, err := l.end(ctx, team.Outcome{Reason: cause.Error(), Code: errkind.Failed})
	return errors.Join(cause, err)
}

func (l *launch) end(ctx context.Context, outcome team.Outcome) (ShutdownResult, error) {
	ending := shutdown{service: l.service, caller: identity.System(), roster: l.roster, panes: l.panes, teamLease: l.teamLease}
	return ending.run(context.WithoutCancel(ctx), outcome)
}
