// Package acp runs Gemini CLI, or any other agent that implements the Agent Client
// Protocol, as a team member. Such an agent has no TUI, so the adapter renders a
// transcript and an input line in the pane.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/team"
)

// Adapter implements agent.Adapter for team.Gemini and team.ACP.
type Adapter struct{}

// Validate implements agent.Adapter.
func (Adapter) Validate(member team.Member) error {
	switch {
	case member.Agent == team.Gemini:
		return validateGemini(member)
	case len(member.Command) == 0:
		return errkind.Usage.Errorf("agent acp requires a command, such as `command: [my-agent, --acp]`")
	case member.Permission == team.Plan:
		return errkind.Usage.Errorf("agent acp cannot enforce plan mode, because the protocol lets the agent choose " +
			"which calls need approval; use another permissionMode or agent")
	case len(member.Role.Tools)+len(member.Role.DisallowedTools) > 0:
		return errkind.Usage.Errorf("agent acp cannot enforce a role's tool lists; remove them, or use another agent")
	}
	return agent.Program{Name: member.Command[0]}.CheckInstalled(member)
}

// GetVersion implements agent.Adapter. For team.ACP it returns the protocol version
// and does not run the program, whose flags are unknown.
func (adapter Adapter) GetVersion(ctx context.Context, member team.Member) (string, error) {
	if member.Agent == team.Gemini {
		return geminiProgram.GetVersion(ctx, member)
	}
	return fmt.Sprintf("ACP %d", sdk.ProtocolVersionNumber), adapter.Validate(member)
}

// Run implements agent.Adapter.
func (Adapter) Run(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) (err error) {
	command, err := buildCommand(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	session := newSession(config, supervisor)
	if !config.Headless {
		err := session.pane.start(paneHandlers{
			sendText:  session.enqueueUserText,
			interrupt: func() { session.interruptTurn(ctx) },
			exit:      cancel,
		})
		if err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, session.pane.stop()) }()
	return runAgent(ctx, command, session)
}

func buildCommand(config agent.RunConfig) (*exec.Cmd, error) {
	member := config.Member
	if member.Agent == team.Gemini {
		return buildGeminiCommand(config)
	}
	return agent.Program{Name: member.Command[0]}.BuildCommand(config, slices.Concat(member.Command[1:], member.Args)...)
}

// runAgent runs command and serves session until the agent exits or ctx is cancelled.
func runAgent(ctx context.Context, command *exec.Cmd, session *session) error {
	serveCtx, stopServing := context.WithCancel(ctx)
	defer stopServing()
	process, err := startProcess(session.supervisor, command, stopServing)
	if err != nil {
		return err
	}
	defer process.stdout.Close()
	session.connection = sdk.NewConnection(session.handleMessage, process.stdin, process.stdout)
	session.connection.SetLogger(slog.New(sdkLogHandler{}))

	serveErr := session.serve(serveCtx)
	isDisconnected := errors.Is(serveErr, errDisconnected)
	exitErr := process.stop(ctx.Err() != nil || !isDisconnected)
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	switch {
	case !isDisconnected:
		return serveErr
	case session.id == "":
		exitErr = cmp.Or(exitErr, errors.New("it does not implement the Agent Client Protocol"))
	case exitErr == nil || errors.Is(exitErr, exec.ErrWaitDelay):
		return nil
	}
	return process.wrapExitError(exitErr)
}

// sdkLogHandler logs the SDK's records, such as one for an undecodable message, at debug
// level. It drops their attributes, which can contain message text.
type sdkLogHandler struct{}

func (sdkLogHandler) Enabled(ctx context.Context, _ slog.Level) bool {
	return slog.Default().Enabled(ctx, slog.LevelDebug)
}

func (sdkLogHandler) Handle(ctx context.Context, record slog.Record) error {
	slog.DebugContext(ctx, "ACP connection: "+record.Message)
	return nil
}

func (handler sdkLogHandler) WithAttrs([]slog.Attr) slog.Handler { return handler }
func (handler sdkLogHandler) WithGroup(string) slog.Handler      { return handler }
