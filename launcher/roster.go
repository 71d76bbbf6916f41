package launcher

import (
	"cmp"
	"path/filepath"
	"strings"

	"teams/internal/errkind"
	"teams/settings"
	"teams/team"
)

// buildRoster sets the template, the lead and the members of roster.
func (r Request) buildRoster(roster *team.Roster, file *settings.TeamFile, settingsPermission team.PermissionMode) error {
	if r.MaxMembers < 0 || r.MaxMembers > team.MaxMembers {
		return errkind.Usage.Errorf("--max-members takes 1 to %d", team.MaxMembers)
	}
	roster.Template = team.Member{Agent: team.Claude, Model: r.Model, Args: r.Args, Dir: r.Dir, Worktree: r.Worktrees}
	if team.IsInheritModel(r.Model) {
		roster.Template.Model = ""
	}
	roster.Template.Context = file.Context
	if err := r.applyHostOptions(roster); err != nil {
		return err
	}
	if r.Agent != "" {
		agentKind, err := team.ParseAgent(r.Agent)
		if err != nil {
			return err
		}
		roster.Template.Agent = agentKind
	}
	for _, text := range r.Fallbacks {
		fallback, err := team.ParseFallback(text)
		if err != nil {
			return err
		}
		roster.Template.Fallbacks = append(roster.Template.Fallbacks, fallback)
	}
	lead, err := r.buildLead(file, roster.Template.Agent, settingsPermission)
	if err != nil {
		return err
	}
	roster.Template.Permission = lead.Permission

	var members []team.Member
	if !r.ExitWhenDone || roster.Goal != "" || file.Lead != nil {
		roster.Lead = lead.Name
		members = append(members, lead)
	}
	members = append(members, file.Members...)
	for _, argument := range r.Members {
		name, brief, _ := strings.Cut(argument, "=")
		members = append(members, team.Member{Name: name, Brief: brief})
	}
	if len(members) == 0 {
		return errkind.Usage.Errorf("there is nothing to run; give a goal, or a team file with members")
	}
	for _, member := range members {
		if err := r.addMember(roster, file, member); err != nil {
			return file.AnnotateMemberError(member.Name, err)
		}
	}
	if lead := roster.FindMember(roster.Lead); lead != nil && r.Agent == "" && lead.Command == nil && lead.Agent != roster.Template.Agent {
		// Later teammates use the lead's agent, which is known to be installed.
		roster.Template.Agent = lead.Agent
		roster.Template.Model = ""
		roster.Template.Args = nil
	}
	if r.MaxMembers > 0 && len(roster.Members) > r.MaxMembers {
		return errkind.Usage.Errorf("the team has %d members with its lead, and --max-members is %d", len(roster.Members), r.MaxMembers)
	}
	return nil
}

func (r Request) buildLead(file *settings.TeamFile, defaultAgent team.Agent, settingsPermission team.PermissionMode) (team.Member, error) {
	var lead team.Member
	if file.Lead != nil {
		lead = *file.Lead
	}
	lead.Name = cmp.Or(lead.Name, team.DefaultLeadName)
	applyMainAgent(&lead, defaultAgent, r.roles)
	if r.Model != "" && lead.Agent == "" {
		lead.Model = r.Model
	}
	flagPermission, err := r.parsePermission()
	if err != nil {
		return team.Member{}, err
	}
	lead.Permission = cmp.Or(flagPermission, lead.Permission, settingsPermission)
	if agentKind := cmp.Or(lead.Agent, defaultAgent); lead.Permission == "" && agentKind != team.Claude && agentKind != team.Command {
		lead.Permission = team.Manual // or a Claude Code teammate's own default could be more permissive than the lead's mode
	}
	return lead, nil
}

// parsePermission returns the permission mode that the flags select, or "" if they select none.
func (r Request) parsePermission() (team.PermissionMode, error) {
	if r.Permission == "" {
		if r.SkipPermissions {
			return team.Bypass, nil
		}
		return "", nil
	}
	permission, err := team.ParsePermissionMode(r.Permission)
	if err != nil {
		return "", err
	}
	if r.SkipPermissions && permission != team.Bypass {
		return "", errkind.Usage.Errorf("--dangerously-skip-permissions contradicts --permission-mode %s", permission)
	}
	return permission, nil
}

func (r Request) addMember(roster *team.Roster, file *settings.TeamFile, member team.Member) error {
	declaredWorktree := member.Worktree
	if err := r.roles.ApplyRole(&member); err != nil {
		return err
	}
	if member.Agent == team.Command && member.Dir == "" && r.File == "" {
		member.Dir = filepath.Dir(file.Path) // its relative paths must work from any directory in which the file is discovered
	}
	member = roster.ApplyDefaults(member)
	if member.Name == roster.Lead {
		member.Worktree = declaredWorktree // by default the lead works in the user's directory
	}
	member.Permission = cmp.Or(member.Permission, roster.Template.Permission.Inherited())
	return roster.AddMember(member)
}
