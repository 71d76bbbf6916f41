package launcher

import (
	"cmp"
	"log/slog"
	"slices"

	"teams/settings"
	"teams/team"
)

// newRoleLoader returns the loader for a team whose members start in directory with the agent arguments args.
// It adds the plugins that args name to projectSettings.
func newRoleLoader(projectSettings *settings.Settings, directory string, args []string) (*settings.RoleLoader, error) {
	if err := projectSettings.AddCommandLinePlugins(args, directory); err != nil {
		return nil, err
	}
	return projectSettings.NewRoleLoader(directory), nil
}

// applyMainAgent gives a Claude Code lead that has no role the one that the "agent" setting names.
func applyMainAgent(lead *team.Member, defaultAgent team.Agent, roles *settings.RoleLoader) {
	if lead.Role.Name == "" && cmp.Or(lead.Agent, defaultAgent) == team.Claude {
		lead.Role.Name = roles.GetMainAgent()
	}
}

// applySpawnRoles resolves the roles of members, which are about to join roster. It refuses a role that needs trust.
func applySpawnRoles(roster *team.Roster, members []team.Member) error {
	if !slices.ContainsFunc(members, func(member team.Member) bool { return member.Role.Name != "" }) {
		return nil
	}
	projectSettings, err := settings.Load(roster.Project, string(roster.Run.Mode))
	if err != nil {
		return err
	}
	roles, err := newRoleLoader(projectSettings, roster.Template.Dir, roster.Template.Args)
	if err != nil {
		return err
	}
	for index := range members {
		if err := roles.ApplyRole(&members[index]); err != nil {
			return err
		}
	}
	for _, warning := range roles.Warnings {
		slog.Warn("apply role", "warning", warning)
	}
	requests, err := roles.ListTrustRequests()
	if err == nil && len(requests) > 0 {
		return NewUntrustedError(requests)
	}
	return err
}
