package doctor

import (
	"context"

	"teams/internal/agent/claude"
)

// checkMod reports whether Claude Code loads the mod that saves tokens. A team works without it.
func checkMod(ctx context.Context) Check {
	const name = "claude mod"
	refusal, err := claude.FindModRefusal(ctx)
	if err != nil {
		return newFailedCheck(name, Warning, err, "run teams doctor again")
	}
	if refusal == "" {
		return newPassedCheck(name, "no policy on this machine refuses it")
	}
	return Check{
		Name: name, Status: Warning, Fix: "update Claude Code, or ask your administrator to allow mods",
		Detail: refusal + ". Teams work, but use more input tokens: about 22 kB more of tool schemas in each request, " +
			"a closing request after a teammate's last task, and context: auto keeps the context of a member in a pane",
	}
}
