package runner

import (
	"os"
	"path/filepath"
	"strings"

	"teams/team"
)

// formatMissingInstructions returns the text of the project's instruction files that the agent
// will not load itself, because its checkout has no file or another version at that path.
func formatMissingInstructions(policy team.Policy) string {
	var text strings.Builder
	for _, file := range policy.Instructions {
		content, err := os.ReadFile(filepath.Join(policy.Root, file.Path))
		if err != nil || policy.RelativeDir == "" || !strings.Contains(string(content), strings.TrimSpace(file.Text)) {
			text.WriteString("\n\nThe project's instructions, from " + file.Path + ":\n" + file.Text)
		}
	}
	return text.String()
}
