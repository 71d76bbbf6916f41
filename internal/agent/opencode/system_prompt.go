package opencode

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"teams/internal/agent"
	"teams/internal/logging"
)

// writeSystemPrompt writes config.SystemPrompt to a file and returns its path. OpenCode quotes
// that path in its system prompt, so members share a cached prefix only if equal text has one path.
func writeSystemPrompt(config agent.RunConfig) (string, error) {
	path, err := writeSharedFile(config.SystemPrompt)
	if err == nil {
		return path, nil
	}
	logging.WarnOnError(err, "write shared system prompt")
	path = filepath.Join(config.RuntimeDir, "teams.md")
	return path, os.WriteFile(path, []byte(config.SystemPrompt), 0o600)
}

// writeSharedFile atomically writes text to a file in the user's cache directory that is named by its hash.
func writeSharedFile(text string) (string, error) {
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cacheDirectory, "teams", "prompts", fmt.Sprintf("%.12x.md", sha256.Sum256([]byte(text))))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	temporaryPath := fmt.Sprint(path, ".", os.Getpid())
	if err := os.WriteFile(temporaryPath, []byte(text), 0o600); err != nil {
		return "", err
	}
	return path, os.Rename(temporaryPath, path)
}
