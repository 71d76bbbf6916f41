package launcher

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"teams/internal/logging"
	"teams/internal/remotecmd"
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/launcher/remote"
	"teams/team"
)

// recoveryTimeout bounds the cleanup of the hosts of killed supervisors.
const recoveryTimeout = 25 * time.Second

// ServeRemote is the command `teams remote ARGS`, which runs on a member's host.
func ServeRemote(ctx context.Context, args []string) error {
	return remote.Serve(ctx, args, GetAdapter)
}

func buildRemoteConfig(svc *service.Service, panes *pane.Manager, roster *team.Roster, member team.Member) remote.Config {
	teamStore := svc.Store()
	env := []string{team.TeamVar + "=" + teamStore.Name, team.MemberVar + "=" + member.Name}
	env = append(env, roster.BuildIndexEnv(member.Name, teamStore.ReadPort(member.Name))...)
	if terminalType := os.Getenv("TERM"); terminalType != "" {
		env = append(env, "TERM="+terminalType)
	}
	return remote.Config{
		Service:   svc,
		Roster:    roster,
		Member:    member,
		SharedDir: strings.TrimSuffix(panes.GetRuntimeDirPattern(), "*") + "hosts",
		Env:       env,
		Commands: remotecmd.Server{
			Executable: pane.GetExecutablePath(teamStore),
			Dir:        member.Dir,
			Env:        append(os.Environ(), panes.BuildMemberEnv(member.Name)...),
		},
	}
}

// recoverRemoteMembers ends the sessions that the killed supervisors of roster's run have left on their hosts.
func recoverRemoteMembers(ctx context.Context, svc *service.Service, panes *pane.Manager, roster *team.Roster) {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	var recoveries sync.WaitGroup
	defer recoveries.Wait()
	for _, member := range roster.Members {
		if !member.IsRemote() {
			continue
		}
		recoveries.Go(func() {
			logging.WarnOnError(remote.Recover(ctx, buildRemoteConfig(svc, panes, roster, member)), "end remote session", "member", member.Name)
		})
	}
}
