package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/remoteclone"
	"teams/internal/remotecmd"
	"teams/internal/resumable"
	"teams/internal/rpc"
	"teams/internal/service"
	"teams/launcher/runtime"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

const (
	// stopTimeout is how long a host has to confirm that its member has stopped.
	stopTimeout = runner.ExitGracePeriod + runner.SignalGracePeriod + 3*time.Second
	// saveTimeout bounds the last fetch of the member's work, and removeTimeout the deletion of its pod or container.
	saveTimeout   = 45 * time.Second
	removeTimeout = 20 * time.Second
	// unreachableRemoveTimeout replaces removeTimeout for an unreachable host, whose pod ends by itself.
	unreachableRemoveTimeout = 3 * time.Second
	// ShutdownTimeout is how much longer than a local member a remote one may take to stop.
	ShutdownTimeout = saveTimeout + removeTimeout
)

// Config is one remote member, on the launching machine.
type Config struct {
	Service *service.Service
	Roster  *team.Roster
	Member  team.Member
	// SharedDir is runtime.Spec.SharedDir. It is created if it is missing.
	SharedDir string
	// Commands runs the member's `teams` commands.
	Commands remotecmd.Server
	// Env holds the KEY=value pairs that teams itself sets for the member. They contain no secret.
	Env []string
}

func (c Config) newRuntime() (runtime.Runtime, error) {
	spec := runtime.Spec{Placement: c.Member.Placement, RunID: c.Roster.Run.ID, Member: c.Member.Name, SharedDir: c.SharedDir}
	for _, member := range c.Roster.Members {
		if member.Name == c.Member.Name {
			break
		}
		if member.Host == c.Member.Host {
			spec.MemberIndex++
		}
	}
	return runtime.New(spec)
}

// Validate returns an error if member cannot start, as far as that is known without contacting its host.
func Validate(roster *team.Roster, member team.Member) error {
	_, runtimeErr := Config{Roster: roster, Member: member}.newRuntime()
	_, envErr := resolveEnv(roster, member)
	_, leaseErr := runtime.ReadDurationVar(leaseVar, defaultLease)
	return cmp.Or(runtimeErr, envErr, leaseErr)
}

// resolveEnv returns the only variables that are copied to member's host. The value ${NAME},
// or $NAME of the variable's own name, is replaced by that variable of this process.
func resolveEnv(roster *team.Roster, member team.Member) (map[string]string, error) {
	env := map[string]string{}
	sourceNames := map[string]string{}
	for _, name := range roster.HostEnv {
		sourceNames[name] = name
	}
	for name, value := range member.Env {
		switch reference := regexp.MustCompile(`^\$\{(\w+)\}$`).FindStringSubmatch(value); {
		case value == "$"+name:
			sourceNames[name] = name
		case reference != nil:
			sourceNames[name] = reference[1]
		default:
			delete(sourceNames, name)
			env[name] = value
		}
	}
	for name, sourceName := range sourceNames {
		value, isSet := os.LookupEnv(sourceName)
		if !isSet {
			return nil, errkind.Usage.Errorf("its env names the variable %.80q, which is not set; export it", sourceName)
		}
		env[name] = value
	}
	return env, nil
}

// memberProxy is the launching machine's side of one remote member.
type memberProxy struct {
	Config
	host     runtime.Runtime
	terminal localTerminal
}

func newMemberProxy(config Config) (*memberProxy, error) {
	host, err := config.newRuntime()
	if err != nil {
		return nil, err
	}
	proxy := &memberProxy{Config: config, host: host}
	proxy.terminal.isHeadless = config.Roster.Run.Mode == backends.Headless
	return proxy, ensurePrivateDir(config.SharedDir)
}

// RunMember is runner.Run for a member on another host. It replaces a pod, container or process
// that is lost. When it returns, the member's work is on a local branch, unless the host is unreachable.
func RunMember(ctx context.Context, config Config, session runner.MemberSession) error {
	proxy, err := newMemberProxy(config)
	if err != nil {
		return err
	}
	guarded := &guardedSession{MemberSession: session, allowsBypass: config.Member.Permission == team.Bypass}
	for replacementCount := 0; ; replacementCount++ {
		err := proxy.withSession(ctx, guarded, func(current *proxySession) error { return current.runMember(ctx) })
		isLost := errors.Is(err, runtime.ErrNoSession) || errors.Is(err, errEvicted)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if !isLost || replacementCount == runner.MaxRestarts {
			return fmt.Errorf("on %s: %w", config.Member.Host, err)
		}
		if err := proxy.prepareReplacement(ctx, session, err); err != nil {
			return err
		}
	}
}

