package launcher

import (
	"context"
	"errors"
	"slices"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/internal/worktree"
	"teams/launcher/controller"
	"teams/launcher/pane"
	"teams/team"
)

func readLiveRoster(ctx context.Context, svc *service.Service) (*team.Roster, error) {
	if !svc.Store().IsLive(ctx) {
		return nil, errkind.NotFound.Errorf("team %s is not running; `teams resume --team %[1]s` restarts it", svc.Name())
	}
	return svc.Store().ReadRoster()
}

// SpawnRequest is a member to spawn, with its agent and permission mode as typed.
type SpawnRequest struct {
	Member            team.Member
	Agent, Permission string
}

func (r SpawnRequest) parseMember() (team.Member, error) {
	member := r.Member
	var err error
	member.Context, err = team.ParseContextPolicy(string(member.Context))
	if err != nil {
		return team.Member{}, err
	}
	switch {
	case r.Agent != "":
		member.Agent, err = team.ParseAgent(r.Agent)
	case member.Command == nil:
	case member.Context != "":
		err = errkind.Usage.Errorf("context does not apply to a command member; omit it")
	case member.Model != "" || member.Role.Name != "" || r.Permission != "":
		err = errkind.Usage.Errorf("a model, a role or a permission mode does not apply to a command member; " +
			"omit it, or add --agent acp if the command is an ACP agent")
	default:
		member.Agent = team.Command
	}
	if err == nil && r.Permission != "" {
		member.Permission, err = team.ParsePermissionMode(r.Permission)
	}
	return member, err
}

// Spawn adds members to a running team. It returns before they have started; see WaitForStart.
func Spawn(ctx context.Context, svc *service.Service, caller identity.Caller, requests []SpawnRequest) ([]team.Member, error) {
	roster, err := readLiveRoster(ctx, svc)
	if err != nil {
		return nil, err
	}
	members := make([]team.Member, len(requests))
	for index, request := range requests {
		members[index], err = request.parseMember()
		if err != nil {
			return nil, err
		}
	}
	if err := applySpawnRoles(roster, members); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(members, func(member team.Member) bool { return member.Worktree || member.IsRemote() }) {
		if _, err := worktree.CheckProject(ctx, roster.Project); err != nil {
			return nil, err
		}
	}
	return spawnWithVariables(ctx, svc, caller, roster, members)
}

// Stop ends a member and its helpers. It returns their names, and describes the work that is kept in their worktrees.
func Stop(ctx context.Context, svc *service.Service, caller identity.Caller, memberName string) (stopped, keptWork []string, err error) {
	if _, err := readLiveRoster(ctx, svc); err != nil {
		return nil, nil, err
	}
	stopped, err = svc.RequestStop(ctx, caller, memberName)
	if err != nil {
		return nil, nil, err
	}
	roster, err := svc.Store().ReadRoster()
	if err != nil {
		return nil, nil, err
	}
	members := slices.DeleteFunc(slices.Clone(roster.Members), func(member team.Member) bool { return !slices.Contains(stopped, member.Name) })
	if err := waitForExit(ctx, pane.Connect(svc.Store(), roster.Run), members); err != nil {
		return nil, nil, err
	}
	var errs []error
	for _, member := range members {
		// The controller does this too, but the caller expects it to be done on return.
		taskIDs, releaseErr := svc.ReleaseMemberTasks(ctx, identity.System(), member.Name)
		if len(taskIDs) > 0 {
			notice := controller.DescribeStop(member.Name, taskIDs)
			logging.WarnOnError(svc.SendDeferredNotice(ctx, identity.System(), roster.EscalationTarget(member.Name), notice), "report stop")
		}
		keptPath, removeErr := svc.RemoveWorktreeIfClean(ctx, identity.System(), roster, member)
		if keptPath != "" {
			keptWork = append(keptWork, service.DescribeKeptWorktree(member.Name, keptPath))
		}
		errs = append(errs, releaseErr, removeErr)
	}
	// This fails if that was the last member, and the team has closed.
	logging.DebugOnError(svc.WriteClaudeConfig(ctx, identity.System()), "write config.json")
	return stopped, keptWork, errors.Join(errs...)
}

// Attach shows the user a running team or, if memberName is not empty, that member's pane.
func Attach(ctx context.Context, svc *service.Service, memberName string) error {
	roster, err := readLiveRoster(ctx, svc)
	if err != nil {
		return err
	}
	teamStore := svc.Store()
	if roster.Run.Mode == backends.InProcess { // its keys act as the user's
		if err := identity.ResolveWithoutTeam().RequireUser("attach to a team"); err != nil {
			return err
		}
	}
	var paneID backends.PaneID
	if memberName != "" {
		member, err := roster.ResolveMember(memberName)
		if err != nil {
			return err
		}
		if roster.Run.Mode != backends.InProcess && !teamStore.Leases().IsSupervisorRunning(member.Name) {
			return errkind.NotFound.Errorf("%s has no pane; `teams spawn %[1]s` restarts it", member.Name)
		}
		paneID = teamStore.Statuses().Read(member.Name).Pane
	}
	panes := pane.Connect(teamStore, roster.Run)
	if !panes.IsConnected() {
		return errkind.Unavailable.Errorf("team %s has no panes yet; try again once it has started", svc.Name())
	}
	return panes.Attach(ctx, paneID)
}
