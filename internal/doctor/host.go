package doctor

import (
	"context"
	"errors"
	"slices"

	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/launcher/remote"
	"teams/team"
)

// CheckHosts checks that a member can start on each of hosts. defaults has their image and pod template.
// It returns an error for invalid arguments, and unless the caller is the user.
func CheckHosts(ctx context.Context, caller identity.Caller, hosts []string, defaults team.Placement) (*Report, error) {
	if err := caller.RequireUser("connect to a host"); err != nil {
		return nil, err
	}
	placements := make([]team.Placement, len(hosts))
	for index, host := range hosts {
		var err error
		placements[index], err = team.Placement{Host: host}.Resolve(defaults)
		if err != nil {
			return nil, err
		}
	}
	report := &Report{}
	for _, placement := range placements {
		report.addChecks("Host "+placement.Host, checkHost(ctx, placement)...)
	}
	report.OK = report.CountProblems() == 0
	return report, nil
}

// checkHost treats a missing agent as a problem only if the host has no usable one.
func checkHost(ctx context.Context, placement team.Placement) []Check {
	platform, programs, err := remote.Inspect(ctx, placement)
	if err != nil {
		return []Check{newFailedCheck("connection", Problem, err, "correct that, and run this command again")}
	}
	hasAgent := slices.ContainsFunc(programs, func(program remote.ProgramReport) bool { return program.Name != "git" && program.Error == "" })
	checks := []Check{newPassedCheck("connection", "teams runs there, on "+platform)}
	for _, program := range programs {
		name := sanitize.Line(program.Name, 20)
		status := Absent
		if name == "git" || name == string(team.Claude) && !hasAgent {
			status = Problem
		}
		check := newPassedCheck(name, sanitize.Line(program.Version, 80))
		if program.Error != "" {
			check = newFailedCheck(name, status, errors.New(sanitize.Line(program.Error, 500)), "reinstall it")
			check.Fix = "on the host, " + check.Fix
		}
		checks = append(checks, check)
	}
	return checks
}
