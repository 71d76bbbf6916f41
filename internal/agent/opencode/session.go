package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// session tracks a member's current OpenCode session, which changes when the user switches sessions in the TUI.
type session struct {
	client          *apiClient
	supervisor      agent.Supervisor
	authorizer      permission.Authorizer
	pendingRequests permission.PendingRequests
	fatalErrors     subprocess.FatalErrors
	rulesets        map[string]ruleset // by agent name
	worktreeRoot    string             // the base of relative paths in rules
	title           string
	// afterRun is context.AfterFunc for the context of the run.
	afterRun func(callback func()) (unregister func() bool)

	mutex                sync.Mutex // guards the fields below
	id                   string
	mode                 team.PermissionMode
	buildMode            team.PermissionMode        // the mode outside planning
	topLevelSessions     map[string]bool            // false for a subagent's session
	lastUserMessages     map[string]messageInfo     // by session ID
	pendingMessages      map[string]*pendingMessage // by part ID
	toolCalls            map[string]*toolCall
	offeredRules         map[string]ruleset // what "Allow always" would add, by request ID
	grantedRules         ruleset            // what "Allow always" has added
	isRejectionCascading bool               // a request was rejected, and none has arrived since
	hasResponded         bool               // since the last failed request
	lastTypedPartID      string             // already reported as the user's prompt
	workLog              agent.WorkLog
	turn                 turnState
}

type turnState struct {
	isBusy             bool
	unreadMessageID    string // a delivered message that the model has not started to respond to
	assistantMessageID string // the model's latest message
	result             agent.TurnEnd
}

// openSession checks the server, resumes or creates the session, and handles events until ctx is cancelled.
func openSession(ctx context.Context, client *apiClient, config agent.RunConfig, supervisor agent.Supervisor) (*session, error) {
	mode := cmp.Or(config.Member.Permission, team.Manual)
	session := &session{
		client:           client,
		title:            formatTitle(config),
		supervisor:       supervisor,
		authorizer:       permission.NewAuthorizer(config, supervisor),
		fatalErrors:      subprocess.NewFatalErrors(),
		rulesets:         map[string]ruleset{},
		afterRun:         func(callback func()) func() bool { return context.AfterFunc(ctx, callback) },
		mode:             mode,
		buildMode:        mode,
		topLevelSessions: map[string]bool{},
		lastUserMessages: map[string]messageInfo{},
		pendingMessages:  map[string]*pendingMessage{},
		toolCalls:        map[string]*toolCall{},
	}
	if mode == team.Plan {
		session.buildMode = team.Manual
	}
	model, err := parseModel(config.Member.Model)
	if err != nil {
		return nil, err
	}
	if err := session.serveShellWrapper(ctx, config.RuntimeDir); err != nil {
		return nil, err
	}
	if err := checkServer(ctx, client); err != nil {
		return nil, err
	}
	if err := session.loadRules(ctx); err != nil {
		return nil, err
	}
	if err := checkModel(ctx, client, model); err != nil {
		return nil, err
	}
	session.id, err = resumeOrCreateSession(ctx, client, config)
	if err != nil {
		return nil, err
	}
	session.lastUserMessages[session.id] = messageInfo{Agent: getInitialAgent(mode), Model: model}
	supervisor.SetSessionID(session.id)
	supervisor.SetPermissionMode(mode)
	return session, client.subscribe(ctx, session.handleEvent, session.fatalErrors.Report)
}

func resumeOrCreateSession(ctx context.Context, client *apiClient, config agent.RunConfig) (sessionID string, err error) {
	if config.SessionID != "" {
		existing, err := client.get[sessionInfo](ctx, "/session/"+url.PathEscape(config.SessionID))
		if !errors.Is(err, errNotFound) {
			return existing.ID, err
		}
		logging.DebugOnError(err, "resume opencode session")
	}
	if config.ForkedSessionID != "" {
		return forkSession(ctx, client, config.ForkedSessionID)
	}
	return createSession(ctx, client, formatTitle(config))
}

// checkServer checks the server's version and its connection to the team's MCP server.
func checkServer(ctx context.Context, client *apiClient) error {
	health, err := client.get[struct {
		Version string `json:"version"`
	}](ctx, "/global/health")
	if err != nil {
		return err
	}
	if _, err := program.CheckVersion(health.Version); err != nil {
		return err
	}
	mcpServers, err := client.get[map[string]struct {
		Status string `json:"status"`
		Error  string `json:"error"`
	}](ctx, "/mcp")
	if err != nil {
		return err
	}
	if teamServer := mcpServers["teams"]; teamServer.Status != "connected" {
		return fmt.Errorf("opencode did not connect to the team's MCP server: %s %s", teamServer.Status, teamServer.Error)
	}
	return nil
}

// loadRules sets rulesets and worktreeRoot.
func (session *session) loadRules(ctx context.Context) error {
	definitions, err := session.client.get[[]struct {
		Name       string  `json:"name"`
		Permission ruleset `json:"permission"`
	}](ctx, "/agent")
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		session.rulesets[definition.Name] = definition.Permission
	}
	paths, err := session.client.get[struct {
		Worktree string `json:"worktree"`
	}](ctx, "/path")
	session.worktreeRoot = paths.Worktree
	return err
}

// checkModel returns an error if model is set and unknown. It also makes the server load
// its providers, which takes seconds, before the first message.
func checkModel(ctx context.Context, client *apiClient, model modelRef) error {
	response, err := client.get[struct {
		Providers []struct {
			ID     string              `json:"id"`
			Models map[string]struct{} `json:"models"`
		} `json:"providers"`
	}](ctx, "/config/providers")
	if err != nil || model.ModelID == "" {
		return err
	}
	for _, provider := range response.Providers {
		if _, hasModel := provider.Models[model.ModelID]; hasModel && provider.ID == model.ProviderID {
			return nil
		}
	}
	return errkind.Usage.Errorf("opencode has no model %q; `opencode models` lists the models, and `opencode auth login` adds a provider",
		model.ProviderID+"/"+model.ModelID)
}

// activate waits for tuiSubscribed unless it is nil, delivers initialPrompt unless it
// is empty, and reports the member ready.
func (session *session) activate(ctx context.Context, initialPrompt string, tuiSubscribed <-chan struct{}) error {
	if tuiSubscribed != nil {
		select {
		case <-tuiSubscribed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if initialPrompt != "" {
		session.supervisor.WaitForPromptCache(ctx)
		if err := session.Deliver(ctx, agent.Delivery{Text: initialPrompt}); err != nil {
			return err
		}
		session.supervisor.AckInitialPrompt()
	}
	session.supervisor.ReportReady(session)
	return nil
}

func (session *session) getID() string {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	return session.id
}
