package claude

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"teams/internal/agent"
	"teams/internal/logging"
)

// modSource is a hooks module that Claude Code loads into its own process. It does what no
// hook or flag can. A policy can refuse it, so no feature may depend on it for correctness.
//
//go:embed mod/register.js
var modSource string

// modClientSource is appended to each mod, with which it shares variables.
//
//go:embed mod/client.js
var modClientSource string

const (
	// Names in RunConfig.RuntimeDir.
	modDirectory = "plugin"
	modSocket    = "mod"

	modHooksFile = `{"modules":["./register.js"]}`

	// modCommandTimeout bounds the wait for a command's result.
	modCommandTimeout = 30 * time.Second
)

// errModUnavailable means that Claude Code has not loaded the mod, or that it cannot reach the session.
var errModUnavailable = errors.New("claude has not loaded the team's mod")

// modCommandName is a case of runCommand in mod/register.js.
type modCommandName string

const (
	modClear modCommandName = "clear" // starts a new session, once the current one is idle
	modAbort modCommandName = "abort" // ends the running turn
	// modAbortAfterTools ends the running turn once its running tool calls have returned.
	modAbortAfterTools modCommandName = "abortAfterTools"
)

type modCommand struct {
	ID   int            `json:"id"`
	Name modCommandName `json:"name"`
}

type modResult struct {
	ID    int    `json:"id"`
	Error string `json:"error"`
}

// modConfig is what the mod imports from config.js.
type modConfig struct {
	SocketPath    string   `json:"socketPath"`
	CommandSource []string `json:"commandSource"`
	DeferredTools []string `json:"deferredTools"`
	ReportsCost   bool     `json:"reportsCost"`
}

// modState is the session's connection to the mod.
type modState struct {
	conn          net.Conn // of the process that relays commands to the mod, or nil
	lastCommandID int
	results       map[int]string // the error of each finished command, or ""
}

// listDeferredTools returns the large, rarely used tools whose schemas the model loads on
// demand. The list is the same for the lead and the teammates, which share a cached prefix.
func listDeferredTools(config agent.RunConfig) []string {
	if len(config.Member.Role.Tools) > 0 { // the role may lack ToolSearch, which loads them
		return nil
	}
	return []string{"Agent", "AskUserQuestion", "ReportFindings", "ScheduleWakeup", "Workflow"}
}

// writeMod writes the plugin that contains the mod to config.RuntimeDir.
func writeMod(config agent.RunConfig) error {
	commandSource := []string{config.MCPCommand[0], "hook", string(roleModCommands), filepath.Join(config.RuntimeDir, processHookSocket)}
	encodedConfig, err := json.Marshal(modConfig{
		SocketPath: filepath.Join(config.RuntimeDir, modSocket), CommandSource: commandSource, DeferredTools: listDeferredTools(config),
		ReportsCost: config.HasCostBudget,
	})
	return errors.Join(err, writeFiles(filepath.Join(config.RuntimeDir, modDirectory), map[string]string{
		".claude-plugin/plugin.json": `{"name":"teams-member","version":"1.0.0"}`,
		".claude-plugin/types":       "", // a file, so that Claude Code does not write 1.3 MB of type declarations there
		"hooks/hooks.json":           modHooksFile,
		"hooks/register.js":          modSource + modClientSource,
		"hooks/config.js":            formatModConfig(encodedConfig),
	}))
}

func formatModConfig(encodedConfig []byte) string {
	return fmt.Sprintf("export const config = %s;\n", encodedConfig)
}

// writeFiles writes each of contentByName under directory.
func writeFiles(directory string, contentByName map[string]string) error {
	var errs []error
	for name, content := range contentByName {
		path := filepath.Join(directory, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	return errors.Join(errs...)
}

// listenForMod serves the mod's requests until ctx is done.
func (s *session) listenForMod(ctx context.Context) error {
	listener, err := net.Listen("unix", filepath.Join(s.config.RuntimeDir, modSocket))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	handleModRequest(mux, "/result", s.recordModResult)
	handleModRequest(mux, "/cost", s.handleModCost)
	handleModRequest(mux, "/aborted", s.handleModAborted)
	handleModRequest(mux, "/history", s.handleModHistory)
	handleModRequest(mux, "/task-update", s.handleModTaskUpdate)
	handleModRequest(mux, "/calls", s.handleModCalls)
	handleModRequest(mux, "/stop", s.handleModStop)
	handleModRequest(mux, "/hook", s.handleModHook)
	handleModRequest(mux, "/mode", s.recordModeChange)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: modCommandTimeout}
	closeOnCancel(ctx, server)
	go func() { logging.DebugOnError(server.Serve(listener), "serve mod") }()
	return nil
}

// handleModRequest registers handle for the JSON that the mod posts to path.
func handleModRequest[Input, Output any](mux *http.ServeMux, path string, handle func(context.Context, Input) Output) {
	mux.HandleFunc("POST "+path, func(writer http.ResponseWriter, request *http.Request) {
		var input Input
		if err := json.UnmarshalRead(request.Body, &input, lenientOptions()); err != nil {
			logUndecodable("mod "+path, int(request.ContentLength), err)
			http.Error(writer, "the request body is not valid for "+path, http.StatusBadRequest)
			return
		}
		logging.DebugOnError(writeJSONLine(writer, handle(request.Context(), input)), "respond to mod", "path", path)
	})
}

// serveModCommands registers conn as the receiver of commands until it disconnects.
func (s *session) serveModCommands(ctx context.Context, conn net.Conn) {
	s.update(func() {
		s.mod.conn = conn
		s.mod.results = map[int]string{}
	})
	stopClosing := closeOnCancel(ctx, conn)
	defer stopClosing()
	readUntilEOF(conn)
	s.update(func() {
		if s.mod.conn == conn {
			s.mod.conn = nil
		}
	})
}

func (s *session) recordModResult(_ context.Context, result modResult) struct{} {
	s.update(func() {
		if s.mod.conn != nil {
			s.mod.results[result.ID] = result.Error
		}
	})
	return struct{}{}
}

// runModCommand has the mod run a command, and waits for its result. It returns
// errModUnavailable at once if there is no mod.
func (s *session) runModCommand(ctx context.Context, name modCommandName) error {
	command := modCommand{Name: name}
	var conn net.Conn
	s.update(func() {
		s.mod.lastCommandID++
		command.ID = s.mod.lastCommandID
		conn = s.mod.conn
	})
	if conn == nil {
		return errModUnavailable
	}
	if err := writeJSONLineContext(ctx, conn, command); err != nil {
		return err
	}
	defer s.update(func() { delete(s.mod.results, command.ID) })
	var failure string
	finished := s.waitUntilOrTimeout(ctx, modCommandTimeout, func() (found bool) {
		failure, found = s.mod.results[command.ID]
		return found
	})
	switch {
	case !finished:
		return errors.Join(fmt.Errorf("the mod returned no result for the command %q", name), ctx.Err())
	case failure != "":
		return fmt.Errorf("the mod's command %q failed: %s", name, failure)
	}
	return nil
}
