package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"teams/backends"
	"teams/backends/iterm2"
	"teams/backends/tmux"
	"teams/internal/agent"
	"teams/launcher"
	"teams/launcher/mode"
	"teams/team"
)

func checkTmux(ctx context.Context, resolvedMode backends.Mode) Check {
	if err := tmux.CheckInstalled(); err != nil {
		return newFailedCheck("tmux", Absent, err, "install tmux to use panes")
	}
	failureStatus := Warning
	if resolvedMode == backends.Tmux {
		failureStatus = Problem
	}
	command := exec.CommandContext(ctx, "tmux", "-V")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return newFailedCheck("tmux", failureStatus, fmt.Errorf("tmux -V failed: %w", err), "reinstall it")
	}
	version, err := agent.Program{Name: "tmux", MinVersion: "3.2"}.CheckVersion(string(output))
	if version == "" { // a build from source, or OpenBSD's, can have no version number
		failureStatus = Warning
	}
	if err != nil {
		return newFailedCheck("tmux", failureStatus, err, "update it")
	}
	return newPassedCheck("tmux", version)
}

func checkIt2(ctx context.Context, terminal mode.Terminal) Check {
	if terminal != mode.ITerm2 {
		return newPassedCheck("it2", "not needed outside iTerm2")
	}
	if err := iterm2.Probe(ctx); err != nil {
		return newFailedCheck("it2", Warning, err, "use --teammate-mode in-process")
	}
	return newPassedCheck("it2", "connects to iTerm2")
}

func checkGit(ctx context.Context) Check {
	git := agent.Program{Name: "git", MinVersion: "2.38"}
	version, err := git.GetVersion(ctx, team.Member{})
	if err == nil {
		return newPassedCheck("git", version)
	}
	check := newFailedCheck("git", Warning, err, "install it")
	check.Fix += ", to use --worktrees"
	if git.CheckInstalled(team.Member{}) != nil {
		check.Status = Absent
	}
	return check
}

// checkAgents checks the version of every agent. An unusable agent is a Problem if it is
// required, except that another agent can replace a missing Claude Code that is only the default.
func checkAgents(ctx context.Context, required requiredAgents) []Check {
	kinds := []team.Agent{team.Claude, team.Codex, team.OpenCode, team.Gemini}
	checks := make([]Check, len(kinds))
	var probes sync.WaitGroup
	for index, kind := range kinds {
		probes.Go(func() { checks[index] = checkAgent(ctx, kind, slices.Contains(required.explicit, kind)) })
	}
	probes.Wait()
	claude := &checks[0]
	if !required.usesDefault || claude.Status == OK {
		return checks
	}
	if fallback := findUsableAgent(checks); fallback != "" && claude.Status == Absent {
		claude.Status = Warning
		claude.Fix = "start teams with --agent " + fallback + ", or " + claude.Fix
	} else {
		claude.Status = Problem
	}
	return checks
}

func checkAgent(ctx context.Context, kind team.Agent, required bool) Check {
	name := string(kind)
	// A member of the team file is not used here, because its PATH may not be trusted yet.
	version, err := launcher.GetAdapter(kind).GetVersion(ctx, team.Member{Agent: kind})
	if err == nil {
		return newPassedCheck(name, version)
	}
	status := Warning
	if required {
		status = Problem
	} else if _, lookupErr := exec.LookPath(name); errors.Is(lookupErr, exec.ErrNotFound) {
		status = Absent
	}
	return newFailedCheck(name, status, err, "reinstall it")
}

// findUsableAgent returns the name of the first agent whose check passed, or "".
func findUsableAgent(agentChecks []Check) string {
	if index := slices.IndexFunc(agentChecks, func(check Check) bool { return check.Status == OK }); index >= 0 {
		return agentChecks[index].Name
	}
	return ""
}
