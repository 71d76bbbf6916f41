package launcher

import (
	"cmp"
	"os"
	"strings"

	"teams/internal/logging"
	"teams/settings"
	"teams/team"
	"teams/team/store"
)

// configureSetup sets the team's setup command. The flag takes precedence over file.
func (p *Plan) configureSetup(request Request, file *settings.TeamFile) error {
	roster := &p.Spec.Roster
	roster.Setup = strings.TrimSpace(cmp.Or(request.Setup, file.Setup))
	if roster.Setup != "" && !roster.HasWorktrees() && !roster.Template.Worktree && len(roster.Hosts) == 0 {
		p.Warnings = append(p.Warnings, "the setup command runs only in new worktrees, and no member has one; add --worktrees")
	}
	return team.CheckText("the setup command", roster.Setup)
}

// exportMemberPorts reserves the ports of memberName until release is called, and adds them
// and its index to this process's environment, which the member inherits.
func exportMemberPorts(teamStore *store.Store, roster *team.Roster, memberName string) (release func()) {
	reservation, err := teamStore.ReservePorts(memberName)
	if err != nil { // most members need no port
		logging.WarnOnError(err, "reserve ports")
		return func() {}
	}
	for _, pair := range roster.BuildIndexEnv(memberName, reservation.FirstPort) {
		key, value, _ := strings.Cut(pair, "=")
		logging.WarnOnError(os.Setenv(key, value), "set environment variable")
	}
	return reservation.Release
}
