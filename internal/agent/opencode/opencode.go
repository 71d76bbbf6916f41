// Package opencode runs OpenCode as a team member. `opencode serve` holds the session
// and listens on a loopback port with a random password; in a pane, `opencode attach`
// is its TUI.
package opencode

import (
	"context"
	"strings"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/errkind"
	"teams/internal/permission"
	"teams/team"
)

// Adapter is the agent.Adapter for OpenCode.
type Adapter struct{}

var program = agent.Program{Name: "opencode", Install: "npm install -g opencode-ai", MinVersion: "1.19.0"}

// Validate implements agent.Adapter.
func (Adapter) Validate(member team.Member) error {
	if _, err := parseModel(member.Model); err != nil {
		return err
	}
	for _, arg := range member.Args {
		if arg != "--pure" && arg != "--mini" && !strings.HasPrefix(arg, "--log-level=") {
			return errkind.Usage.Errorf("unsupported argument %q for an opencode member; "+
				"use --pure, --mini or --log-level=LEVEL, and put other settings in opencode.json", arg)
		}
	}
	if err := permission.CheckRole(member); err != nil {
		return err
	}
	return program.CheckInstalled(member)
}

// GetVersion implements agent.Adapter.
func (Adapter) GetVersion(ctx context.Context, member team.Member) (string, error) {
	return program.GetVersion(ctx, member)
}

// Run implements agent.Adapter.
func (Adapter) Run(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	err := runAgent(ctx, config, supervisor)
	return subprocess.WrapVersionError(ctx, program, config, err)
}

func runAgent(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	server, client, err := startServerWithRetry(ctx, config, supervisor)
	if err != nil {
		return err
	}
	defer server.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	session, err := openSession(ctx, client, config, supervisor)
	if err != nil {
		return err
	}
	var tui *subprocess.Process
	var tuiSubscribed <-chan struct{}
	if !config.Headless {
		proxy, err := startTUIProxy(ctx, client, session.interceptAlwaysReply)
		if err != nil {
			return err
		}
		tuiSubscribed = proxy.subscribed
		args := append([]string{"attach", proxy.url, "--session", session.getID()}, config.Member.Args...)
		command, err := program.BuildCommand(config, args...)
		if err != nil {
			return err
		}
		command.Env = buildEnv(config, client.password)
		tui, err = subprocess.StartTUI(supervisor, command)
		if err != nil {
			return err
		}
		defer tui.Stop()
	}
	go func() { session.fatalErrors.Report(session.activate(ctx, config.InitialPrompt, tuiSubscribed)) }()
	return subprocess.Wait(ctx, server, tui, session.fatalErrors)
}

// modelRef identifies a model in OpenCode's API.
type modelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
	Variant    string `json:"variant,omitzero"`
}

func parseModel(name string) (modelRef, error) {
	providerID, modelID, _ := strings.Cut(name, "/")
	if name != "" && (providerID == "" || modelID == "") {
		return modelRef{}, errkind.Usage.Errorf("opencode model %q is not of the form PROVIDER/MODEL; `opencode models` lists the models", name)
	}
	return modelRef{ProviderID: providerID, ModelID: modelID}, nil
}
