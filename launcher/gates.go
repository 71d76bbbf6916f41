package launcher

import (
	"cmp"
	"strings"

	"teams/settings"
	"teams/team"
)

// configureGates sets the team's check, checkJobs and reviewer. The flags take precedence over file.
func (r Request) configureGates(roster *team.Roster, file *settings.TeamFile) (err error) {
	roster.Check = strings.TrimSpace(cmp.Or(r.Check, file.Check))
	roster.CheckJobs = file.CheckJobs
	if err := team.CheckText("the check", roster.Check); err != nil {
		return err
	}
	if r.Reviewer != "" {
		roster.Reviewer, err = roster.ResolveReviewer(r.Reviewer)
		return err
	}
	roster.Reviewer, err = file.ResolveReviewer(roster)
	return err
}
