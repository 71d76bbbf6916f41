package acp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/team"
)

const mcpServerName = "teams"

func listTeamTools() []string {
	return []string{"send_message", "create_tasks", "update_task", "team_status", "spawn_teammates", "stop_teammate"}
}

// session is one ACP session with a running agent.
type session struct {
	config       agent.RunConfig
	supervisor   agent.Supervisor
	pane         *pane
	connection   *sdk.Connection
	isGemini     bool
	queueChanged chan struct{}

	// These are set before the first turn.
	id          sdk.SessionId
	isResumable bool

	mutex           sync.Mutex // guards the fields below
	mode            team.PermissionMode
	queue           []*queuedMessage
	prompt          *activePrompt // nil between prompts
	hasSystemPrompt bool          // the agent's context contains config.SystemPrompt
	textToResend    string        // delivered text that the agent may have removed from its context
	hasResponded    bool          // since the last failed request
	workLog         agent.WorkLog
	backgroundJobs  []agent.BackgroundJob
	contextTokens   int64
	totalCostUSD    *float64 // as last reported; nil if unknown
}

func newSession(config agent.RunConfig, supervisor agent.Supervisor) *session {
	session := &session{
		config:       config,
		textToResend: config.DroppedText,
		supervisor:   supervisor,
		pane:         &pane{logOutput: os.Stdout},
		isGemini:     config.Member.Agent == team.Gemini,
		queueChanged: make(chan struct{}, 1),
		mode:         cmp.Or(config.Member.Permission, team.Manual),
	}
	if config.SessionID == "" {
		session.totalCostUSD = new(0.0)
	}
	return session
}

// serve initializes the session, and runs turns until the agent disconnects or ctx is cancelled.
func (session *session) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := session.initialize(ctx); err != nil {
		return err
	}
	session.supervisor.SetPermissionMode(session.mode)
	session.pane.setStatusLabel(labelIdle)
	if session.config.InitialPrompt != "" {
		session.enqueueMessage(&queuedMessage{text: session.config.InitialPrompt, acknowledge: session.supervisor.AckInitialPrompt})
	}
	session.supervisor.ReportReady(session)
	for {
		select {
		case <-session.queueChanged:
			if err := session.runTurn(ctx); err != nil {
				return err
			}
		case <-session.connection.Done():
			return errDisconnected
		case <-ctx.Done():
			return errDisconnected
		}
	}
}

func (session *session) initialize(ctx context.Context) error {
	response, err := session.callAgent[sdk.InitializeResponse](ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion:    sdk.ProtocolVersionNumber,
		ClientCapabilities: sdk.ClientCapabilities{Fs: sdk.FileSystemCapabilities{WriteTextFile: session.isGemini}},
	})
	if err != nil {
		return err
	}
	if response.ProtocolVersion != sdk.ProtocolVersionNumber {
		return fmt.Errorf("the agent implements version %d of the Agent Client Protocol, but teams requires version %d",
			response.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	session.isResumable = response.AgentCapabilities.LoadSession
	if session.isGemini {
		return session.openGeminiSession(ctx, response.AgentInfo)
	}
	// There is no wait for the MCP server, which another agent may not start before its first turn.
	options, err := session.createOrLoadSession(ctx, session.config.MCPEnv)
	if err != nil {
		return err
	}
	if err := session.selectDefaultMode(ctx, options.Modes); err != nil {
		return err
	}
	return session.selectModel(ctx, options.ConfigOptions)
}

// createOrLoadSession opens a session with the team's MCP server, and returns its modes and options.
func (session *session) createOrLoadSession(ctx context.Context, mcpEnv []string) (sdk.NewSessionResponse, error) {
	config := session.config
	mcpServer := sdk.McpServerStdio{Name: mcpServerName, Command: config.MCPCommand[0], Args: config.MCPCommand[1:]}
	for _, variable := range mcpEnv {
		name, value, _ := strings.Cut(variable, "=")
		mcpServer.Env = append(mcpServer.Env, sdk.EnvVariable{Name: name, Value: value})
	}
	mcpServers := []sdk.McpServer{{Stdio: &mcpServer}}
	if config.SessionID == "" {
		created, err := session.openSession[sdk.NewSessionResponse](ctx, sdk.AgentMethodSessionNew,
			sdk.NewSessionRequest{Cwd: config.Member.Dir, McpServers: mcpServers})
		session.id = created.SessionId
		return created, err
	}
	session.id = sdk.SessionId(config.SessionID)
	loaded, err := session.openSession[sdk.LoadSessionResponse](ctx, sdk.AgentMethodSessionLoad,
		sdk.LoadSessionRequest{SessionId: session.id, Cwd: config.Member.Dir, McpServers: mcpServers})
	if err != nil {
		return sdk.NewSessionResponse{}, fmt.Errorf("load session %s: %w", session.id, err)
	}
	return sdk.NewSessionResponse{Modes: loaded.Modes, ConfigOptions: loaded.ConfigOptions}, nil
}

// selectDefaultMode exists because an agent can start in a mode that requests no approvals.
// Mode names are not standardized, but a mode named "default" does request them.
func (session *session) selectDefaultMode(ctx context.Context, modes *sdk.SessionModeState) error {
	isDefault := func(mode sdk.SessionMode) bool { return mode.Id == "default" }
	if modes == nil || modes.CurrentModeId == "default" || !slices.ContainsFunc(modes.AvailableModes, isDefault) {
		return nil
	}
	return session.setAgentMode(ctx, "default")
}

func (session *session) selectModel(ctx context.Context, options []sdk.SessionConfigOption) error {
	model := session.config.Member.Model
	if model == "" {
		return nil
	}
	for _, option := range options {
		selector := option.Select
		if selector == nil || selector.Category == nil || *selector.Category != sdk.SessionConfigOptionCategoryModel {
			continue
		}
		_, err := session.callAgent[struct{}](ctx, sdk.AgentMethodSessionSetConfigOption,
			sdk.SetSessionConfigOptionValueId{SessionId: session.id, ConfigId: selector.Id, Value: sdk.SessionConfigValueId(model)})
		if err != nil {
			return fmt.Errorf("select model %q: %w", model, err)
		}
		return nil
	}
	return errkind.Usage.Errorf("the agent has no model option; remove model %q, or pass it in the agent's command", model)
}

func (session *session) setAgentMode(ctx context.Context, modeID sdk.SessionModeId) error {
	_, err := session.callAgent[struct{}](ctx, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: session.id, ModeId: modeID})
	return err
}
