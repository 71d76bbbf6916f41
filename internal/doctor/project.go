package doctor

import (
	"context"
	"fmt"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/launcher"
	"teams/settings"
	"teams/team"
)

// projectConfig is the configuration that `teams up` would load. A missing or invalid part is nil.
type projectConfig struct {
	directory, modeFlag string
	settings            *settings.Settings
	settingsErr         error
	teamFile            *settings.TeamFile
	teamFileErr         error
}

func loadProjectConfig(directory, modeFlag string) *projectConfig {
	config := &projectConfig{directory: directory, modeFlag: modeFlag}
	projectRoot := team.FindProjectRoot(directory)
	config.settings, config.settingsErr = settings.Load(projectRoot, modeFlag)
	if path := settings.FindTeamFile(directory, projectRoot); path != "" {
		config.teamFile, config.teamFileErr = settings.ReadTeamFile(path)
	}
	if config.teamFileErr != nil {
		config.teamFile = nil
	}
	return config
}

// requiredAgents lists the agents that the project's team would run.
type requiredAgents struct {
	explicit    []team.Agent
	usesDefault bool // a member specifies neither an agent nor a command
}

func (c *projectConfig) listRequiredAgents() requiredAgents {
	members := []team.Member{{}} // the default lead
	if c.teamFile != nil {
		if c.teamFile.Lead != nil {
			members[0] = *c.teamFile.Lead
		}
		members = append(members, c.teamFile.Members...)
	}
	var required requiredAgents
	for _, member := range members {
		switch {
		case len(member.Command) > 0:
		case member.Agent == "":
			required.usesDefault = true
		default:
			required.explicit = append(required.explicit, member.Agent)
		}
	}
	return required
}

func (c *projectConfig) checkTeamFile() Check {
	switch {
	case c.teamFileErr != nil:
		return newFailedCheck("team file", Problem, c.teamFileErr, "correct that file; `teams init --schema` describes its keys")
	case c.teamFile == nil:
		return newPassedCheck("team file", "none, and none is needed")
	}
	detail := fmt.Sprintf("%s, with %d teammate(s) and %d task(s)", c.teamFile.Path, len(c.teamFile.Members), len(c.teamFile.Tasks))
	return newPassedCheck("team file", detail)
}

func (c *projectConfig) checkSettings() []Check {
	if c.settingsErr != nil {
		return []Check{newFailedCheck("settings", Problem, c.settingsErr, "correct that file")}
	}
	var checks []Check
	if err := c.settings.CheckEnabled(); err != nil {
		checks = append(checks, newFailedCheck("settings", Problem, err, "enable teams"))
	}
	for _, warning := range c.settings.Warnings {
		checks = append(checks, Check{Name: "hook", Status: Warning, Detail: warning, Fix: "change or remove that hook"})
	}
	return append(checks, c.checkTrust()...)
}

func (c *projectConfig) checkTrust() []Check {
	requests, err := c.settings.ListTrustRequests(c.teamFile)
	if err != nil {
		return []Check{newFailedCheck("trust", Problem, err, "correct or remove that file, then run `teams trust` again")}
	}
	if len(requests) == 0 {
		return []Check{newPassedCheck("trust", "nothing is untrusted")}
	}
	var checks []Check
	for _, request := range requests {
		detail := strings.TrimSpace(launcher.DescribeTrustRequests([]settings.TrustRequest{request}))
		checks = append(checks, Check{Name: "trust", Status: Warning, Detail: detail, Fix: "review it, and run `teams trust` to accept it"})
	}
	return checks
}

// checkDryRun plans a team as `teams up` would, to find the errors that the other checks miss.
func (c *projectConfig) checkDryRun(ctx context.Context, caller identity.Caller, agentName string) []Check {
	plan, err := launcher.Prepare(ctx, caller, launcher.Request{
		Mode: c.modeFlag, Dir: c.directory, Agent: agentName,
		ConfirmTrust: func([]settings.TrustRequest) error { return nil }, // checkTrust reports them, and planning runs nothing
	})
	switch {
	case errkind.KindOf(err) == errkind.Denied: // for example, a running team has the name
		return []Check{newFailedCheck("teams up", Warning, err, "see `teams up --dry-run`")}
	case err != nil:
		return []Check{newFailedCheck("teams up", Problem, err, "correct that, then try `teams up --dry-run`")}
	}
	roster := &plan.Spec.Roster
	return append(c.checkMemberSettings(roster), newPassedCheck("teams up", fmt.Sprintf("would start %d member(s)", len(roster.Members))))
}
