package store

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"teams/internal/logging"
)

// GateTokenVar is the environment variable with which a gate proves on whose behalf it runs.
// Its process ancestry would name the member whose supervisor is the controller.
const GateTokenVar = "TEAMS_GATE_TOKEN"

func (r RunState) getGateTokenPath(token string) string {
	return r.store.getPath("run", "gate-"+hashFileName(token))
}

// IssueGateToken returns a token that identifies a gate of owner until revoke is called.
func (r RunState) IssueGateToken(owner string) (token string, revoke func()) {
	token = rand.Text()
	path := r.getGateTokenPath(token)
	logging.DebugOnError(os.WriteFile(path, []byte(owner), 0o600), "write gate token") // an ended team has no run directory
	return token, func() { removeFile(path) }
}

// ResolveGateToken returns the owner for which token was issued, or "".
func (r RunState) ResolveGateToken(token string) string {
	owner, err := os.ReadFile(r.getGateTokenPath(token))
	logging.DebugOnError(err, "read gate token")
	return string(owner)
}

// GetPinnedScriptPath returns the path of the copy of the hook script at absolutePath.
func (r RunState) GetPinnedScriptPath(absolutePath string) string {
	return r.store.getPath("run", "script-"+hashFileName(absolutePath)+filepath.Ext(absolutePath))
}
