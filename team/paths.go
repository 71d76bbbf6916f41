package team

import (
	"fmt"
	"os"
	"path/filepath"

	"teams/internal/pathutil"
)

// The environment variables that every member and hook receives.
const (
	TeamVar   = "TEAMS_TEAM"
	MemberVar = "TEAMS_MEMBER"
	// StateDirVar locates the team for a process with another HOME or working directory.
	StateDirVar = "TEAMS_STATE_DIR"
)

// GetClaudeDir returns Claude Code's configuration directory, which contains inboxes and tasks.
func GetClaudeDir() (string, error) { return getDirectory("CLAUDE_CONFIG_DIR", ".claude") }

// GetStateDir returns the directory that contains one directory for each team.
func GetStateDir() (string, error) {
	if directory := os.Getenv(StateDirVar); directory != "" {
		return directory, nil
	}
	directory, err := getDirectory("XDG_STATE_HOME", ".local/state")
	return filepath.Join(directory, "teams"), err
}

func getDirectory(variable, defaultUnderHome string) (string, error) {
	if directory := os.Getenv(variable); directory != "" {
		return filepath.Abs(directory)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set it or %s", err, variable)
	}
	return filepath.Abs(filepath.Join(home, defaultUnderHome))
}

// FindProjectRoot returns the root of the git checkout that contains directory,
// or directory itself if there is none. Symlinks are resolved.
func FindProjectRoot(directory string) string {
	directory = pathutil.Resolve(directory)
	for ancestor := directory; ; ancestor = filepath.Dir(ancestor) {
		if pathutil.Exists(filepath.Join(ancestor, ".git")) {
			return ancestor
		}
		if ancestor == filepath.Dir(ancestor) {
			return directory
		}
	}
}
