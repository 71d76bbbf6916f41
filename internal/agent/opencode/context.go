package opencode

import (
	"context"
	"net/url"
	"strings"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

type sessionInfo struct {
	ID    string `json:"id,omitzero"`
	Title string `json:"title"`
}

// partIDPrefix distinguishes the adapter's messages from the TUI's.
const partIDPrefix = "prt_teams"

// formatTitle returns the title of a member's sessions. Setting one avoids the model request that would generate it.
func formatTitle(config agent.RunConfig) string { return config.Member.Name + "@" + config.TeamName }

func createSession(ctx context.Context, client *apiClient, title string) (sessionID string, err error) {
	created, err := client.post[sessionInfo](ctx, "/session", sessionInfo{Title: title})
	return created.ID, err
}

// forkSession copies the session with sourceID, and returns the ID of the copy.
func forkSession(ctx context.Context, client *apiClient, sourceID string) (sessionID string, err error) {
	forked, err := client.post[sessionInfo](ctx, "/session/"+url.PathEscape(sourceID)+"/fork", struct{}{})
	return forked.ID, err
}

// ResetContext implements agent.ContextResetter.
func (session *session) ResetContext(ctx context.Context) (string, error) {
	sessionID, err := createSession(ctx, session.client, session.title)
	if err != nil {
		return "", err
	}
	session.mutex.Lock()
	previous := session.lastUserMessages[session.id]
	session.lastUserMessages[sessionID] = messageInfo{Agent: previous.Agent, Model: previous.Model}
	session.id = sessionID
	session.turn = turnState{}
	session.mutex.Unlock()
	_, err = session.client.post[bool](ctx, "/tui/select-session", map[string]string{"sessionID": sessionID})
	logging.WarnOnError(err, "show the new session in the opencode TUI")
	return sessionID, nil
}

// observeContext reports the input of a finished step, or a prompt that the user typed. The caller holds the mutex.
func (session *session) observeContext(part messagePart) {
	switch {
	case part.Type == "step-finish" && part.MessageID == session.turn.assistantMessageID:
		cache := part.Tokens.Cache
		session.supervisor.ReportContext(team.ContextSample{
			PromptTokens: part.Tokens.Input + cache.Read + cache.Write, CacheReadTokens: cache.Read, CanReset: true,
		})
	case part.Type != "text" || part.Synthetic || strings.HasPrefix(part.ID, partIDPrefix) || part.ID == session.lastTypedPartID:
	case part.MessageID == session.lastUserMessages[session.id].ID:
		session.lastTypedPartID = part.ID
		session.supervisor.ReportUserPrompt(part.Text)
	}
}
