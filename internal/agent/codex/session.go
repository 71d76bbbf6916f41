package codex

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// session tracks a member's current Codex thread, which changes when the user switches threads in the TUI.
type session struct {
	rpc             *rpcClient
	config          agent.RunConfig
	supervisor      agent.Supervisor
	authorizer      permission.Authorizer
	pendingRequests permission.PendingRequests
	fatalErrors     subprocess.FatalErrors

	mutex           sync.Mutex // guards the fields below
	threadID        string
	model           modelSettings
	mode            team.PermissionMode
	turnID          string // empty between turns
	lastTurnID      string
	finalMessage    string // the model's latest text in this turn
	plan            pendingPlan
	pendingMessages map[string]*pendingMessage
	toolCalls       map[string]*toolCall
	tokenTotals     map[string]tokenCounts         // by thread ID
	runningJobs     map[string]agent.BackgroundJob // commands by item ID, and subagents by thread ID
	jobsReportedAt  time.Time
	hasStartedTurn  bool // until then, token usage is from an earlier run
	hasResponded    bool // since the last failed request
	isResetting     bool // a new thread is the adapter's own
	rateLimits      rateLimits
	workLog         agent.WorkLog
	ignoredThreads  map[string]bool // subagent threads and side chats
}

func startSession(ctx context.Context, server *appServer, config agent.RunConfig, supervisor agent.Supervisor) *session {
	session := &session{
		rpc:             server.rpc,
		config:          config,
		supervisor:      supervisor,
		authorizer:      permission.NewAuthorizer(config, supervisor),
		fatalErrors:     subprocess.NewFatalErrors(),
		pendingMessages: map[string]*pendingMessage{},
		toolCalls:       map[string]*toolCall{},
		tokenTotals:     map[string]tokenCounts{},
		runningJobs:     map[string]agent.BackgroundJob{},
		ignoredThreads:  map[string]bool{},
	}
	session.runAsync(func() error { return server.rpc.readMessages(ctx, session.handleMessage) })
	go session.serveHooks(ctx, server.hookListener)
	return session
}

// runAsync runs an operation that waits for the server in a goroutine. An error ends the run.
func (session *session) runAsync(operation func() error) {
	go func() { session.fatalErrors.Report(operation()) }()
}

const initializeParams = `{"clientInfo":{"name":"teams","version":"1"},"capabilities":{"experimentalApi":true,
	"optOutNotificationMethods":["item/agentMessage/delta","item/plan/delta","item/reasoning/textDelta",
	"item/reasoning/summaryTextDelta","item/commandExecution/outputDelta","turn/diff/updated"]}}`

// initialize performs the handshake, and checks the version, the login and the hook.
func (session *session) initialize(ctx context.Context) error {
	response, err := session.rpc.call[struct {
		UserAgent string `json:"userAgent"`
	}](ctx, "initialize", jsontext.Value(initializeParams))
	if err != nil {
		return err
	}
	if _, err := program.CheckVersion(response.UserAgent); err != nil {
		return err
	}
	if err := session.rpc.writeMessage(ctx, rpcMessage{Method: "initialized"}); err != nil {
		return err
	}
	if err := session.checkLogin(ctx); err != nil {
		return err
	}
	return session.checkHook(ctx)
}

// checkLogin passes if Codex cannot read the account, because a login may not be required.
func (session *session) checkLogin(ctx context.Context) error {
	response, err := session.rpc.call[struct {
		Account      *struct{} `json:"account"`
		RequiresAuth bool      `json:"requiresOpenaiAuth"`
	}](ctx, "account/read", struct{}{})
	if errors.Is(err, errConnectionClosed) {
		return err
	}
	logging.DebugOnError(err, "read codex account")
	if err == nil && response.RequiresAuth && response.Account == nil {
		return errkind.Usage.Errorf("codex is not logged in; run: codex login")
	}
	return nil
}

// activate delivers the initial prompt, if any, and reports the member ready.
func (session *session) activate(ctx context.Context) error {
	if session.config.InitialPrompt != "" {
		session.supervisor.WaitForPromptCache(ctx)
		if err := session.Deliver(ctx, agent.Delivery{Text: session.config.InitialPrompt}); err != nil {
			return err
		}
		session.supervisor.AckInitialPrompt()
	}
	session.supervisor.ReportReady(session)
	return nil
}
