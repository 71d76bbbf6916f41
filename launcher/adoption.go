package launcher

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"

	"teams/backends"
	"teams/internal/agent"
	"teams/internal/agent/claude"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/mode"
	"teams/launcher/pane"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// AdoptSession is the command that /teams:up runs. It starts a team whose lead is the Claude Code
// process that the claude.AdoptionRequest on input describes. It writes a claude.AdoptionResponse
// to output, and then waits for the members, because the lead is ready only once it has connected.
func AdoptSession(ctx context.Context, input io.Reader, output io.Writer) error {
	var request claude.AdoptionRequest
	if err := json.UnmarshalRead(input, &request); err != nil {
		return fmt.Errorf("read the request of /teams:up: %w", err)
	}
	claude.UnsetSessionVariables()
	plan, err := Prepare(ctx, identity.ResolveWithoutTeam(), Request{
		Mode: "auto", Detach: true, Dir: request.Directory, Goal: request.Goal, Permission: request.PermissionMode,
	})
	if err != nil {
		return err
	}
	roster := &plan.Spec.Roster
	lead, err := prepareExistingLead(roster)
	if err != nil {
		return err
	}
	// The process is already running, so it can be neither moved nor replaced.
	lead.Dir = request.Directory
	lead.Worktree = false
	lead.Fallbacks = nil
	runtimeDir, err := pane.CreateAdoptionDir()
	if err != nil {
		return err
	}
	roster.Run.Adoption = team.Adoption{Member: lead.Name, PID: os.Getppid(), RuntimeDir: runtimeDir}
	if plan.Selection.Mode != backends.InProcess {
		roster.Run.Adoption.Pane = mode.GetOwnPaneID(plan.Selection.Mode, lead.Name)
	}
	var writeErr error
	_, err = plan.Up(ctx, StartCallbacks{OnTeamOpened: func(svc *service.Service, roster *team.Roster) {
		notices := append([]string{describeAdoption(svc.Name(), plan.Selection.Mode)}, plan.Warnings...)
		writeErr = claude.WriteAdoptionResponse(output, svc.Name(), roster.Run.Adoption, notices)
	}})
	if err != nil {
		return errors.Join(err, os.RemoveAll(runtimeDir))
	}
	return writeErr
}

func describeAdoption(teamName string, teammateMode backends.Mode) string {
	location := "Teammates open in panes beside it."
	if teammateMode == backends.InProcess {
		location = "Run `teams attach` in another terminal to see the teammates."
	}
	return "This session leads team " + teamName + ". " + location
}

// runAdoptedMember is runner.Run for the process of adoption.
func runAdoptedMember(
	ctx context.Context, svc *service.Service, adoption team.Adoption, config runner.Config, session runner.MemberSession,
) error {
	if err := svc.Store().RecordAdoption(adoption.PID); err != nil {
		return err
	}
	if adoption.Pane == "" {
		fmt.Printf("%s is the Claude Code session in which you ran /teams:up. Talk to it there.\n", adoption.Member)
	}
	config.Adapter = claude.AdoptedAdapter{Adoption: adoption}
	config.GetAdapter = func(team.Agent) agent.Adapter { return config.Adapter }
	config.AdoptedPID = adoption.PID
	return runner.Run(ctx, config, session)
}
