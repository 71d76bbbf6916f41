// Package launcher plans, starts, resumes and ends teams. It also assembles the process that
// runs in each pane from the packages supervisor, controller and pane.
package launcher

import (
	"cmp"
	"context"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/permission"
	"teams/internal/service"
	"teams/internal/worktree"
	"teams/launcher/mode"
	"teams/settings"
	"teams/team"
)

// Request is a team as the user described it.
type Request struct {
	RunOptions
	HostOptions
	ConversationOptions
	Dir             string // the command's working directory
	Goal            string
	Name            string
	Preset          string
	File            string
	Members         []string // NAME or NAME=BRIEF
	Agent           string
	Model           string
	Fallbacks       []string // MODEL, AGENT or AGENT:MODEL
	Permission      string
	SkipPermissions bool     // --dangerously-skip-permissions
	Allow           []string // rules in Claude Code's syntax
	Worktrees       bool
	Setup           string
	Check           string
	Reviewer        string
	MaxMembers      int
	Args            []string
	OutputSchema    string // the path of a JSON Schema for the lead's answer
	// ConfirmTrust asks the user to trust a project's files. If it is nil, or the caller is
	// not the user, untrusted files are an error.
	ConfirmTrust func([]settings.TrustRequest) error

	roles *settings.RoleLoader // set by Prepare
}

// Plan is a request that has passed every check.
type Plan struct {
	Selection mode.Selection
	Name      string
	Spec      team.Spec
	Warnings  []string
	Options   RunOptions

	caller identity.Caller
}

// Prepare validates request, and writes nothing. Any caller may prepare a plan, but only the
// user's can be started. After an error of trust or of a member's program, it also returns the plan.
func Prepare(ctx context.Context, caller identity.Caller, request Request) (*Plan, error) {
	project := team.FindProjectRoot(request.Dir)
	projectSettings, selection, err := request.resolveMode(ctx, project, "")
	if err != nil {
		return nil, err
	}
	file, discoveredFile, err := request.loadTeamFile(project)
	if err != nil {
		return nil, err
	}
	request.roles, err = newRoleLoader(projectSettings, request.Dir, request.Args)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Selection: selection, Warnings: projectSettings.Warnings, Options: request.RunOptions, caller: caller}
	plan.Spec = team.Spec{Name: cmp.Or(request.Name, file.Name), Tasks: file.Tasks, Roster: team.Roster{
		Project:    project,
		Goal:       cmp.Or(request.Goal, file.Goal),
		Hooks:      settings.MergeHooks(projectSettings.Hooks(), file.Hooks),
		SpawnLimit: cmp.Or(request.MaxMembers, team.DefaultSpawnLimit),
		CacheTTL:   projectSettings.CacheTTL,
		Run:        request.buildRun(selection),
	}}
	roster := &plan.Spec.Roster
	roster.SkipPermissions = request.SkipPermissions
	roster.Allow, err = permission.AddAllowRules(file.Allow, request.Allow...)
	if err != nil {
		return nil, err
	}
	if err := request.buildRoster(roster, file, projectSettings.Permission); err != nil {
		return nil, err
	}
	roster.Notify = file.Notify
	if err := request.applyConversation(roster); err != nil {
		return nil, err
	}
	if err := plan.configureSetup(request, file); err != nil {
		return nil, err
	}
	if err := request.configureGates(roster, file); err != nil {
		return nil, err
	}
	if err := request.validateHostOptions(roster); err != nil {
		return nil, err
	}
	if err := applyOutputSchema(roster, request.OutputSchema); err != nil {
		return nil, err
	}
	plan.Name, err = service.ValidateSpec(ctx, &plan.Spec)
	if err != nil {
		return nil, file.AnnotateTaskError(err)
	}
	if roster.HasWorktrees() || request.Worktrees || len(request.Hosts) > 0 {
		warnings, err := worktree.CheckProject(ctx, project)
		if err != nil {
			return nil, err
		}
		plan.Warnings = append(plan.Warnings, warnings...)
		plan.Spec.SelectBranchPrefix = func(prefix string) string { return worktree.SelectBranchPrefix(ctx, project, prefix) }
	}
	trustRequests, err := collectTrustRequests(projectSettings, discoveredFile, project, listHeadlessDirectories(roster, roster.Members...))
	if err != nil {
		return plan, err
	}
	plan.Warnings = append(plan.Warnings, request.roles.Warnings...)
	roleRequests, err := request.roles.ListTrustRequests()
	if err != nil {
		return plan, err
	}
	if err := request.obtainTrust(caller, append(trustRequests, roleRequests...)); err != nil {
		return plan, err
	}
	if err := service.CheckHookPrograms(ctx, roster); err != nil {
		return plan, err
	}
	for index := range roster.Members {
		if err := validateMember(roster, &roster.Members[index]); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

func (r Request) obtainTrust(caller identity.Caller, requests []settings.TrustRequest) error {
	switch {
	case len(requests) == 0:
		return nil
	case r.ConfirmTrust == nil || !caller.IsUser():
		return NewUntrustedError(requests)
	}
	return r.ConfirmTrust(requests)
}

// loadTeamFile returns the team file to use, which is empty if there is none. discovered is
// the same file if the request did not name it, and otherwise nil.
func (r Request) loadTeamFile(project string) (file, discovered *settings.TeamFile, err error) {
	switch {
	case r.Preset != "" && r.File != "":
		return nil, nil, errkind.Usage.Errorf("give --preset or -f, not both")
	case r.Preset != "":
		file, err = settings.LoadPreset(r.Preset)
		return file, nil, err
	case r.File != "":
		file, err = settings.ReadTeamFile(r.File)
		return file, nil, err
	}
	path := settings.FindTeamFile(r.Dir, project)
	if path == "" {
		return &settings.TeamFile{}, nil, nil
	}
	file, err = settings.ReadTeamFile(path)
	return file, file, err
}
