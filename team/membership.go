package team

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"teams/internal/errkind"
	"teams/internal/pathutil"
)

var memberColors = [...]string{"blue", "green", "yellow", "purple", "orange", "pink", "cyan", "red"}

// AddMember validates member and appends it to the roster.
func (r *Roster) AddMember(member Member) error {
	name, err := NormalizeMemberName(member.Name)
	if err != nil {
		return err
	}
	if r.FindMember(name) != nil {
		return newDuplicateMemberError(name)
	}
	if len(r.Members) >= MaxMembers {
		return errkind.Usage.Errorf("a team has at most %d members", MaxMembers)
	}
	if err := CheckText("the brief of "+name, member.Brief); err != nil {
		return err
	}
	if !filepath.IsAbs(member.Dir) {
		member.Dir = filepath.Join(r.Project, member.Dir)
	}
	if info, err := os.Stat(member.Dir); err != nil || !info.IsDir() {
		return errkind.Usage.Errorf("member %s: there is no directory %s", name, member.Dir)
	}
	member.Dir = pathutil.Resolve(member.Dir)
	member.Name = name
	if err := r.placeMember(&member); err != nil {
		return err
	}
	if member.Worktree && !pathutil.IsWithin(r.Project, member.Dir) {
		return errkind.Usage.Errorf("member %s: a worktree cannot contain %s, which is outside the project", name, member.Dir)
	}
	member.Index = r.GetMemberIndex(name)
	member.Color = memberColors[len(r.Members)%len(memberColors)]
	member.JoinedAt = time.Now()
	member.Generation = 1
	r.Members = append(r.Members, member)
	return nil
}

func newDuplicateMemberError(name string) error {
	return errkind.Usage.Errorf("there is already a member named %q", name)
}

// ApplyDefaults returns member with its unset fields taken from the roster's Template.
func (r *Roster) ApplyDefaults(member Member) Member {
	member.Agent = cmp.Or(member.Agent, r.Template.Agent)
	r.applyRoleModel(&member)
	if member.Agent == r.Template.Agent { // models and arguments are specific to one agent
		member.Model = cmp.Or(member.Model, r.Template.Model)
		member.Args = r.Template.Args
	}
	if member.Fallbacks == nil {
		member.Fallbacks = r.inheritFallbacks(member)
	}
	member.Context = cmp.Or(member.Context, r.Template.Context)
	member.Dir = cmp.Or(member.Dir, r.Template.Dir)
	member.Worktree = member.Worktree || r.Template.Worktree
	return member
}

// RequestStop sets StopRequested on the member that input names and on its
// helpers. It returns all their names, and an event for each that changed.
func (r *Roster) RequestStop(actor, input string) (names []string, events []Event, err error) {
	target, err := r.ResolveMember(input)
	if err != nil {
		return nil, nil, err
	}
	if actor != System && !r.IsPrivileged(actor) && target.Parent != actor && target.Name != actor {
		return nil, nil, errkind.Denied.Errorf("only the lead and the user can stop %s", target.Name)
	}
	if target.Name == r.Lead && actor != User {
		return nil, nil, errkind.Denied.Errorf("only the user can stop the lead")
	}
	names = []string{target.Name}
	for _, member := range r.Members { // a helper always follows its parent in the roster
		if slices.Contains(names, member.Parent) {
			names = append(names, member.Name)
		}
	}
	for _, name := range names {
		if member := r.FindMember(name); !member.StopRequested {
			member.StopRequested = true
			events = append(events, Event{Kind: MemberStopRequested, By: actor, Member: name})
		}
	}
	return names, events, nil
}

// TransferLead makes the running member that input names the lead. It returns no
// event if that member is the lead already.
func (r *Roster) TransferLead(actor, input string, statuses Statuses) ([]Event, error) {
	member, err := r.ResolveMember(input)
	if err != nil {
		return nil, err
	}
	status := statuses[member.Name]
	switch {
	case !r.IsPrivileged(actor):
		return nil, errkind.Denied.Errorf("only the lead and the user can transfer the lead")
	case !status.State.IsRunning():
		return nil, errkind.Denied.Errorf("%s is %s and cannot lead; `teams spawn %[1]s` restarts it", member.Name, status.State)
	case actor != User && cmp.Or(status.Permission, member.Permission).MorePermissiveThan(r.MaxPermissionMode(actor, statuses)):
		return nil, errkind.Denied.Errorf(
			"%s has wider permissions than you, and new teammates would inherit them; only the user can make it the lead", member.Name)
	case member.Name == r.Lead:
		return nil, nil
	}
	r.Lead = member.Name
	member.Parent = ""
	return []Event{{Kind: LeadChanged, By: actor, Member: member.Name}}, nil
}
