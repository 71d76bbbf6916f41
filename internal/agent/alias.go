package agent

import (
	"os"
	"path/filepath"
	"regexp"
)

// FindShellAlias returns the shell start-up file in homeDirectory that defines programName as an alias or a function, or "".
func FindShellAlias(homeDirectory, programName string) string {
	name := regexp.QuoteMeta(programName)
	definition := regexp.MustCompile(`(?m)^\s*(alias\s+` + name + `[= ]|function\s+` + name + `(\s|\(|$)|` + name + `\s*\(\))`)
	for _, file := range []string{".zshrc", ".zprofile", ".bashrc", ".bash_aliases", ".bash_profile", ".profile", ".config/fish/config.fish"} {
		path := filepath.Join(homeDirectory, file)
		if text, err := os.ReadFile(path); err == nil && definition.Match(text) {
			return path
		}
	}
	return ""
}