// Recover cleans up after a member whose supervisor was killed, if there was one: it stops the member, fetches its
// work and deletes its pod or container. Without it, the host does all but the fetch after the lease.
func Recover(ctx context.Context, config Config) error {
	if _, err := os.Lstat(config.getCloneSocketLink()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	proxy, err := newMemberProxy(config)
	if err != nil {
		return err
	}
	isRunning, err := proxy.host.IsRunning(ctx)
	if !isRunning || err != nil {
		return cmp.Or(err, proxy.host.Remove(ctx))
	}
	return proxy.withSession(ctx, nil, func(*proxySession) error { return nil })
}

func (p *memberProxy) prepareReplacement(ctx context.Context, session runner.MemberSession, cause error) error {
	if p.Member.Agent == team.Command { // it starts from the beginning, unlike an agent
		if _, err := p.Service.ReleaseMemberTasks(ctx, identity.System(), p.Member.Name); err != nil {
			return err
		}
	}
	return session.ReportEvent(ctx, runner.AgentEvent{Kind: runner.ProcessCrashed, Reason: cause.Error()})
}

func (p *memberProxy) reportWarning(ctx context.Context, predicate string) {
	p.Service.ReportWarning(ctx, identity.System(), fmt.Sprintf("%s, on %s, %s", p.Member.Name, p.Member.Host, predicate))
}

// proxySession is one session with the member's host.
type proxySession struct {
	*memberProxy
	link    *link
	gateway *remoteclone.Gateway
	clone   *remoteclone.Client
}

// withSession starts the host, calls action, fetches the member's work and removes the host. memberSession may be nil.
func (p *memberProxy) withSession(ctx context.Context, memberSession runner.MemberSession, action func(*proxySession) error) (err error) {
	cleanupCtx := context.WithoutCancel(ctx)
	defer func() { p.removeHost(cleanupCtx, err) }()
	spec, err := p.buildMemberSpec(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(p.getCloneSocketLink()), os.Symlink(p.getCloneSocketPath(), p.getCloneSocketLink())); err != nil {
		return err
	}
	if err := p.host.Start(ctx); err != nil {
		return err
	}
	session, err := openLink(ctx, p.host, p.SharedDir, func(predicate string) { p.reportWarning(cleanupCtx, predicate) })
	if err != nil {
		return err
	}
	gateway := &remoteclone.Gateway{Host: session.Peer, Repo: p.Service.Repo(p.Roster)}
	current := &proxySession{memberProxy: p, link: session, gateway: gateway, clone: remoteclone.NewClient(gateway, p.Member.Name)}
	server := rpc.NewServer()
	server.Register[remoteclone.Source](gateway)
	if memberSession != nil {
		server.Register(memberSession)
		server.RegisterStream(commandStream, p.Commands.Serve)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer session.close()
	serving.Go(func() { server.Serve(cleanupCtx, session.Peer) })
	if err := session.Invoke(ctx, "Prepare", spec); err != nil {
		return session.explainError(err)
	}
	err = session.explainError(action(current))
	current.saveFinalWork(cleanupCtx)
	return err
}

func (p *memberProxy) removeHost(ctx context.Context, sessionErr error) {
	timeout := removeTimeout
	if errors.Is(sessionErr, resumable.ErrLeaseExpired) || errors.Is(sessionErr, errStopUnconfirmed) {
		timeout = unreachableRemoveTimeout
	}
	removeCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := p.host.Remove(removeCtx)
	if err == nil {
		err = os.RemoveAll(p.getCloneSocketLink())
	}
	logging.WarnOnError(err, "remove pod or container") // Recover repeats it when the run ends
}

func (p *memberProxy) buildMemberSpec(ctx context.Context) (memberSpec, error) {
	hostname, err := os.Hostname()
	logging.WarnOnError(err, "read hostname")
	spec := memberSpec{
		TeamName:     p.Service.Name(),
		Member:       p.Member,
		Env:          p.Env,
		ProjectKey:   formatKey(hostname, p.Roster.Project),
		TeamKey:      formatKey(p.Roster.Project, p.Roster.BranchPrefix, p.Roster.CreatedAt.UTC().String()),
		Setup:        p.Roster.Setup,
		BranchPrefix: p.Roster.BranchPrefix + "/" + p.Member.Name,
		Terminal:     p.terminal.readSize(),
	}
	if p.host.IsEphemeral() {
		spec.ProjectKey = "project" // a fixed path, which an image can mark as trusted for its agent
	}
	spec.Member.PodTemplate = ""
	var dirErr, envErr, cloneErr error
	spec.Member.Dir, dirErr = filepath.Rel(p.Roster.Project, p.Member.Dir)
	spec.Member.Env, envErr = resolveEnv(p.Roster, p.Member)
	spec.Clone, cloneErr = p.Service.Repo(p.Roster).ReadCloneConfig(ctx)
	return spec, cmp.Or(dirErr, envErr, cloneErr)
}

// formatKey returns a file name that identifies parts.
func formatKey(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:6])
}

var errStopUnconfirmed = errors.New("the host did not respond, and stops the member when its lease expires")

// runMember runs the member until it exits or ctx is cancelled, and fetches its work at intervals.
func (s *proxySession) runMember(ctx context.Context) error {
	stopServing, err := s.serveClone(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	defer stopServing()
	var workers sync.WaitGroup
	defer workers.Wait()
	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	workers.Go(func() { logging.WarnOnError(s.terminal.relay(runCtx, s.link), "relay terminal") })
	workers.Go(func() { s.saveAtIntervals(runCtx) })
	workers.Go(func() {
		select {
		case <-ctx.Done():
		case <-runCtx.Done():
			return
		}
		timeout := time.AfterFunc(stopTimeout, func() { s.link.conn.Abort(errStopUnconfirmed) })
		defer timeout.Stop()
		logging.DebugOnError(s.link.Invoke(runCtx, "Stop"), "stop remote member")
		<-runCtx.Done()
	})
	result, err := s.link.Call[runResult](runCtx, "Run")
	if result.IsEvicted {
		return errEvicted
	}
	return err
}
