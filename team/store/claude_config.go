package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"os"
	"path/filepath"
	"slices"

	"teams/internal/pathutil"
	"teams/team"
)

// claudeConfig is config.json, the live roster in Claude Code's format.
type claudeConfig struct {
	Name          string         `json:"name"`
	CreatedAt     int64          `json:"createdAt"`
	LeadAgentID   string         `json:"leadAgentId"`
	LeadSessionID string         `json:"leadSessionId"`
	Members       []claudeMember `json:"members"`
	Unknown       jsontext.Value `json:",embed"`
}

type claudeMember struct {
	AgentID     string         `json:"agentId"`
	Name        string         `json:"name"`
	AgentType   string         `json:"agentType"`
	Color       string         `json:"color"`
	JoinedAt    int64          `json:"joinedAt"`
	TmuxPaneID  string         `json:"tmuxPaneId"`
	Cwd         string         `json:"cwd"`
	Model       string         `json:"model"`
	BackendType string         `json:"backendType"`
	Unknown     jsontext.Value `json:",embed"`
}

func (s *Store) getClaudeConfigPath() string {
	return filepath.Join(s.getClaudeTeamDir(), "config.json")
}

// WriteClaudeConfig updates config.json from the roster and the members' statuses.
func (s *Store) WriteClaudeConfig(ctx context.Context) error {
	return s.withLock(ctx, rosterLock, func() error {
		roster, err := s.ReadOpenRoster()
		if err != nil {
			return err
		}
		previous := readVolatileJSON[claudeConfig](s.getClaudeConfigPath())
		next := s.buildClaudeConfig(roster, previous)
		if bytes.Equal(encodeJSON(next), encodeJSON(previous)) {
			return nil
		}
		if err := os.MkdirAll(s.getClaudeTeamDir(), 0o700); err != nil {
			return err
		}
		return writeJSON(volatile, s.getClaudeConfigPath(), next)
	})
}

// buildClaudeConfig preserves the fields that other programs added to previous.
func (s *Store) buildClaudeConfig(roster *team.Roster, previous claudeConfig) claudeConfig {
	config := claudeConfig{Name: s.Name, CreatedAt: roster.CreatedAt.UnixMilli(), Unknown: previous.Unknown}
	for _, member := range roster.Members {
		if member.StopRequested {
			continue
		}
		status := s.Statuses().Read(member.Name)
		entry := claudeMember{
			AgentID:     member.Name + "@" + s.Name,
			Name:        member.Name,
			AgentType:   cmp.Or(member.Role.Name, "general-purpose"),
			Color:       member.Color,
			JoinedAt:    member.JoinedAt.UnixMilli(),
			TmuxPaneID:  string(status.Pane),
			Cwd:         s.WorkDir(roster, member),
			Model:       member.Model,
			BackendType: string(roster.Run.Mode),
		}
		if member.Name == roster.Lead {
			config.LeadAgentID = entry.AgentID
			config.LeadSessionID = status.SessionID
			entry.AgentType = team.DefaultLeadName
		}
		if index := slices.IndexFunc(previous.Members, func(other claudeMember) bool { return other.Name == member.Name }); index >= 0 {
			entry.Unknown = previous.Members[index].Unknown
		}
		config.Members = append(config.Members, entry)
	}
	return config
}

// FindTranscript returns the transcript file of the Claude Code session with sessionID, or "".
func (s *Store) FindTranscript(sessionID string) string {
	if sessionID == "" {
		return ""
	}
	projectsDir := filepath.Join(s.claudeDir, "projects")
	for _, project := range listDirectory(projectsDir) {
		if path := filepath.Join(projectsDir, project, sessionID+".jsonl"); pathutil.Exists(path) {
			return path
		}
	}
	return ""
}
