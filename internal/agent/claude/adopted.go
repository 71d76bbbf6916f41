package claude

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

// AdoptionRequest is what the plugin's mod sends when the user runs /teams:up.
type AdoptionRequest struct {
	Goal           string `json:"goal"`
	Directory      string `json:"directory"`
	PermissionMode string `json:"permissionMode"`
}

// adoptionResponse tells the plugin's mod how to reach the supervisor.
type adoptionResponse struct {
	TeamName       string   `json:"teamName"`
	PID            int      `json:"pid"`
	RuntimeDir     string   `json:"runtimeDir"`
	SocketPath     string   `json:"socketPath"`
	HookSocketPath string   `json:"hookSocketPath"`
	Notices        []string `json:"notices"`
}

// WriteAdoptionResponse writes the response to an AdoptionRequest. notices are shown to the user.
func WriteAdoptionResponse(output io.Writer, teamName string, adoption team.Adoption, notices []string) error {
	return writeJSONLine(output, adoptionResponse{
		TeamName: teamName, PID: adoption.PID, RuntimeDir: adoption.RuntimeDir, Notices: notices,
		SocketPath: filepath.Join(adoption.RuntimeDir, modSocket), HookSocketPath: filepath.Join(adoption.RuntimeDir, processHookSocket),
	})
}

// UnsetSessionVariables removes the variables of the parent Claude Code session from this process's environment.
func UnsetSessionVariables() {
	for _, entry := range os.Environ() {
		if key, _, _ := strings.Cut(entry, "="); isParentSessionVariable(entry) {
			logging.WarnOnError(os.Unsetenv(key), "unset environment variable")
		}
	}
}

// AdoptedAdapter observes a Claude Code process that is already running. The plugin's mod sends
// it the events that hooks send to an Adapter.
type AdoptedAdapter struct {
	Adapter
	Adoption team.Adoption
}

// Run implements agent.Adapter. It returns nil when the process exits, and leaves it running if ctx is cancelled.
func (a AdoptedAdapter) Run(ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor) error {
	config.RuntimeDir = a.Adoption.RuntimeDir
	if config.InitialPrompt != "" { // it is the argument of /teams:up
		config.InitialPrompt = ""
		supervisor.AckInitialPrompt()
	}
	for _, socketName := range []string{processHookSocket, modSocket} { // those of a killed supervisor
		if err := os.RemoveAll(filepath.Join(config.RuntimeDir, socketName)); err != nil {
			return err
		}
	}
	sessionCtx, cancelSession := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSession()
	session := newSession(sessionCtx, cancelSession, config, supervisor)
	defer session.close()
	session.isAdopted = true
	session.mcpServerCount = 1 // the plugin's server outlives the team, and the mod waits for it
	if err := session.listenForMod(sessionCtx); err != nil {
		return err
	}
	listener, err := net.Listen("unix", filepath.Join(config.RuntimeDir, processHookSocket))
	if err != nil {
		return err
	}
	defer listener.Close()
	go acceptConnections(sessionCtx, listener, session.serveProcessHook)
	if proc.WaitForExit(ctx, a.Adoption.PID) {
		supervisor.ReportReady(nil) // an exit before the mod has connected is not a failed start
	}
	return nil
}

// handleModHook serves a hook event that the plugin's mod forwarded, and returns the encoded hookOutput.
func (s *session) handleModHook(ctx context.Context, event jsontext.Value) string {
	client, server := net.Pipe()
	defer client.Close()
	go func() {
		defer server.Close()
		s.serveMCPHook(ctx, server)
	}()
	_, err := client.Write(event)
	logging.WarnOnError(err, "forward hook event")
	output, err := io.ReadAll(client)
	logging.WarnOnError(err, "read hook output")
	return string(output)
}
