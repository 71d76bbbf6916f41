package launcher

import (
	"fmt"
	"path/filepath"
	"strings"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/settings"
	"teams/team"
)

// TrustProject trusts the files of directory's project that need it, and returns them. Only the user may call it.
func TrustProject(caller identity.Caller, directory string) ([]settings.TrustRequest, error) {
	if err := caller.RequireUser("trust a project"); err != nil {
		return nil, err
	}
	requests, err := ListTrustRequests(directory)
	if err != nil {
		return nil, err
	}
	return requests, settings.GrantTrust(requests)
}

// ListTrustRequests returns the files of directory's project that need the user's trust.
func ListTrustRequests(directory string) ([]settings.TrustRequest, error) {
	project := team.FindProjectRoot(directory)
	projectSettings, err := settings.Load(project, "")
	if err != nil {
		return nil, err
	}
	_, discoveredFile, err := Request{Dir: directory}.loadTeamFile(project)
	if err != nil {
		return nil, err
	}
	directories := []string{directory}
	if discoveredFile != nil {
		for _, member := range discoveredFile.Members {
			directories = append(directories, filepath.Join(project, member.Dir))
		}
	}
	requests, err := collectTrustRequests(projectSettings, discoveredFile, project, directories)
	if err != nil {
		return nil, err
	}
	roleRequests, err := projectSettings.NewRoleLoader(directory).ListAllTrustRequests()
	return append(requests, roleRequests...), err
}

func collectTrustRequests(
	projectSettings *settings.Settings, discoveredFile *settings.TeamFile, project string, headlessDirectories []string,
) ([]settings.TrustRequest, error) {
	requests, err := projectSettings.ListTrustRequests(discoveredFile)
	if err != nil || len(headlessDirectories) == 0 {
		return requests, err
	}
	headlessRequests, err := settings.ListHeadlessTrustRequests(project, headlessDirectories...)
	return append(requests, headlessRequests...), err
}

// listHeadlessDirectories returns the directories of the members that would start without
// their agent's own trust dialog.
func listHeadlessDirectories(roster *team.Roster, members ...team.Member) (directories []string) {
	for _, member := range members {
		if member.Agent == team.Claude && roster.Run.Mode == backends.Headless {
			directories = append(directories, member.Dir)
		}
	}
	return directories
}

// checkMemberTrust covers a member that starts after `teams up` has asked for trust.
func checkMemberTrust(roster *team.Roster, member team.Member) error {
	directories := listHeadlessDirectories(roster, member)
	if len(directories) == 0 {
		return nil
	}
	requests, err := settings.ListHeadlessTrustRequests(roster.Project, directories...)
	if err == nil && len(requests) > 0 {
		return fmt.Errorf("%w in %s", NewUntrustedError(requests), member.Dir)
	}
	return err
}

// NewUntrustedError returns the refusal to start with files that the user has not trusted.
func NewUntrustedError(requests []settings.TrustRequest) error {
	return errkind.Denied.Errorf("%sreview the above, and if you agree run `teams trust`", DescribeTrustRequests(requests))
}

// DescribeTrustRequests lists the commands that each file would run, and the permissions that it would grant.
func DescribeTrustRequests(requests []settings.TrustRequest) string {
	var description strings.Builder
	for _, request := range requests {
		description.WriteString(request.Path + " needs your trust:\n  " + strings.Join(request.Lines, "\n  ") + "\n")
	}
	return description.String()
}
