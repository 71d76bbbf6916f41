package launcher

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"teams/backends"
	"teams/internal/agent"
	"teams/internal/desktop"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/internal/service"
	"teams/launcher/controller"
	"teams/launcher/mode"
	"teams/launcher/pane"
	"teams/launcher/remote"
	"teams/launcher/supervisor"
	"teams/launcher/supervisor/runner"
	"teams/settings"
	"teams/team"
	"teams/team/store"
)

const (
	// A failed member's pane is captured after captureInterval, in up to maxCaptureAttempts attempts.
	captureInterval    = 20 * time.Millisecond
	maxCaptureAttempts = 50
)

// Supervise is the command `teams pane SPEC`. It holds one member's lease, runs the member,
// and leaves none of the member's processes. It takes over the process's environment, signals and logger.
func Supervise(ctx context.Context, specPath string) error {
	// The terminal sends the member's Ctrl+C to this process too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGTERM)
	defer stop()
	go proc.ContinueAfterSuspension()

	spec, err := pane.ReadSpec(specPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // this is a second pane for the member, or the team has ended
	}
	if err != nil {
		return err
	}
	spec.ApplyEnv()
	teamStore := store.New(spec.Team)
	logging.UseDirectory(teamStore.LogDir(), "supervisor/"+spec.Member)
	memberLease, err := teamStore.Leases().AcquireMember(ctx, spec.Member)
	if err != nil {
		return err
	}
	defer memberLease.Release()
	teamLease, err := teamStore.Leases().AcquireTeam(ctx)
	if err != nil {
		return err
	}
	roster, err := teamStore.ReadRoster()
	if err != nil {
		teamLease.Release()
		return err
	}
	member := roster.FindMember(spec.Member)
	isCurrentRun := roster.Run.ID == spec.RunID && roster.Run.ClosedAt.IsZero()
	if member == nil || !isCurrentRun || teamStore.Statuses().Read(member.Name).Generation >= member.Generation {
		teamLease.Release()
		return nil
	}
	svc := service.New(teamStore)
	err = superviseMember(ctx, svc, roster, *member)
	teamLease.Release()
	_, closeErr := closeIfDead(context.WithoutCancel(ctx), svc)
	return errors.Join(err, closeErr)
}

// superviseMember connects a supervisor and a controller to this process and the team's files.
func superviseMember(ctx context.Context, svc *service.Service, roster *team.Roster, member team.Member) error {
	teamStore := svc.Store()
	panes := pane.Connect(teamStore, roster.Run)
	env, envErr := panes.ExpandEnv(member)
	member.Env = env // only this copy has the values
	paneID := mode.GetOwnPaneID(roster.Run.Mode, member.Name)
	adoption := roster.Run.Adoption
	if adoption.Includes(member.Name) && adoption.Pane != "" {
		paneID = adoption.Pane
	}
	closeLog := openMemberLog(teamStore, roster, member)
	defer closeLog()
	releasePorts := exportMemberPorts(teamStore, roster, member.Name)
	defer releasePorts()
	stopConflictWatcher := startConflictWatcher(ctx, svc, roster, member)
	defer stopConflictWatcher()
	queue := &queueHost{service: svc}
	taskUsage := svc.NewTaskUsageRecorder(member.Name)
	defer taskUsage.Flush()
	memberSupervisor, err := supervisor.New(supervisor.Config{
		TeamName: teamStore.Name,
		Roster:   roster,
		Member:   member,
		PID:      os.Getpid(),
		Pane:     paneID,
		Store:    storeAdapter{teamStore},
		Service:  svc,
		RunMember: func(ctx context.Context, session runner.MemberSession) error {
			defer closeLog()
			if envErr != nil {
				return envErr
			}
			if member.IsRemote() {
				return remote.RunMember(ctx, buildRemoteConfig(svc, panes, roster, member), session)
			}
			config := queue.protectChecks(buildRunnerConfig(teamStore, panes, roster.Run, member))
			if adoption.Includes(member.Name) {
				return runAdoptedMember(ctx, svc, adoption, config, session)
			}
			return runner.Run(ctx, config, session)
		},
		RunController: func(ctx context.Context) {
			controller.RunWhenElected(ctx, controller.Config{
				Roster: roster, Store: storeAdapter{teamStore}, Service: svc, Panes: panes, RunMergeQueue: queue.run,
				Notify: notifier{svc}.send,
			})
		},
		CaptureOutput: func(ctx context.Context) string { return captureOwnOutput(ctx, teamStore, roster.Run, paneID) },
		LoadPolicy: func(roster *team.Roster, agentKind team.Agent) (*team.Policy, error) {
			current := member
			current.Agent = agentKind
			return settings.LoadPolicy(roster, current, teamStore.WorkDir(roster, member))
		},
		IsProjectTrusted: func() bool { return settings.IsTrustedInClaudeCode(roster.Project) },
		RingBell:         func() { desktop.WriteToDevice(desktop.ControllingTerminal, "\a") },
		RecordTaskUsage:  taskUsage.Record,
		RecordTranscript: func(agentKind team.Agent, entries []team.TranscriptEntry) {
			recordTranscript(teamStore, roster.Run, member.Name, agentKind, entries)
		},
	})
	panes.RemoveSpec(member.Name) // after the first status is written; see the controller's needsPane
	if err != nil {
		return err
	}
	panes.TrackOwnProcesses(ctx)
	return memberSupervisor.Run(ctx)
}

