package mcpserver

import (
	"context"
	"errors"
	"os"

	"github.com/fsnotify/fsnotify"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// ServePlugin serves the Claude Code process that started this one for the plugin. The server
// has tools only while that process is an adopted member, which it can be of several teams in turn.
func ServePlugin(ctx context.Context, version string) error {
	stateDir, err := team.GetStateDir()
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := errors.Join(os.MkdirAll(store.GetAdoptionDir(stateDir), 0o700), watcher.Add(store.GetAdoptionDir(stateDir))); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The mod sends every tool call to the supervisor, which holds it while the team is paused.
	binding := &teamBinding{server: newBaseServer(version, true, func(*mcp.ServerSession) {}), stateDir: stateDir, claudePID: os.Getppid()}
	relay := binding.updateTools() // before the first tools/list request
	session, err := binding.server.Connect(ctx, &mcp.StdioTransport{}, nil)
	if err != nil {
		return err
	}
	go binding.followAdoptions(ctx, watcher, session, relay)
	return session.Wait()
}

// teamBinding connects server to the team of which the process claudePID is a member.
type teamBinding struct {
	server    *mcp.Server
	stateDir  string
	claudePID int
	teamName  string // as last recorded for claudePID
}

// followAdoptions runs relay, which may be nil, and replaces it and the tools whenever the team changes, until ctx is done.
func (b *teamBinding) followAdoptions(ctx context.Context, watcher *fsnotify.Watcher, session *mcp.ServerSession, relay *approvalRelay) {
	for ctx.Err() == nil {
		relayCtx, stopRelay := context.WithCancel(ctx)
		if relay != nil {
			go relay.runIfInteractive(relayCtx, session)
		}
		for ctx.Err() == nil && store.ReadAdoption(b.stateDir, b.claudePID) == b.teamName {
			select {
			case <-watcher.Events:
			case err := <-watcher.Errors:
				logging.DebugOnError(err, "watch adoption records")
			case <-ctx.Done():
			}
		}
		stopRelay()
		relay = b.updateTools()
	}
}

// updateTools registers the tools of the current team, and returns its relay. With no team it removes them, and returns nil.
func (b *teamBinding) updateTools() *approvalRelay {
	b.server.RemoveTools(prompt.ListToolNames()...)
	b.teamName = store.ReadAdoption(b.stateDir, b.claudePID)
	teamName, member := store.FindAdoptedMember(b.stateDir, b.claudePID)
	if teamName == "" {
		return nil
	}
	teamStore, err := store.Open(teamName)
	if err != nil {
		logging.WarnOnError(err, "open team", "team", teamName)
		return nil
	}
	logging.UseDirectory(teamStore.LogDir(), "mcp/"+member)
	handler := &toolHandler{service: service.New(teamStore), caller: identity.Member(member)}
	handler.registerTools(b.server)
	return &approvalRelay{service: handler.service, caller: handler.caller}
}
