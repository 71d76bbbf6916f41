package codex

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/internal/shell"
	"teams/team"
)

// The PreToolUse hook receives every command and edit, including those for which Codex
// requests no approval. It runs `teams hook wait SOCKET`, which sends a handshake line
// and the event, and prints the response.
const (
	hookKey            = "/<session-flags>/config.toml:pre_tool_use:0:0"
	hookMatcher        = "Bash|apply_patch"
	hookTimeoutSeconds = 7 * 24 * 60 * 60 // the hook can wait for the user
)

// buildHookSettings adds the hook and trusts only that hook, for this run. Codex
// hashes the hook's definition as JSON with sorted keys.
func buildHookSettings(executable, socketPath string) []string {
	command := encodeLiteral(shell.Quote(executable) + " hook wait " + shell.Quote(socketPath))
	definition := fmt.Appendf(nil,
		`{"event_name":"pre_tool_use","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}],"matcher":%q}`,
		command, hookTimeoutSeconds, hookMatcher)
	return []string{
		fmt.Sprintf(`hooks.PreToolUse=[{matcher=%q,hooks=[{type="command",command=%s,timeout=%d}]}]`, hookMatcher, command, hookTimeoutSeconds),
		fmt.Sprintf(`hooks.state={%q={enabled=true,trusted_hash="sha256:%x"}}`, hookKey, sha256.Sum256(definition)),
	}
}

// checkHook returns an error if Codex would skip the hook, which it does silently.
func (session *session) checkHook(ctx context.Context) error {
	response, err := session.rpc.call[struct {
		Directories []struct {
			Hooks []struct {
				Key         string `json:"key"`
				TrustStatus string `json:"trustStatus"`
			} `json:"hooks"`
		} `json:"data"`
	}](ctx, "hooks/list", struct{}{})
	if err != nil {
		return err
	}
	for _, directory := range response.Directories {
		for _, hook := range directory.Hooks {
			if hook.Key != hookKey {
				continue
			}
			if hook.TrustStatus == "trusted" {
				return nil
			}
			return errkind.Usage.Errorf("this codex version does not trust the hook that enforces file leases; update teams, or run: %s@%s",
				program.Install, strings.TrimSuffix(program.MinVersion, ".0"))
		}
	}
	return errkind.Usage.Errorf("codex hooks are disabled, and file leases require one; " +
		"add --enable hooks to the member's arguments, if the administrator allows it")
}

func (session *session) serveHooks(ctx context.Context, listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			logging.WarnOnError(err, "accept codex hook connection")
			return
		}
		go func() {
			defer connection.Close()
			logging.DebugOnError(session.serveHook(ctx, connection), "serve codex hook")
		}()
	}
}

type hookEvent struct {
	Directory string `json:"cwd"`
	ToolName  string `json:"tool_name"`
	CallID    string `json:"tool_use_id"`
	Input     struct {
		Command string `json:"command"`
	} `json:"tool_input"`
}

func (event hookEvent) buildCall() permission.Call {
	command := event.Input.Command
	paths := listPatchPaths(event.Directory, command)
	// Codex treats a shell command that only runs apply_patch as a call of that tool.
	if len(paths) > 0 && (event.ToolName != "Bash" || strings.Contains(command, "apply_patch")) {
		return permission.NewEditCall("apply_patch", command, paths)
	}
	return permission.NewShellCall("shell", command)
}

func (session *session) serveHook(ctx context.Context, connection net.Conn) error {
	reader := bufio.NewReader(connection)
	if _, err := reader.ReadString('\n'); err != nil {
		return fmt.Errorf("read handshake: %w", err)
	}
	var event hookEvent
	if err := json.UnmarshalDecode(jsontext.NewDecoder(reader, allowInvalidUTF8()), &event); err != nil {
		return fmt.Errorf("decode event: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // an interrupt kills the hook process, which closes the connection
		defer cancel()
		_, err := io.Copy(io.Discard, reader)
		if !errors.Is(err, net.ErrClosed) {
			logging.DebugOnError(err, "wait for codex hook exit")
		}
	}()

	call := event.buildCall()
	call.Dir = event.Directory
	call.Allowed = true // Codex sends its own approval request afterwards if the mode requires one
	session.mutex.Lock()
	mode := session.mode
	session.mutex.Unlock()
	call.IsSandboxed = getPolicy(mode) == getPolicy(team.Manual)
	requiresApproval := session.authorizer.ForcesApproval(call)
	response, err := session.authorizer.Authorize(ctx, mode, call)
	logging.DebugOnError(err, "authorize codex hook call")
	if !response.Allow {
		_, err := fmt.Fprintf(connection,
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":%s}}`,
			encodeLiteral("Denied: "+response.Comment))
		return err
	}
	session.mutex.Lock()
	defer session.mutex.Unlock()
	session.toolCalls[event.CallID] = &toolCall{command: event.Input.Command, approvedInHook: requiresApproval}
	return nil
}

// listPatchPaths returns the absolute paths that patch changes, resolved against directory.
func listPatchPaths(directory, patch string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			path, isHeader := strings.CutPrefix(strings.TrimSpace(line), header)
			if !isHeader {
				continue
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(directory, path)
			}
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}
