// Package store persists a team: its roster, inboxes, tasks, approval requests and
// journal, with the locks and change notifications that let any number of
// processes share them. It does not authorize; internal/service does.
package store

import (
	"log/slog"
	"os"
	"path/filepath"

	"teams/internal/pathutil"
	"teams/team"
)

// Store is a handle on one team's files. It caches nothing.
type Store struct {
	Name string
	// OnWarning, if set, receives problems that did not make the call fail.
	OnWarning func(text string)

	stateDir  string
	claudeDir string
}

// Location identifies a team's files independently of the environment.
type Location struct {
	Name      string `json:"name"`
	StateDir  string `json:"root"`
	ClaudeDir string `json:"claude"`
}

// New returns the store at location. It does not check that the team exists.
func New(location Location) *Store {
	return &Store{Name: location.Name, stateDir: location.StateDir, claudeDir: location.ClaudeDir}
}

// Location returns the argument for New that opens the same team.
func (s *Store) Location() Location {
	return Location{Name: s.Name, StateDir: s.stateDir, ClaudeDir: s.claudeDir}
}

// withName returns the store of another team in the same directories.
func (s *Store) withName(name string) *Store {
	return &Store{Name: name, stateDir: s.stateDir, claudeDir: s.claudeDir}
}

// withStoredClaudeDir returns a store that uses the Claude Code directory in which
// the team was created, if that still exists. A shell with another
// CLAUDE_CONFIG_DIR would otherwise write to inboxes that no member reads.
func (s *Store) withStoredClaudeDir() *Store {
	stored := s.withName(s.Name)
	if directory, err := os.Readlink(s.getPath("claude")); err == nil && pathutil.Exists(directory) {
		stored.claudeDir = directory
	}
	return stored
}

// Dir returns the team's directory in the state directory.
func (s *Store) Dir() string { return s.getPath() }

// LogDir returns the directory of the debug log and of headless members' output.
func (s *Store) LogDir() string { return s.getPath("logs") }

// RunDir returns the directory that is deleted when the run is closed.
func (s *Store) RunDir() string { return s.getPath("run") }

// InboxDir returns the directory of the inbox files.
func (s *Store) InboxDir() string { return filepath.Join(s.getClaudeTeamDir(), "inboxes") }

// WorktreesDir returns the directory of the members' worktrees.
func (s *Store) WorktreesDir() string { return s.getPath("worktrees") }

// SpecSuffix ends the name of a supervisor's spec file.
const SpecSuffix = ".spec"

// SpecPath returns the spec file of member's supervisor. The path remains in that
// process's arguments, which identifies the process.
func (s *Store) SpecPath(member string) string { return s.getPath("run", member+SpecSuffix) }

// WorkDir returns the working directory of member, inside its worktree if it has one.
func (s *Store) WorkDir(roster *team.Roster, member team.Member) string {
	relative, err := filepath.Rel(roster.Project, member.Dir)
	if !member.Worktree || err != nil {
		return member.Dir
	}
	return filepath.Join(s.WorktreesDir(), member.Name, relative)
}

// HasWorktreeDirectories reports whether any worktree is on disk.
func (s *Store) HasWorktreeDirectories() bool { return len(listDirectory(s.WorktreesDir())) > 0 }

// IsOpen reports whether the team is live, or was killed before it could be closed.
func (s *Store) IsOpen() bool { return pathutil.Exists(s.getOpenMarkerPath()) }

func (s *Store) getPath(elements ...string) string {
	return filepath.Join(s.stateDir, s.Name, filepath.Join(elements...))
}

func (s *Store) getRosterPath() string    { return s.getPath("team.json") }
func (s *Store) getClaudeTeamDir() string { return filepath.Join(s.claudeDir, "teams", s.Name) }
func (s *Store) getTasksDir() string      { return filepath.Join(s.claudeDir, "tasks", s.Name) }
func (s *Store) exists() bool             { return pathutil.Exists(s.getRosterPath()) }

// openMarkerDir has one file for each open team, so that listing them does not
// get slower with each team that has ended.
const openMarkerDir = ".open"

func (s *Store) getOpenMarkerPath() string { return filepath.Join(s.stateDir, openMarkerDir, s.Name) }

func (s *Store) emitWarning(text string) {
	slog.Warn(text)
	if s.OnWarning != nil {
		s.OnWarning(text)
	}
}