// openMemberLog bounds the log of a headless member. The output of a foreground run's command
// lead is the run's answer, so it is kept whole.
func openMemberLog(teamStore *store.Store, roster *team.Roster, member team.Member) (closeLog func()) {
	isAnswer := roster.Run.Foreground && member.Name == roster.Lead && member.Agent == team.Command
	if roster.Run.Mode != backends.Headless || isAnswer {
		return func() {}
	}
	stop, err := pane.RedirectToRotatingLog(teamStore, member.Name)
	if err != nil {
		logging.WarnOnError(err, "redirect member output")
		return func() {}
	}
	return stop
}

func buildRunnerConfig(teamStore *store.Store, panes *pane.Manager, run team.Run, member team.Member) runner.Config {
	env := pane.AddExecutableToPath(append(agent.BuildEnv(member), panes.BuildMemberEnv(member.Name)...), teamStore)
	return runner.Config{
		TeamName:          teamStore.Name,
		Member:            member,
		Adapter:           GetAdapter(member.Agent),
		GetAdapter:        GetAdapter,
		Headless:          run.Mode == backends.Headless,
		Env:               env,
		MCPCommand:        []string{pane.GetExecutablePath(teamStore), "mcp"},
		MCPEnv:            append(panes.BuildMemberEnv(member.Name), "HOME="+os.Getenv("HOME"), "PATH="+agent.Getenv(env, "PATH")),
		RuntimeDirPattern: panes.GetRuntimeDirPattern(),
		ListProcesses:     func() []int { return panes.ListOwnProcesses(member.Name) },
		TerminateProcesses: func(gracePeriod time.Duration) {
			proc.Terminate(func() []int { return panes.ListOwnProcesses(member.Name) }, gracePeriod)
		},
	}
}

// captureOwnOutput returns the last lines of this supervisor's pane.
func captureOwnOutput(ctx context.Context, teamStore *store.Store, run team.Run, paneID backends.PaneID) string {
	panes := pane.Connect(teamStore, run) // not the controller's, which runs concurrently
	// The terminal may not have read the last output yet, and `teams up` may not have stored the SessionRef.
	for range maxCaptureAttempts {
		select {
		case <-time.After(captureInterval):
		case <-ctx.Done():
			return ""
		}
		if panes.IsConnected() {
			return panes.CaptureOutput(ctx, paneID)
		}
	}
	return ""
}
