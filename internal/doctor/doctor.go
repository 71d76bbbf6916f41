// Package doctor checks whether a team can start in a directory, and suggests a fix for each
// failure. It modifies nothing, and runs none of the project's commands.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"teams/backends"
	"teams/internal/identity"
	"teams/launcher/mode"
	"teams/settings"
	"teams/team"
)

// checkTimeout bounds all checks together, most of which wait for a program to print its version.
const checkTimeout = 30 * time.Second

// Status is the result of one check.
type Status string

// The statuses. Only a Problem makes `teams up` with no flags fail.
const (
	OK      Status = "ok"
	Absent  Status = "absent" // an optional program is not installed
	Warning Status = "warning"
	Problem Status = "problem"
)

// Check is one result. Fix is set unless Status is OK.
type Check struct {
	Area   string `json:"area"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// Report is the output of `teams doctor --json`.
type Report struct {
	Version  string `json:"version"`
	OK       bool   `json:"ok"`
	Terminal string `json:"terminal"`
	// Mode is the resolved mode, or empty if the requested mode is unavailable.
	Mode     backends.Mode    `json:"mode"`
	Checks   []Check          `json:"checks"`
	Settings []settings.Value `json:"settings"`
}

// CountProblems returns the number of checks whose status is Problem.
func (r *Report) CountProblems() int {
	count := 0
	for _, check := range r.Checks {
		if check.Status == Problem {
			count++
		}
	}
	return count
}

// RunChecks checks the machine, and the project that contains directory. modeFlag is the
// value of --teammate-mode, or empty.
func RunChecks(ctx context.Context, caller identity.Caller, directory, modeFlag string) *Report {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	config := loadProjectConfig(directory, modeFlag)
	terminal := mode.Detect(ctx)
	report := &Report{Terminal: string(terminal)}
	if terminal == mode.Unknown {
		report.Terminal = "unknown"
	}
	report.addChecks("Terminal", newPassedCheck("terminal", report.Terminal))
	if config.settings != nil {
		report.Settings = config.settings.Values
		selection, err := mode.Resolve(ctx, config.settings.Mode)
		report.Mode = selection.Mode
		if err != nil {
			report.addChecks("Terminal", newFailedCheck("mode", Problem, err, "use --teammate-mode in-process"))
		} else {
			report.addChecks("Terminal", newPassedCheck("mode", string(selection.Mode)+", because "+selection.Reason))
		}
	}

	var programChecks, agentChecks []Check
	var probes sync.WaitGroup
	probes.Go(func() { programChecks = []Check{checkTmux(ctx, report.Mode), checkIt2(ctx, terminal), checkGit(ctx)} })
	probes.Go(func() { agentChecks = checkAgents(ctx, config.listRequiredAgents()) })
	probes.Wait()
	report.addChecks("Programs", programChecks...)
	report.addChecks("Agents", agentChecks...)
	if findUsableAgent(agentChecks) == string(team.Claude) {
		report.addChecks("Agents", checkMod(ctx))
	}

	report.addChecks("Project", slices.Concat([]Check{config.checkTeamFile()}, config.checkSettings())...)
	if report.CountProblems() == 0 {
		report.addChecks("Project", config.checkDryRun(ctx, caller, findUsableAgent(agentChecks))...)
	}
	report.addChecks("Teams",
		checkWritableDirectory("state", team.GetStateDir, "XDG_STATE_HOME"),
		checkWritableDirectory("tasks", team.GetClaudeDir, "CLAUDE_CONFIG_DIR"))
	report.addChecks("Teams", checkTeams(ctx)...)
	report.OK = report.CountProblems() == 0
	return report
}

func (r *Report) addChecks(area string, checks ...Check) {
	for _, check := range checks {
		check.Area = area
		r.Checks = append(r.Checks, check)
	}
}

func newPassedCheck(name, detail string) Check { return Check{Name: name, Status: OK, Detail: detail} }

// newFailedCheck reports err. This program's one-line errors give their fix after the last
// semicolon; any other error gets defaultFix.
func newFailedCheck(name string, status Status, err error, defaultFix string) Check {
	message := err.Error()
	cause, fix, hasFix := strings.CutLast(message, "; ")
	if hasFix && !strings.Contains(message, "\n") {
		return Check{Name: name, Status: status, Detail: cause, Fix: fix}
	}
	return Check{Name: name, Status: status, Detail: message, Fix: defaultFix}
}
