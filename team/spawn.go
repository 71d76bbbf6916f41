package team

import (
	"cmp"
	"slices"

	"teams/internal/errkind"
	"teams/internal/pathutil"
)

// MemberValidator rejects a new member, with its defaults applied, that cannot start.
type MemberValidator func(*Roster, *Member) error

// Spawn adds requested to the roster on behalf of actor, and returns the stored
// members. The name of a stopped member restarts that member. After an error the
// roster must be discarded.
func (r *Roster) Spawn(actor string, requested []Member, statuses Statuses, validate MemberValidator) ([]Member, error) {
	if spawner := r.FindMember(actor); !r.IsPrivileged(actor) && (spawner == nil || !spawner.MaySpawn) {
		return nil, errkind.Denied.Errorf("only the lead, the user and members with maySpawn can start teammates; ask the lead")
	}
	runningCount := len(requested)
	for _, member := range r.Members {
		if statuses[member.Name].State.IsRunning() {
			runningCount++
		}
	}
	if actor != User && runningCount > r.SpawnLimit {
		return nil, errkind.Usage.Errorf(
			"that would make %d members, and the limit is %d; stop one first, or ask the user to raise --max-members", runningCount, r.SpawnLimit)
	}
	var spawned []Member
	for _, request := range requested {
		name, err := NormalizeMemberName(request.Name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(spawned, func(member Member) bool { return member.Name == name }) {
			return nil, newDuplicateMemberError(name)
		}
		request.Name = name
		if err := r.spawnMember(actor, request, statuses, validate); err != nil {
			return nil, err
		}
		spawned = append(spawned, *r.FindMember(name))
	}
	return spawned, nil
}

func (r *Roster) spawnMember(actor string, request Member, statuses Statuses, validate MemberValidator) error {
	maxMode := r.MaxPermissionMode(actor, statuses)
	previousGeneration := 0
	if existing := r.FindMember(request.Name); existing != nil {
		status := statuses[request.Name]
		if err := r.checkRespawn(actor, existing, status, maxMode); err != nil {
			return err
		}
		if !redefines(request, existing) {
			return restartMember(actor, existing, status, request.Brief)
		}
		hasStarted := status.SessionID != "" || status.Permission != "" || status.CanRestartAgent(*existing)
		if hasStarted || request.Name == r.Lead || actor != User && actor != existing.AddedBy {
			return errkind.Usage.Errorf(
				"%s restarts with its earlier configuration; give only its name and a brief, or choose another name", request.Name)
		}
		// It has no session to preserve, as after a mistyped spawn, so it is replaced.
		previousGeneration = existing.Generation
		request.Worktree = request.Worktree || existing.Worktree
		r.Members = slices.DeleteFunc(r.Members, func(member Member) bool { return member.Name == request.Name })
	}
	if request.Fork {
		var err error
		request, err = r.prepareFork(actor, request, statuses)
		if err != nil {
			return err
		}
	}
	placement, err := r.authorizePlacement(actor, request.Placement)
	if err != nil {
		return err
	}
	request.Placement = placement
	if err := r.AddMember(r.ApplyDefaults(request)); err != nil {
		return err
	}
	added := r.FindMember(request.Name)
	added.Generation += previousGeneration
	added.AddedBy = actor
	if !r.IsPrivileged(actor) {
		added.Parent = actor
		added.AssignedOnly = true
		if r.FindMember(actor).ReadOnly {
			added.SetReadOnly()
		}
	}
	if actor != User {
		if err := r.checkAgentSpawn(added, maxMode); err != nil {
			return err
		}
	}
	added.Permission = cmp.Or(added.Permission, maxMode)
	return cmp.Or(r.checkForkPlacement(added), validate(r, added))
}

func (r *Roster) checkRespawn(actor string, existing *Member, status ObservedStatus, maxMode PermissionMode) error {
	switch {
	case status.State.IsRunning():
		return newDuplicateMemberError(existing.Name)
	case !r.IsPrivileged(actor) && existing.Parent != actor:
		return errkind.Denied.Errorf("%s is not your helper; choose another name", existing.Name)
	case r.IsRemote(actor) && !existing.IsRemote():
		return r.checkLocalStart(actor)
	case actor != User && cmp.Or(status.Permission, existing.Permission).MorePermissiveThan(maxMode):
		return errkind.Denied.Errorf("%s has wider permissions than you; only the user can restart it", existing.Name)
	}
	return nil
}

// redefines reports whether request changes more of existing than its brief.
func redefines(request Member, existing *Member) bool {
	return request.Agent != "" && request.Agent != existing.Agent ||
		request.Command != nil && !slices.Equal(request.Command, existing.Command) ||
		request.Placement != Placement{} && request.Placement != existing.Placement ||
		request.Fork && !existing.Fork || request.Context != "" && request.Context != existing.Context ||
		request.Model != "" || request.Role.Name != "" || request.Dir != "" || request.Permission != "" || request.Env != nil
}

func restartMember(actor string, member *Member, status ObservedStatus, brief string) error {
	if status.CanRestartAgent(*member) { // its turn has failed, and its pane is open
		member.RestartRequestCount++
	} else {
		member.Generation++
	}
	member.StopRequested = false
	if brief != "" {
		member.Brief = brief
		member.AddedBy = actor
	}
	return CheckText("the brief of "+member.Name, brief)
}

// checkAgentSpawn rejects the settings that only the user may give a member.
func (r *Roster) checkAgentSpawn(member *Member, maxMode PermissionMode) error {
	switch {
	case member.Command != nil || member.Env != nil:
		return errkind.Denied.Errorf("only the user can give a member a command or an environment")
	case !pathutil.IsWithin(r.Project, member.Dir):
		return errkind.Denied.Errorf("only the user can give a member a directory outside the project")
	case member.Permission != "" && member.Permission.MorePermissiveThan(maxMode):
		return errkind.Denied.Errorf("the permission mode %s is wider than %s; only the user can grant it",
			member.Permission, cmp.Or(maxMode, Manual))
	}
	return nil
}
